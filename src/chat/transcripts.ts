import type { Entry } from "../context/entries.js";
import type { RetractedRange } from "../context/retracted.js";

/** Sessions count from 1. Group talk that did not address besom has a log of its own, under this number. */
export const OVERHEARD = 0;

export type SessionLog = { session: number; lastSeq: number; retracted?: RetractedRange[] };

export type ChatLogs = {
  /** Changes when stored entries are deleted or restored. Whatever was derived from them must then be made anew. */
  stamp: string;
  logs: SessionLog[];
  /** Set if the chat has one of its own. */
  timeZone?: string;
};

export const retractedIn = (logs: readonly SessionLog[], session: number): RetractedRange[] | undefined =>
  logs.find((log) => log.session === session)?.retracted;

/** Reads a chat's entries from Redis and from its files. While the stamp stays, no entry changes and logs only grow. */
export interface Transcripts {
  logs(chatId: string): Promise<ChatLogs>;
  /** Entries `from` to `to`, both included, oldest first. One that cannot be read is a `lostEntry`. */
  read(chatId: string, session: number, from: number, to: number): Promise<Entry[]>;
}

/** The most entries that an archive file holds. */
export const FILE_ENTRIES = 500;

/** Entries `from` to `to` of one log, both included. */
export type Stretch = { session: number; from: number; to: number };

export async function* pagesOf(
  transcripts: Pick<Transcripts, "read">,
  chatId: string,
  { session, from, to }: Stretch,
  size = FILE_ENTRIES,
): AsyncGenerator<Entry[]> {
  for (let first = from; first <= to; first += size) {
    yield await transcripts.read(chatId, session, first, Math.min(to, first + size - 1));
  }
}

export async function* entriesOf(...paging: Parameters<typeof pagesOf>): AsyncGenerator<Entry> {
  for await (const page of pagesOf(...paging)) yield* page;
}
