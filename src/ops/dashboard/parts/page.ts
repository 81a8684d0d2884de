// What a page is rendered from, and the addresses of the pages.

import { HTTPException } from "hono/http-exception";
import type { Logger } from "pino";
import type { Chat } from "../../../../queue/messages.js";
import { type ChatState, newSession, type Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { buildView, type View } from "../../../context/view.js";
import type { JobStore } from "../../../jobs/store.js";
import type { TaskStore } from "../../../schedule/store.js";
import type { Ledger } from "../../../usage/ledger-store.js";
import type { MonitorStore } from "../../store/monitor.js";
import type { EditEvent, Timelines } from "./timeline.js";

export type DashboardDeps = {
  store: ChatStore;
  monitor: MonitorStore;
  tasks: TaskStore;
  jobs: JobStore;
  ledger: Ledger;
  timeZone: string;
  log: Logger;
};

/** What a page is rendered from, for one request. `root` is the path prefix of all pages. */
export type Page = DashboardDeps & { timelines: Timelines; root: string; query: URLSearchParams };

export type SessionPage = Page & { chat: Chat; state: ChatState; session: Session; sessions: Session[] };

export function notFound(message: string): never {
  throw new HTTPException(404, { message });
}

export async function withSession(page: Page, chatId: string, number: number): Promise<SessionPage> {
  const { state, sessions } = (await page.store.sessions(chatId)) ?? notFound("There is no such chat.");
  const overheard = { ...newSession(OVERHEARD, state.activeAt), ...state.overheard };
  const session = [overheard, ...sessions].find((each) => each.number === number);
  const timeZone = state.timeZone ?? page.timeZone;
  return {
    ...page,
    timeZone,
    chat: state.chat,
    state,
    sessions,
    session: session ?? notFound("The chat has no such session."),
  };
}

export const isCurrent = ({ session, state }: SessionPage): boolean => session.number === state.session.number;

export const viewOf = async ({ store, state, session }: SessionPage): Promise<View> =>
  buildView(await store.activePart({ ...state, session }));

export const readEntries = ({ store, chat, session }: SessionPage, from: number, to: number) =>
  store.read(chat.id, session.number, from, to);

/** A link to an entry opens the page this many entries earlier, for context. */
const ENTRIES_BEFORE = 4;

export const chatLink = ({ root }: Page, chatId: string, session: number): string =>
  `${root}/chats/${chatId}/${session}`;

export const sessionLink = (page: SessionPage, path = ""): string =>
  chatLink(page, page.chat.id, page.session.number) + path;

export const entryLink = (page: SessionPage, seq: number): string =>
  sessionLink(page, `/transcript?from=${Math.max(1, seq - ENTRIES_BEFORE)}#e${seq}`);

export const summaryLink = (page: SessionPage, seq: number): string => sessionLink(page, `/summaries/${seq}`);

export const editLink = (page: SessionPage, { kind, seq }: EditEvent): string =>
  (kind === "compaction" ? summaryLink : entryLink)(page, seq);

export const mediaLink = ({ root, chat }: SessionPage, file: string): string =>
  `${root}/media/${chat.id}/${encodeURIComponent(file)}`;

export const waitingLink = ({ root }: Page, chatId: string): string =>
  `${root}/waiting?${new URLSearchParams({ chat: chatId })}`;
