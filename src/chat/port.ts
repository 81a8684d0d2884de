import type { Entry } from "../context/entries.js";

/** Sessions count from 1. Group talk that did not address besom has a log of its own, under this number. */
export const OVERHEARD = 0;

export type SessionLog = { session: number; lastSeq: number };

export type ChatLogs = {
  /** Changes when stored entries are deleted or restored: whatever was derived from them is then void. */
  stamp: string;
  logs: SessionLog[];
};

/** Reads a chat's entries, wherever they lie. Under one stamp, an entry never changes and logs only grow. */
export interface Transcripts {
  logs(chatId: string): Promise<ChatLogs>;
  /** Entries `from` to `to`, both included, oldest first. One that cannot be read is a `lostEntry`. */
  read(chatId: string, session: number, from: number, to: number): Promise<Entry[]>;
}
