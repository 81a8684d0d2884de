import type { Entry } from "../context/entries.js";
import type { Transcripts } from "./port.js";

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
