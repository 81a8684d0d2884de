// The frame of every page, and the heading and tabs of a session's pages.

import { STATUS_CODES } from "node:http";
import { html, raw } from "hono/html";
import type { Chat } from "../../../../queue/messages.js";
import { activeTurn, type ChatState } from "../../../chat/state.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { chatLink, isCurrent, type Page, type SessionPage, sessionLink, waitingLink } from "../data/page.js";
import { badge, type Content, type Html, name, timestamp } from "./elements.js";
import { STYLE } from "./style.js";

const TABS = { Overview: "", Transcript: "/transcript", Summaries: "/summaries", Prompt: "/prompt" };

const document = (title: string, body: Content, icon?: string): Html => html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · besom</title>${icon && html`<link rel="icon" href="${icon}">`}
<style>${raw(STYLE)}</style></head><body>${body}</body></html>`;

const tab = (label: string, href: string, isOpen: boolean): Html =>
  html`<a href="${href}" aria-current="${isOpen ? "page" : "false"}">${label}</a>`;

export const errorPage = (status: number, message: string): Html =>
  document(`${status}`, html`<main class="error"><h1>${STATUS_CODES[status]}</h1><p>${message}</p></main>`);

export const layout = (
  { root, timeZone }: Page,
  part: "Chats" | "Waiting",
  body: Content,
  title: string = part,
): Html =>
  document(
    title,
    html`<header class="top"><nav aria-label="Main"><strong>besom</strong>
      ${tab("Chats", root, part === "Chats")}${tab("Waiting", `${root}/waiting`, part === "Waiting")}
      <span class="note">Times in ${timeZone}</span></nav></header><main>${body}</main>`,
    `${root}/icon.svg`,
  );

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
  return layout(page, "Chats", [heading, body], titleOf(chat));
}
