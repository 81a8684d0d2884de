// The frame of every page, the heading and tabs of a session's pages, and paging.

import { STATUS_CODES } from "node:http";
import { html, raw } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { zoneName } from "../../../../common/dates.js";
import { formatCount } from "../../../../common/format.js";
import type { Chat } from "../../../../queue/messages.js";
import type { ChatState } from "../../../chat/state.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { askStatus, headline } from "../../status.js";
import { badge, type Content, type Html, name, searchForm, timestamp } from "./elements.js";
import type { Mark } from "./marks.js";
import {
  chatLink,
  costsLink,
  isCurrent,
  linkWith,
  type Page,
  type SessionPage,
  sessionLink,
  waitingLink,
} from "./page.js";
import { STYLE } from "./style.js";

type Part = "Chats" | "Costs" | "Waiting";

const TABS = { Overview: "", Transcript: "/transcript", Summaries: "/summaries", Prompt: "/prompt", Memory: "/memory" };

const document = (title: string, body: Content, icon?: string): Html => html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · besom</title>${icon && html`<link rel="icon" href="${icon}">`}
<style>${raw(STYLE)}</style></head><body>${body}</body></html>`;

const tab = (label: string, href: string, isOpen: boolean): Html =>
  html`<a href="${href}" aria-current="${isOpen ? "page" : "false"}">${label}</a>`;

export const errorPage = (status: number, message: string): Html =>
  document(`${status}`, html`<main class="error"><h1>${STATUS_CODES[status]}</h1><p>${message}</p></main>`);

export const signedInPage = (root: string): Html =>
  document(
    "Signed in",
    html`<main class="error"><p><a href="${root}">Go on to the dashboard</a></p></main>`,
    `${root}/icon.svg`,
  );

/** What `besom status` says, unless all is well. */
async function statusBanner({ bus, hasWorker, startCommand }: Page, states: ChatState[]): Promise<Content> {
  const { state, problems } = await askStatus(bus, states);
  if (state === "well" || (state === "stopped" && hasWorker)) return undefined;
  return html`<section class="banner" aria-label="Status"><b>${headline(state, startCommand)}</b>
    ${problems.map((problem) => html`<p class="text">${problem}</p>`)}</section>`;
}

/** Asking the processes can take seconds, so only a page that has the chats' `states` does it while a worker runs. */
export async function layout(page: Page, part: Part, title: string, body: Content, states?: ChatState[]) {
  const { root, timeZone, hasWorker } = page;
  const banner = (states || !hasWorker) && (await statusBanner(page, states ?? []));
  const parts: Record<Part, string> = { Chats: root, Costs: costsLink(page), Waiting: `${root}/waiting` };
  return document(
    title,
    html`<header class="top"><nav aria-label="Main"><strong>besom</strong>
      ${Object.entries(parts).map(([label, href]) => tab(label, href, label === part))}
      <span class="note">Times in ${zoneName(timeZone)}</span></nav></header><main>${banner}${body}</main>`,
    `${root}/icon.svg`,
  );
}

export const heading = (title: Content, aside?: Content): Html =>
  html`<div class="heading"><h1>${title}</h1>${aside}</div>`;

type Survey = { states: ChatState[]; damaged: Map<string, Error> };

/** A page about many chats. It opens with those whose state cannot be read. */
export function listLayout(page: Page, part: Part, { states, damaged }: Survey, body: Content, scope?: Content) {
  const notes = [...damaged.values()].map(({ message }) => html`<p>${badge("damaged", "bad")} ${message}</p>`);
  return layout(page, part, part, [heading(part, scope), notes, body], states);
}

export const titleOf = ({ title, id }: Chat): string => title || id;

export const kindOf = ({ platform, kind }: Chat): string => `${platform} · ${kind}`;

/** Links each of these chats by its name. Any other, such as a deleted one, is shown by its id. */
export function chatNames(page: Page, states: ChatState[]): (chatId: string) => Content {
  const byId = new Map(states.map((state) => [state.chat.id, state]));
  return (chatId) => {
    const state = byId.get(chatId);
    if (!state) return chatId;
    return html`<a href="${chatLink(page, chatId, state.session.number)}">${name(titleOf(state.chat))}</a>`;
  };
}

/** For a page that shows one chat where it could show all. */
export const onlyIn = (chat: Content, allLink: string): Html =>
  html`<p class="note">In ${chat} only. <a href="${allLink}">All chats</a></p>`;

export const markBadges = (page: Page, chatId: string, marks: Mark[]): Content =>
  marks.length > 0 &&
  html`<a class="badges" href="${waitingLink(page, chatId)}">${marks.map(({ label, tone }) => badge(label, tone))}</a>`;

export const markCauses = (page: Page, marks: Mark[]): Content =>
  marks.map(({ cause }) => cause && html`<p class="cause">${timestamp(page, cause.at)} · ${name(cause.text)}</p>`);

export function sessionLayout(page: SessionPage, open: keyof typeof TABS | undefined, body: Content): Promise<Html> {
  const { chat, state, session, query } = page;
  const isOverheard = session.number === OVERHEARD;
  const current = chatLink(page, chat.id, state.session.number);
  const tabs = isOverheard
    ? tab("Back to the session", current, false)
    : Object.entries(TABS).map(([label, path]) => tab(label, sessionLink(page, path), label === open));
  const about = isOverheard
    ? "overheard talk"
    : html`session ${session.number}, since ${timestamp(page, session.startedAt)}`;
  const marks = isCurrent(page) ? page.marks : [];
  const status = [!isOverheard && !isCurrent(page) && badge("closed"), markBadges(page, chat.id, marks)];
  const search = searchForm("Search this chat", "q", query.get("q") ?? "", `${current}/search`);
  return layout(page, "Chats", titleOf(chat), [
    heading(name(titleOf(chat)), [html`<p class="note">${kindOf(chat)} · ${about}</p>`, status, search]),
    markCauses(page, marks),
    html`<nav class="tabs" aria-label="Session">${tabs}</nav>`,
    body,
  ]);
}

/** The links of a list that is read from its newest end. `older` is where the next page starts, if there is one. */
export function olderPager(page: Page, older: string | number | undefined): Content {
  const isLater = Boolean(page.query.get("before"));
  return (
    (isLater || older !== undefined) &&
    html`<nav class="pager" aria-label="Pages">
      ${isLater && html`<a href="${linkWith(page, "before", "")}">Newest</a>`}
      ${older !== undefined && html`<a href="${linkWith(page, "before", older)}">Older</a>`}</nav>`
  );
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
    return html`<a href="${linkWith(page, parameter, start)}">${label}</a>`;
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
