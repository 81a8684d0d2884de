// The frame of every page, the heading and tabs of a session's pages, and paging.

import { STATUS_CODES } from "node:http";
import { html, raw } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { zoneName } from "../../../../common/dates.js";
import { formatCount } from "../../../../common/format.js";
import type { Chat } from "../../../../queue/messages.js";
import { activeTurn, type ChatState } from "../../../chat/state.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { badge, type Content, type Html, name, timestamp } from "./elements.js";
import { chatLink, isCurrent, type Page, type SessionPage, sessionLink, waitingLink } from "./page.js";
import { STYLE } from "./style.js";

type Part = "Chats" | "Waiting";

const TABS = { Overview: "", Transcript: "/transcript", Summaries: "/summaries", Prompt: "/prompt" };

const document = (title: string, body: Content, icon?: string): Html => html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · besom</title>${icon && html`<link rel="icon" href="${icon}">`}
<style>${raw(STYLE)}</style></head><body>${body}</body></html>`;

const tab = (label: string, href: string, isOpen: boolean): Html =>
  html`<a href="${href}" aria-current="${isOpen ? "page" : "false"}">${label}</a>`;

export const errorPage = (status: number, message: string): Html =>
  document(`${status}`, html`<main class="error"><h1>${STATUS_CODES[status]}</h1><p>${message}</p></main>`);

const layout = ({ root, timeZone }: Page, part: Part, title: string, body: Content): Html =>
  document(
    title,
    html`<header class="top"><nav aria-label="Main"><strong>besom</strong>
      ${tab("Chats", root, part === "Chats")}${tab("Waiting", `${root}/waiting`, part === "Waiting")}
      <span class="note">Times in ${zoneName(timeZone)}</span></nav></header><main>${body}</main>`,
    `${root}/icon.svg`,
  );

/** A page about many chats. It opens with those whose state cannot be read. */
export function listLayout(page: Page, part: Part, damaged: Map<string, Error>, body: Content, scope?: Content) {
  const notes = [...damaged.values()].map(({ message }) => html`<p>${badge("damaged", "bad")} ${message}</p>`);
  return layout(page, part, part, [html`<div class="heading"><h1>${part}</h1>${scope}</div>`, notes, body]);
}

export const titleOf = ({ title, id }: Chat): string => title || id;

export const kindOf = ({ platform, kind }: Chat): string => `${platform} · ${kind}`;

export function activityOf(page: Page, state: ChatState): Content {
  const { chat, compaction, compactionFailures } = state;
  const turn = activeTurn(state);
  const badges = [
    turn && (turn.phase.kind === "approval" ? badge("awaits approval", "warn") : badge("working", "good")),
    compaction && badge(compaction.phase.kind === "ready" ? "summary ready" : "compacting", "compaction"),
    compactionFailures && badge("compaction failed", "bad"),
  ];
  return badges.some(Boolean) && html`<a href="${waitingLink(page, chat.id)}">${badges}</a>`;
}

export function sessionLayout(page: SessionPage, open: keyof typeof TABS | undefined, body: Content): Html {
  const { chat, state, session } = page;
  const isOverheard = session.number === OVERHEARD;
  const tabs = isOverheard
    ? tab("Back to the session", chatLink(page, chat.id, state.session.number), false)
    : Object.entries(TABS).map(([label, path]) => tab(label, sessionLink(page, path), label === open));
  const about = isOverheard
    ? "overheard talk"
    : html`session ${session.number}, since ${timestamp(page, session.startedAt)}`;
  const status = !isOverheard && (isCurrent(page) ? activityOf(page, state) : badge("closed"));
  const heading = html`<div class="heading"><h1>${name(titleOf(chat))}</h1>
    <p class="note">${kindOf(chat)} · ${about}</p>${status}</div>
    <nav class="tabs" aria-label="Session">${tabs}</nav>`;
  return layout(page, "Chats", titleOf(chat), [heading, body]);
}

type PagingOptions = { last: number; size: number; first?: number; opensAt?: "start" | "end"; parameter?: string };

export function numberIn({ query }: Pick<Page, "query">, parameter: string): number | undefined {
  const given = query.get(parameter)?.trim();
  if (!given) return undefined;
  if (/^\d{1,15}$/.test(given)) return Number(given);
  throw new HTTPException(400, { message: `“${parameter}” must be a whole number.` });
}

/** Items `from` to `to`, counted from 1 and both included, and the links to the others. */
export function paginateRange(page: Page, options: PagingOptions): { from: number; to: number; pager: Content } {
  const { first = 1, last, size, opensAt = "start", parameter = "from" } = options;
  const lastStart = Math.max(first, last - size + 1);
  const asked = numberIn(page, parameter) ?? (opensAt === "end" ? lastStart : first);
  const from = Math.max(first, asked > last ? lastStart : asked);
  const to = Math.min(last, from + size - 1);
  if (from === first && to === last) return { from, to, pager: undefined };

  function step(label: string, start: number, isPossible: boolean): Content {
    if (!isPossible) return html`<span class="off">${label}</span>`;
    return html`<a href="?${new URLSearchParams({ ...Object.fromEntries(page.query), [parameter]: `${start}` })}">${label}</a>`;
  }
  const pager = html`<nav class="pager" aria-label="Pages">
    ${step("First", first, from > first)}${step("Previous", Math.max(first, from - size), from > first)}
    <span class="place">${formatCount(from)}–${formatCount(to)}${first === 1 && ` of ${formatCount(last)}`}</span>
    ${step("Next", to + 1, to < last)}${step("Last", lastStart, to < last)}
  </nav>`;
  return { from, to, pager };
}

export function paginate<Row>(page: Page, all: Row[], paging: Omit<PagingOptions, "last">) {
  const range = paginateRange(page, { ...paging, last: all.length });
  return { ...range, rows: all.slice(range.from - 1, range.to) };
}
