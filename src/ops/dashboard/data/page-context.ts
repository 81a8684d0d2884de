// What a page is made from.
import { HTTPException } from "hono/http-exception";
import type { Logger } from "pino";
import type { Bus } from "../../../../queue/bus.js";
import type { Chat } from "../../../../queue/messages.js";
import { type ChatState, newSession, type Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import { OVERHEARD } from "../../../chat/transcripts.js";
import { buildView, type View } from "../../../context/view.js";
import type { Ledger } from "../../../usage/ledger.js";
import type { Timelines } from "./timeline.js";

export type Sources = { bus: Bus; store: ChatStore; ledger: Ledger; timeZone: string; log: Logger };

/** One request. `root` is the path under which all pages lie. */
export type Visit = Sources & { timelines: Timelines; root: string; query: URLSearchParams };

export type SessionVisit = Visit & { chat: Chat; state: ChatState; session: Session; sessions: Session[] };

export function notFound(message: string): never {
  throw new HTTPException(404, { message });
}

export async function visitSession(visit: Visit, chatId: string, number: number): Promise<SessionVisit> {
  const { state, sessions } = (await visit.store.sessions(chatId)) ?? notFound("There is no such chat.");
  const overheard = { ...newSession(OVERHEARD, state.activeAt), ...state.overheard };
  const session = [overheard, ...sessions].find((each) => each.number === number);
  return { ...visit, chat: state.chat, state, sessions, session: session ?? notFound("The chat has no such session.") };
}

export const isCurrent = ({ session, state }: SessionVisit): boolean => session.number === state.session.number;

export const viewOf = async ({ store, state, session }: SessionVisit): Promise<View> =>
  buildView(await store.activePart({ ...state, session }));

export const readEntries = ({ store, chat, session }: SessionVisit, from: number, to: number) =>
  store.read(chat.id, session.number, from, to);
