// The indexes that are in memory: built on first use, kept up to date, and dropped when idle or crowded out.

import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { Transcripts } from "../../chat/transcripts.js";
import { ChatIndex } from "./chat-index.js";
import { DEFAULT_INDEX_BYTES, INDEX_IDLE_MS, LARGE_BUILD_ENTRIES } from "./index-limits.js";
import { indexNotes, type NoteLine, type NotesIndex } from "./notes-index.js";
import type { TermIndex } from "./term-index.js";

export type IndexOptions = { transcripts: Transcripts; timeZone: string; maxIndexBytes?: number };

const cacheOf = <Index extends { terms: { bytes: number } }>(maxSize: number): LRUCache<string, Index> =>
  new LRUCache<string, Index>({
    maxSize: Math.ceil(maxSize),
    sizeCalculation: ({ terms }) => Math.min(Math.ceil(maxSize), terms.bytes + 1000),
    ttl: INDEX_IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

export class Indexes {
  readonly #chats: LRUCache<string, ChatIndex>;
  readonly #notes: LRUCache<string, NotesIndex>;
  readonly #updates = new Map<string, { done: Promise<void>; since: number }>();
  /** An index counts towards the limit only once it is built, so large ones are built one at a time. */
  readonly #largeBuilds = pLimit(1);
  readonly #bytes: number;

  constructor(readonly options: IndexOptions) {
    this.#bytes = options.maxIndexBytes ?? DEFAULT_INDEX_BYTES;
    this.#chats = cacheOf(this.#bytes * (5 / 6));
    this.#notes = cacheOf(this.#bytes / 6);
  }

  /** Whether another chat's index is likely to fit without crowding one out. */
  get hasRoom(): boolean {
    return this.#chats.calculatedSize < this.#chats.maxSize / 2;
  }

  /** For how long the chat's index has been busy catching up. */
  busyMs(chatId: string): number {
    return performance.now() - (this.#updates.get(chatId)?.since ?? performance.now());
  }

  /** Runs `use` on an index that holds all that was stored before the call, and that nothing changes meanwhile. */
  withChat<Result>(chatId: string, use: (index: ChatIndex) => Result): Promise<Result> {
    return this.#inOrder(chatId, () => this.#update(chatId).then(use));
  }

  async #update(chatId: string): Promise<ChatIndex> {
    const { transcripts, timeZone } = this.options;
    const { stamp, logs } = await transcripts.logs(chatId);
    const known = this.#chats.get(chatId);
    const maxBytes = this.#bytes * (2 / 3);
    const index = known?.stamp === stamp ? known : new ChatIndex(chatId, stamp, { transcripts, timeZone, maxBytes });
    const catchUp = (): Promise<void> => index.catchUp(logs);
    await (index.backlog(logs) > LARGE_BUILD_ENTRIES ? this.#largeBuilds(catchUp) : catchUp());
    // The cache weighs a value only when it is new to it.
    this.#chats.delete(chatId);
    this.#chats.set(chatId, index);
    return index;
  }

  notes(workspace: string): Promise<TermIndex<NoteLine>> {
    return this.#inOrder(workspace, async () => {
      const index = await indexNotes(workspace, this.#notes.get(workspace), this.#notes.maxSize);
      this.#notes.delete(workspace);
      this.#notes.set(workspace, index);
      return index.terms;
    });
  }

  #inOrder<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const earlier = this.#updates.get(name);
    const result = earlier?.done.then(work) ?? work();
    const done: Promise<void> = result
      .catch(() => {})
      .then(() => {
        if (this.#updates.get(name)?.done === done) this.#updates.delete(name);
      });
    this.#updates.set(name, { done, since: earlier?.since ?? performance.now() });
    return result;
  }
}
