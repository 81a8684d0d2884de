import { html } from "hono/html";
import { counted, formatCount } from "../../../../common/format.js";
import { folded } from "../../../../common/text.js";
import type { ChatState } from "../../../chat/state.js";
import { formatCost, formatDollars } from "../../../usage/format.js";
import { type Content, cacheHits, card, empty, figures, type Html, name, table, timestamp } from "../parts/elements.js";
import { activityOf, kindOf, listLayout, paginate, titleOf } from "../parts/layout.js";
import { chatLink, type Page } from "../parts/page.js";

const PAGE_CHATS = 50;
const NO_CHATS = "No chats yet. Write to your bot, or run “besom chat”. An offline chat shows with “--offline”.";
const HEADINGS = ["Chat", "Last active", "Session", "Entries", "Compactions", "Cache hits", "Session cost"];

async function row(page: Page, state: ChatState): Promise<Content[]> {
  const { chat, session } = state;
  const spent = await page.ledger.session(chat.id, session.number);
  return [
    html`<a class="lead" href="${chatLink(page, chat.id, session.number)}">${name(titleOf(chat))}</a>
      ${activityOf(page, state)}<p class="note">${kindOf(chat)}</p>`,
    timestamp(page, session.updatedAt),
    ...[session.number, session.lastSeq, session.compactions].map(formatCount),
    cacheHits(spent),
    formatCost(spent),
  ];
}

export async function chatsPage(page: Page): Promise<Html> {
  const { store, ledger } = page;
  const [{ states, damaged }, today, caps] = await Promise.all([store.survey(), ledger.today(), ledger.caps()]);
  const wanted = page.query.get("find") ?? "";
  const found = states
    .filter(({ chat }) => folded(`${chat.title} ${chat.id}`).includes(folded(wanted)))
    .sort((a, b) => b.session.updatedAt - a.session.updatedAt || a.chat.id.localeCompare(b.chat.id));
  const { rows, pager } = paginate(page, found, { size: PAGE_CHATS });
  const list = rows.length
    ? table(HEADINGS, await Promise.all(rows.map((state) => row(page, state))), "numbers")
    : empty(states.length ? "No chat has that in its name." : NO_CHATS);
  const search = html`<form><input type="search" name="find" value="${wanted}" placeholder="Name or id" aria-label="Find a chat"><button>Find</button></form>`;
  return listLayout(page, "Chats", damaged, [
    figures([
      ["Chats", formatCount(states.length), counted(states.filter(({ turn }) => turn).length, "open turn")],
      ["Cost today", formatCost(today), `of a budget of ${formatDollars(caps.dailyUsd)}`],
      ["Model calls today", formatCount(today.calls), "upkeep included"],
      ["Cache hits today", cacheHits(today), "of all prompt tokens"],
    ]),
    card("Newest first", [list, pager], search),
  ]);
}
