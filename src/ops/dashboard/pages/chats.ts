import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { folded } from "../../../../common/text.js";
import type { ChatState } from "../../../chat/state.js";
import { formatCost, formatDollars } from "../../../usage/format.js";
import {
  badge,
  type Content,
  cacheHits,
  card,
  empty,
  figures,
  type Html,
  name,
  searchForm,
  table,
  timestamp,
} from "../parts/elements.js";
import { kindOf, listLayout, markBadges, markCauses, paginate, titleOf } from "../parts/layout.js";
import { readMarks } from "../parts/marks.js";
import { chatLink, costsLink, type Page } from "../parts/page.js";
import { USUAL_DAYS } from "./costs.js";

const PAGE_CHATS = 50;
const NO_CHATS = "No chats yet. Write to your bot. The offline chat shows with “--offline”.";
const PERIOD = `${USUAL_DAYS} days`;
const HEADINGS = ["Chat", "Last active", "Session", "Entries", "Compactions", "Cache hits", `Cost, ${PERIOD}`];

async function row(page: Page, state: ChatState): Promise<Content[]> {
  const { chat, session } = state;
  const [spent, marks] = await Promise.all([page.ledger.total(USUAL_DAYS, chat.id), readMarks(page, state)]);
  return [
    html`<a class="lead" href="${chatLink(page, chat.id, session.number)}">${name(titleOf(chat))}</a>
      ${markBadges(page, chat.id, marks)}<p class="note">${kindOf(chat)}</p>${markCauses(page, marks)}`,
    timestamp(page, session.updatedAt),
    ...[session.number, session.lastSeq, session.compactions].map(formatCount),
    cacheHits(spent),
    html`<a href="${costsLink(page, chat.id)}">${formatCost(spent)}</a>`,
  ];
}

/** A platform's own id must be given whole, with or without the platform's name before it. */
function isFound({ chat, payer }: ChatState, wanted: string): boolean {
  const { title, id, platform, kind, address, groupIds = [] } = chat;
  const ownIds = [...Object.values(address), ...groupIds, kind === "private" && payer?.id.slice(platform.length + 1)];
  const isOwnId = (each: unknown) =>
    each !== undefined && typeof each !== "boolean" && [`${each}`, `${platform}:${each}`].includes(wanted);
  // besom's own ids end in a hash, of which some part would match any short number.
  return (
    folded(title).includes(wanted) ||
    id.startsWith(wanted) ||
    id.startsWith(`${platform}-${wanted}`) ||
    ownIds.some(isOwnId)
  );
}

export async function chatsPage(page: Page): Promise<Html> {
  const { store, ledger } = page;
  const [survey, today, spent, caps] = await Promise.all([
    store.survey(),
    ledger.today(),
    ledger.total(USUAL_DAYS),
    ledger.caps(),
  ]);
  const { states } = survey;
  const typed = page.query.get("find") ?? "";
  const wanted = folded(typed);
  const found = states
    .filter((state) => isFound(state, wanted))
    .sort((a, b) => b.session.updatedAt - a.session.updatedAt || a.chat.id.localeCompare(b.chat.id));
  const { rows, pager } = paginate(page, found, { size: PAGE_CHATS });
  const list = rows.length
    ? table(HEADINGS, await Promise.all(rows.map((state) => row(page, state))), "numbers")
    : empty(states.length ? "No chat has that name or id." : NO_CHATS);
  const isSpent = today.dollars > 0 && today.dollars >= caps.dailyUsd;
  return listLayout(page, "Chats", survey, [
    figures([
      ["Chats", formatCount(states.length), counted(states.filter(({ turn }) => turn).length, "open turn")],
      [
        "Cost today",
        formatCost(today),
        [`of a budget of ${formatDollars(caps.dailyUsd)} `, isSpent && badge("spent", "bad")],
      ],
      [`Cost, ${PERIOD}`, formatCost(spent), html`<a href="${costsLink(page)}">Where it went</a>`],
      [`Cache hits, ${PERIOD}`, cacheHits(spent), "of all prompt tokens"],
    ]),
    card("Newest first", [list, pager], searchForm("Find a chat", "find", typed)),
  ]);
}
