// Extracts a session's model calls and context edits, for its chart and lists. Cached, since entries never change.
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { clip, oneLine } from "../../../../common/text.js";
import { archiveFiles, readLines } from "../../../chat/archive.js";
import { parseEntry } from "../../../chat/lines.js";
import type { ChatState, Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import type { Compaction, Entry, Projection, Retraction, Stamped, Undo } from "../../../context/entries.js";
import { promptSize } from "../../../context/request.js";
import { sectionsOf } from "../../../context/summary.js";

const CHUNK_ENTRIES = 1000;
const CHUNKS_AT_ONCE = 4;
const CACHED_EVENTS = 1_000_000;
const EXCERPT_CHARS = 240;
/**
 * Matches archive lines of the large entry kinds that yield no event, so that they can be skipped without parsing.
 * ("setup" is what storage format 1 called a prefix entry.)
 */
const BULKY_ENTRY = /^\{"kind":"(user|result|aside|prefix|setup)"/;
const KIND_PREFIX_BYTES = 20;

/** `tokens` is the context's size. Of the `billed` tokens, `read` came from the cache and `written` went to it. */
export type CallEvent = Stamped<{
  kind: "call";
  tokens: number;
  billed: number;
  read: number;
  written: number;
  dollars: number | undefined;
  /** How many tool results the provider cleared on its side. */
  cleared: number;
}>;
export type CompactionEvent = Stamped<
  Pick<Compaction, "kind" | "reason" | "tokensBefore" | "tokensAfter" | "previousFrom" | "keepFrom"> & {
    excerpt: string;
  }
>;
export type ProjectionEvent = Stamped<{ kind: "projection"; reason: Projection["reason"] | "provider"; count: number }>;
export type EditEvent = CompactionEvent | ProjectionEvent | Stamped<Undo | Retraction>;
export type TimelineEvent = CallEvent | EditEvent;

type SessionRef = { state: ChatState; session: Session };

function eventOf(entry: Entry): TimelineEvent | undefined {
  const { seq, at } = entry;
  switch (entry.kind) {
    case "assistant": {
      if (!entry.call) return undefined;
      const { usage, promptTokens, estimate, dollars, cleared } = entry.call;
      const tokens = promptTokens ?? estimate;
      const billed = promptSize(usage);
      const cache = { read: usage.cacheRead, written: usage.cacheWrite5m + usage.cacheWrite1h };
      return { kind: "call", seq, at, tokens, billed, ...cache, dollars, cleared: cleared?.toolUses ?? 0 };
    }
    case "compaction": {
      const { kind, reason, tokensBefore, tokensAfter, previousFrom, keepFrom, summary } = entry;
      const excerpt = clip(oneLine(sectionsOf(summary).find(({ body }) => body)?.body ?? ""), EXCERPT_CHARS);
      return { kind, seq, at, reason, tokensBefore, tokensAfter, previousFrom, keepFrom, excerpt };
    }
    case "projection":
      return { kind: entry.kind, seq, at, reason: entry.reason, count: entry.replacements.length };
    case "undo":
    case "retraction":
      return entry;
    default:
      entry.kind satisfies "user" | "result" | "aside" | "prefix";
      return undefined;
  }
}

/** Adds an event for each prune by the provider. Those leave no entry, and show only as a rise in `cleared`. */
function withProviderPrunes(events: TimelineEvent[]): TimelineEvent[] {
  const all: TimelineEvent[] = [];
  let before: number | undefined;
  for (const event of events) {
    if (event.kind === "call") {
      const { seq, at, cleared } = event;
      const count = cleared - (before ?? cleared);
      if (count > 0) all.push({ kind: "projection", reason: "provider", seq, at, count });
      before = cleared;
    } else if (event.kind === "compaction") before = 0;
    all.push(event);
  }
  return all;
}

const chunkOf = (seq: number): number => Math.floor((seq - 1) / CHUNK_ENTRIES);

export class Timelines {
  readonly #chunks = new LRUCache<string, TimelineEvent[]>({
    maxSize: CACHED_EVENTS,
    sizeCalculation: (events) => events.length + 1,
  });

  constructor(private readonly store: ChatStore) {}

  /** Both ends are included. Oldest first. */
  async between(ref: SessionRef, from: number, to: number): Promise<TimelineEvent[]> {
    const limit = pLimit(CHUNKS_AT_ONCE);
    const indexes = Array.from({ length: chunkOf(to) - chunkOf(from) + 1 }, (_, index) => chunkOf(from) + index);
    const chunks = await Promise.all(indexes.map((index) => limit(() => this.#chunk(ref, index))));
    return withProviderPrunes(chunks.flat()).filter(({ seq }) => seq >= from && seq <= to);
  }

  /** Up to `count` of the compactions before entry `before`, newest first. */
  async compactions(ref: SessionRef, before: number, count: number): Promise<CompactionEvent[]> {
    const found: CompactionEvent[] = [];
    for (let index = chunkOf(Math.min(before, ref.session.lastSeq)); index >= 0 && found.length < count; index--) {
      const compactions = (await this.#chunk(ref, index)).filter((event) => event.kind === "compaction");
      found.push(...compactions.filter(({ seq }) => seq < before).reverse());
    }
    return found.slice(0, count);
  }

  async #chunk({ state: { chat, stamp }, session }: SessionRef, index: number): Promise<TimelineEvent[]> {
    const last = Math.min((index + 1) * CHUNK_ENTRIES, session.lastSeq);
    const key = [chat.id, stamp, session.number, last].join();
    const known = this.#chunks.get(key);
    if (known) return known;
    const entries = await this.#read(chat.id, session, index * CHUNK_ENTRIES + 1, last);
    const events = entries.flatMap((entry) => eventOf(entry) ?? []);
    this.#chunks.set(key, events);
    return events;
  }

  async #read(chatId: string, { number, archivedSeq }: Session, from: number, to: number): Promise<Entry[]> {
    const files = to <= archivedSeq ? await archiveFiles(this.store.home.archive(chatId), number) : [];
    const lines: Buffer[] = [];
    for (const file of files) {
      const next = from + lines.length;
      if (next > to || file.first > next || file.last < next) continue;
      const all = await readLines(file);
      if (all.length === file.last - file.first + 1) lines.push(...all.slice(next - file.first, to - file.first + 1));
    }
    const entries = lines
      .filter((line) => !BULKY_ENTRY.test(line.toString("latin1", 0, KIND_PREFIX_BYTES)))
      .map((line) => parseEntry(line.toString()));
    const isWhole = lines.length > to - from && entries.every((entry) => entry !== undefined);
    return isWhole ? entries : this.store.read(chatId, number, from, to);
  }
}
