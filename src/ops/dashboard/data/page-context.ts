import { HTTPException } from "hono/http-exception";
import type { Logger } from "pino";
import type { Chat } from "../../../../queue/messages.js";
import { type ChatState, newSession, type Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { buildView, type View } from "../../../context/view.js";
import type { TaskStore } from "../../../schedule/store.js";
import type { Ledger } from "../../../usage/ledger.js";
import type { MonitorStore } from "../../store/monitor.js";
import type { Timelines } from "./timeline.js";

export type DashboardDeps = {
  store: ChatStore;
  monitor: MonitorStore;
  tasks: TaskStore;
  ledger: Ledger;
  timeZone: string;
  log: Logger;
};

/** What a page is rendered from, for one request. `root` is the path prefix of all pages. */
export type PageContext = DashboardDeps & { timelines: Timelines; root: string; query: URLSearchParams };

export type SessionPageContext = PageContext & { chat: Chat; state: ChatState; session: Session; sessions: Session[] };

export function notFound(message: string): never {
  throw new HTTPException(404, { message });
}

export async function withSession(page: PageContext, chatId: string, number: number): Promise<SessionPageContext> {
  const { state, sessions } = (await page.store.sessions(chatId)) ?? notFound("There is no such chat.");
  const overheard = { ...newSession(OVERHEARD, state.activeAt), ...state.overheard };
  const session = [overheard, ...sessions].find((each) => each.number === number);
  return { ...page, chat: state.chat, state, sessions, session: session ?? notFound("The chat has no such session.") };
}

export const isCurrent = ({ session, state }: SessionPageContext): boolean => session.number === state.session.number;

export const viewOf = async ({ store, state, session }: SessionPageContext): Promise<View> =>
  buildView(await store.activePart({ ...state, session }));

export const readEntries = ({ store, chat, session }: SessionPageContext, from: number, to: number) =>
  store.read(chat.id, session.number, from, to);
