// Small records that are extracted from a session's entries. They are kept, since entries never change.

import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { ChatState, Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import type { Entry } from "../../../context/entries.js";
import { type LineFilter, scanEntries } from "./scan.js";

const CHUNK_ENTRIES = 1000;
const CHUNKS_AT_ONCE = 4;
const CACHED_EVENTS = 1_000_000;
const KIND_PREFIX_BYTES = 24;

export type SessionRef = { state: ChatState; session: Session };

const chunkOf = (seq: number): number => Math.floor((seq - 1) / CHUNK_ENTRIES);

export class EventCache<Event extends { seq: number }> {
  readonly #chunks = new LRUCache<string, Event[]>({
    maxSize: CACHED_EVENTS,
    sizeCalculation: (events) => events.length + 1,
  });
  readonly #mayYield: LineFilter;

  /** Entries of the `skipped` kinds yield no event, so their lines in the archive are not parsed. */
  constructor(
    private readonly store: ChatStore,
    private readonly eventOf: (entry: Entry) => Event | undefined,
    skipped: readonly Entry["kind"][],
  ) {
    const start = new RegExp(`^\\{"kind":"(${skipped.join("|")})"`);
    this.#mayYield = (line) => !start.test(line.toString("latin1", 0, KIND_PREFIX_BYTES));
  }

  /** The events of entries `from` to `to`, and some before and after them. Oldest first. */
  async around(ref: SessionRef, from: number, to: number): Promise<Event[]> {
    const limit = pLimit(CHUNKS_AT_ONCE);
    const indexes = Array.from({ length: chunkOf(to) - chunkOf(from) + 1 }, (_, index) => chunkOf(from) + index);
    return (await Promise.all(indexes.map((index) => limit(() => this.#chunk(ref, index))))).flat();
  }

  /** The events before entry `before`, newest first, in batches. Only the batches that are taken are read. */
  async *backwards(ref: SessionRef, before = Number.POSITIVE_INFINITY): AsyncGenerator<Event[]> {
    for (let index = chunkOf(Math.min(before, ref.session.lastSeq)); index >= 0; index--)
      yield (await this.#chunk(ref, index)).filter(({ seq }) => seq < before).reverse();
  }

  /** Up to `count` of what `pick` takes from the events before entry `before`, newest first. */
  async newest<Wanted>(
    ref: SessionRef,
    before: number,
    count: number,
    pick: (event: Event) => Wanted | [],
  ): Promise<Wanted[]> {
    const found: Wanted[] = [];
    for await (const events of this.backwards(ref, before)) if (found.push(...events.flatMap(pick)) >= count) break;
    return found.slice(0, count);
  }

  async #chunk({ state: { chat, stamp }, session }: SessionRef, index: number): Promise<Event[]> {
    const last = Math.min((index + 1) * CHUNK_ENTRIES, session.lastSeq);
    const key = [chat.id, stamp, session.number, last].join();
    const known = this.#chunks.get(key);
    if (known) return known;
    const range = { chatId: chat.id, session, from: index * CHUNK_ENTRIES + 1, to: last };
    const entries = await scanEntries(this.store, range, this.#mayYield);
    const events = entries.flatMap((entry) => this.eventOf(entry) ?? []);
    this.#chunks.set(key, events);
    return events;
  }
}
