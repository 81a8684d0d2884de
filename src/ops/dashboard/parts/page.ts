// What a page is rendered from, and the addresses of the pages.

import { HTTPException } from "hono/http-exception";
import type { Logger } from "pino";
import type { DeliveryStore, FailedDelivery } from "../../../../bots/store/delivery.js";
import type { Bus } from "../../../../queue/bus.js";
import type { Chat } from "../../../../queue/messages.js";
import { type ChatState, newSession, type Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import type { PruningSettings } from "../../../config/agent.js";
import type { Entry } from "../../../context/entries.js";
import type { JobStore } from "../../../jobs/store.js";
import type { Forgetting } from "../../../memory/forget/forgetting.js";
import type { Forgotten } from "../../../memory/forget/forgotten.js";
import type { TaskStore } from "../../../schedule/store.js";
import type { Ledger } from "../../../usage/ledger-store.js";
import type { MonitorStore } from "../../store/monitor.js";
import { type Mark, readMarks } from "./marks.js";
import type { EditEvent, Timelines } from "./timeline.js";
import type { Turns } from "./turns.js";

export type DashboardDeps = {
  store: ChatStore;
  monitor: MonitorStore;
  tasks: TaskStore;
  jobs: JobStore;
  deliveries: DeliveryStore;
  forgetting: Forgetting;
  ledger: Ledger;
  bus: Bus;
  timeZone: string;
  pruning: PruningSettings;
  /** What starts besom for this home. */
  startCommand: string;
  log: Logger;
};

/** What a page is rendered from, for one request. `root` is the path prefix of all pages. */
export type Page = DashboardDeps & {
  timelines: Timelines;
  turns: Turns;
  root: string;
  query: URLSearchParams;
  hasWorker: boolean;
};

export type SessionPage = Page & {
  chat: Chat;
  state: ChatState;
  session: Session;
  sessions: Session[];
  marks: Mark[];
  failedDeliveries: FailedDelivery[];
  forgotten: Forgotten;
  /** It shows a delegated task's entries, whose numbers are not the session's. */
  isTask?: true;
};

export function notFound(message: string): never {
  throw new HTTPException(404, { message });
}

export const overheardSession = ({ activeAt, overheard }: ChatState): Session => ({
  ...newSession(OVERHEARD, activeAt),
  ...overheard,
});

/** Without a `number`, the current session. */
export async function withSession(page: Page, chatId: string, number?: number): Promise<SessionPage> {
  const { state, sessions } = (await page.store.sessions(chatId)) ?? notFound("There is no such chat.");
  const session = [overheardSession(state), ...sessions].find(
    (each) => each.number === (number ?? state.session.number),
  );
  const timeZone = state.timeZone ?? page.timeZone;
  const [marks, failedDeliveries, forgotten] = await Promise.all([
    readMarks(page, state),
    page.deliveries.failureLog(chatId),
    page.forgetting.tombstones.stored(page.store.home.workspace(state.chat)),
  ]);
  return {
    ...page,
    marks,
    failedDeliveries,
    forgotten,
    timeZone,
    chat: state.chat,
    state,
    sessions,
    session: session ?? notFound("The chat has no such session."),
  };
}

export const isCurrent = ({ session, state }: SessionPage): boolean => session.number === state.session.number;

export const readEntries = ({ store, chat, session }: SessionPage, from: number, to: number) =>
  store.read(chat.id, session.number, from, to);

export async function readEntry(page: SessionPage, seq: number): Promise<Entry | undefined> {
  return (await readEntries(page, Math.max(1, seq), Math.min(seq, page.session.lastSeq)))[0];
}

/** A link to an entry opens the page this many entries earlier, for context. */
const ENTRIES_BEFORE = 4;

export const chatLink = ({ root }: Page, chatId: string, session: number): string =>
  `${root}/chats/${chatId}/${session}`;

export const sessionLink = (page: SessionPage, path = ""): string =>
  chatLink(page, page.chat.id, page.session.number) + path;

export const entryLinkIn = (page: Page, chatId: string, session: number, seq: number): string =>
  `${chatLink(page, chatId, session)}${session === OVERHEARD ? "" : "/transcript"}?from=${Math.max(1, seq - ENTRIES_BEFORE)}#e${seq}`;

export const entryLink = (page: SessionPage, seq: number): string =>
  entryLinkIn(page, page.chat.id, page.session.number, seq);

export const summaryLink = (page: SessionPage, seq: number): string => sessionLink(page, `/summaries/${seq}`);

export const editLink = (page: SessionPage, { kind, seq }: EditEvent): string =>
  (kind === "compaction" ? summaryLink : entryLink)(page, seq);

export const mediaLink = ({ root, chat }: SessionPage, file: string): string =>
  `${root}/media/${chat.id}/${encodeURIComponent(file)}`;

export const waitingLink = ({ root }: Page, chatId: string): string =>
  `${root}/waiting?${new URLSearchParams({ chat: chatId })}`;

export const costsLink = ({ root }: Page, chatId?: string): string => `${root}/costs${chatId ? `?chat=${chatId}` : ""}`;

export const taskLink = ({ root }: Page, chatId: string, job: number): string => `${root}/chats/${chatId}/tasks/${job}`;

/** This page, with one parameter changed. */
export const linkWith = ({ query }: Page, parameter: string, value: string | number): string =>
  `?${new URLSearchParams({ ...Object.fromEntries(query), [parameter]: `${value}` })}`;
