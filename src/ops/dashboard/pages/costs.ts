// The report of `besom usage`, and the turns that cost most.

import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { DAY_MS, localDay } from "../../../../common/dates.js";
import { counted, formatCount } from "../../../../common/format.js";
import { clip, oneLine } from "../../../../common/text.js";
import type { ChatState } from "../../../chat/state.js";
import { withoutTags } from "../../../context/frames.js";
import { promptSize } from "../../../context/request.js";
import { isRequest } from "../../../context/view.js";
import { formatCost, formatDollars } from "../../../usage/format.js";
import { daysUpTo } from "../../../usage/ledger-store.js";
import type { Report, Totals } from "../../../usage/totals.js";
import {
  type Content,
  cacheHits,
  card,
  empty,
  figures,
  type Html,
  name,
  shareBar,
  table,
  timestamp,
} from "../parts/elements.js";
import { chatNames, heading, layout, numberIn, onlyIn, paginate } from "../parts/layout.js";
import { withoutForgotten } from "../parts/model-view.js";
import { costsLink, entryLinkIn, type Page, readEntry, withSession } from "../parts/page.js";
import type { TurnCost } from "../parts/turns.js";

/** As in `besom usage`. */
export const USUAL_DAYS = 7;
const PERIODS = [1, USUAL_DAYS, 30, 365];
const PAGE_ROWS = 31;
const DEAREST_TURNS = 10;
const REQUEST_CHARS = 120;
const TURNS_NOTE = "Without upkeep, delegated tasks and deleted sessions";

type ChatTurn = TurnCost & { chatId: string; session: number };
type ChatName = (chatId: string) => Content;

const periodOf = (days: number): string => (days === 1 ? "Today" : `${days} days`);

async function dearestTurns(page: Page, { days, byChat }: Report, states: ChatState[]): Promise<ChatTurn[]> {
  const { store, turns, timeZone } = page;
  const firstDay = daysUpTo(localDay(Date.now(), timeZone), days).at(-1) ?? "";
  const readable = new Set(states.map(({ chat }) => chat.id));
  let dearest: ChatTurn[] = [];
  for (const { chatId, dollars } of byChat) {
    // The chats come costliest first, and no turn costs more than its chat.
    if (dollars <= (dearest[DEAREST_TURNS - 1]?.dollars ?? 0)) break;
    const found = readable.has(chatId) && (await store.sessions(chatId));
    if (!found) continue;
    for (const session of found.sessions.filter(({ updatedAt }) => updatedAt > Date.parse(firstDay) - DAY_MS)) {
      const costs = await turns.costsSince({ state: found.state, session }, firstDay, timeZone);
      const paid = costs.filter((turn) => turn.dollars).map((turn) => ({ ...turn, chatId, session: session.number }));
      dearest = [...dearest, ...paid].sort((a, b) => b.dollars - a.dollars).slice(0, DEAREST_TURNS);
    }
  }
  return dearest;
}

async function turnCells(page: Page, chatName: ChatName, turn: ChatTurn): Promise<Content[]> {
  const { chatId, session, seq, at, calls, dollars } = turn;
  const ofSession = await withSession(page, chatId, session);
  const entry = await readEntry(ofSession, seq);
  const said = isRequest(entry) ? withoutForgotten(ofSession, entry, entry.text) : "";
  const asked = clip(oneLine(withoutTags(said)), REQUEST_CHARS);
  return [
    html`<a href="${entryLinkIn(page, chatId, session, seq)}">${name(asked || `#${seq}`)}</a>`,
    chatName(chatId),
    timestamp(page, at),
    formatCount(calls),
    formatDollars(dollars),
  ];
}

function totalsCard<Row extends Totals>(page: Page, by: string, all: Row[], labelOf: (row: Row) => Content): Html {
  const { rows, pager } = paginate(page, all, { size: PAGE_ROWS, parameter: `${by.toLowerCase()}-from` });
  const highest = all.reduce((most, { dollars }) => Math.max(most, dollars), 0);
  const cells = rows.map((row) => [
    labelOf(row),
    highest > 0 && shareBar(row.dollars / highest),
    formatCost(row),
    ...[row.calls, promptSize(row), row.output].map(formatCount),
    cacheHits(row),
  ]);
  const headings = [by, "", "Cost", "Calls", "Tokens in", "Tokens out", "Cache hits"];
  return card(`By ${by.toLowerCase()}`, [table(headings, cells, "numbers totals"), pager]);
}

export async function costsPage(page: Page): Promise<Html> {
  const days = numberIn(page, "days") ?? USUAL_DAYS;
  const chatId = page.query.get("chat") || undefined;
  const report = await page.ledger.report({ chatId, days }).catch((error: unknown) => {
    throw error instanceof RangeError ? new HTTPException(400, { message: error.message }) : error;
  });
  const { total, byDay, byChat, byPurpose } = report;
  const { states } = await page.store.survey(chatId ? [chatId] : byChat.map((row) => row.chatId));
  const turns = await dearestTurns(page, report, states);
  const chatName = chatNames(page, states);
  const turnRows = await Promise.all(turns.map((turn) => turnCells(page, chatName, turn)));
  const periods = PERIODS.map(
    (each) =>
      html`<a href="?${new URLSearchParams({ days: `${each}`, ...(chatId && { chat: chatId }) })}" aria-current="${each === days ? "page" : "false"}">${periodOf(each)}</a>`,
  );
  const breakdown = [
    totalsCard(page, "Day", byDay, ({ day }) => day),
    !chatId && totalsCard(page, "Chat", byChat, (row) => chatName(row.chatId)),
    totalsCard(page, "Purpose", byPurpose, ({ purpose }) => purpose),
    turnRows.length > 0 &&
      card(
        "The dearest turns",
        table(["Request", "Chat", "When", "Calls", "Cost"], turnRows, "numbers turns"),
        html`<span class="note">${TURNS_NOTE}</span>`,
      ),
  ];
  return layout(page, "Costs", "Costs", [
    heading("Costs", chatId && onlyIn(chatName(chatId), costsLink(page))),
    html`<nav class="tabs" aria-label="Period">${periods}</nav>`,
    figures([
      ["Cost", formatCost(total), days === 1 ? "today" : `in the last ${days} days`],
      ["Model calls", formatCount(total.calls), `in ${counted(byChat.length, "chat")}`],
      ["Tokens in", formatCount(promptSize(total)), `and ${formatCount(total.output)} out`],
      ["Cache hits", cacheHits(total), "of all prompt tokens"],
    ]),
    total.calls ? breakdown : empty("No model calls in this period."),
  ]);
}
