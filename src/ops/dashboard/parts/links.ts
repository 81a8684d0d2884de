import type { PageContext, SessionPageContext } from "../data/page-context.js";
import type { EditEvent } from "../data/timeline.js";

/** A link to an entry opens the page this many entries earlier, for context. */
const ENTRIES_BEFORE = 4;

export const chatLink = ({ root }: PageContext, chatId: string, session: number): string =>
  `${root}/chats/${chatId}/${session}`;

export const sessionLink = (page: SessionPageContext, path = ""): string =>
  chatLink(page, page.chat.id, page.session.number) + path;

export const entryLink = (page: SessionPageContext, seq: number): string =>
  sessionLink(page, `/transcript?from=${Math.max(1, seq - ENTRIES_BEFORE)}#e${seq}`);

export const summaryLink = (page: SessionPageContext, seq: number): string => sessionLink(page, `/summaries/${seq}`);

export const editLink = (page: SessionPageContext, { kind, seq }: EditEvent): string =>
  (kind === "compaction" ? summaryLink : entryLink)(page, seq);

export const mediaLink = ({ root, chat }: SessionPageContext, file: string): string =>
  `${root}/media/${chat.id}/${encodeURIComponent(file)}`;

export const waitingLink = ({ root }: PageContext, chatId: string): string =>
  `${root}/waiting?${new URLSearchParams({ chat: chatId })}`;
