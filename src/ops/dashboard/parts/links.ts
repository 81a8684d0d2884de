import type { SessionVisit, Visit } from "../data/page-context.js";
import type { Edit } from "../data/timeline.js";

/** A link to an entry shows a few before it too. */
const LEAD_IN = 4;

export const chatLink = ({ root }: Visit, chatId: string, session: number): string =>
  `${root}/chats/${chatId}/${session}`;

export const sessionLink = (visit: SessionVisit, page = ""): string =>
  chatLink(visit, visit.chat.id, visit.session.number) + page;

export const entryLink = (visit: SessionVisit, seq: number): string =>
  sessionLink(visit, `/transcript?from=${Math.max(1, seq - LEAD_IN)}#e${seq}`);

export const summaryLink = (visit: SessionVisit, seq: number): string => sessionLink(visit, `/summaries/${seq}`);

export const editLink = (visit: SessionVisit, { kind, seq }: Edit): string =>
  (kind === "compaction" ? summaryLink : entryLink)(visit, seq);

export const mediaLink = ({ root, chat }: SessionVisit, file: string): string =>
  `${root}/media/${chat.id}/${encodeURIComponent(file)}`;

export const waitingLink = ({ root }: Visit, chatId: string): string =>
  `${root}/waiting?${new URLSearchParams({ chat: chatId })}`;
