// The few figures of a session that its chart and lists need. Entries never change, so each is read for them once.
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { clip, oneLine } from "../../../../common/text.js";
import { archiveFiles, readLines } from "../../../chat/archive.js";
import { parseEntry } from "../../../chat/lines.js";
import type { ChatState, Session } from "../../../chat/state.js";
import type { ChatStore } from "../../../chat/store/store.js";
import type { Compaction, Entry, Projection, Stamped, Undo } from "../../../context/entries.js";
import { promptSize } from "../../../context/request.js";
import { sectionsOf } from "../../../context/summary.js";

const CHUNK_ENTRIES = 1000;
const CHUNKS_AT_ONCE = 4;
const CACHED_MOMENTS = 1_000_000;
const EXCERPT_CHARS = 240;
/** How the lines start that hold most of the bytes and none of the figures. One written otherwise is just parsed. */
const BULK = /^\{"kind":"(user|result|aside|setup)"/;
const BULK_BYTES = 20;

/** `tokens` is the context's size. `read` and `written` are the parts of `billed` that touched the cache. */
export type Call = Stamped<{
  kind: "call";
  tokens: number;
  billed: number;
  read: number;
  written: number;
  dollars: number | undefined;
  /** The tool results that the provider left out on its side. */
  cleared: number;
}>;
export type Compacted = Stamped<
  Pick<Compaction, "kind" | "reason" | "tokensBefore" | "tokensAfter" | "previousFrom" | "keepFrom"> & {
    excerpt: string;
  }
>;
export type Shortened = Stamped<{ kind: "projection"; reason: Projection["reason"] | "provider"; count: number }>;
export type Edit = Compacted | Shortened | Stamped<Undo>;
export type Moment = Call | Edit;

type Place = { state: ChatState; session: Session };

function momentOf(entry: Entry): Moment | undefined {
  const { seq, at } = entry;
  switch (entry.kind) {
    case "assistant": {
      if (!entry.call) return undefined;
      const { usage, promptTokens, estimate, dollars, cleared } = entry.call;
      return {
        kind: "call",
        seq,
        at,
        tokens: promptTokens ?? estimate,
        billed: promptSize(usage),
        read: usage.cacheRead,
        written: usage.cacheWrite5m + usage.cacheWrite1h,
        dollars,
        cleared: cleared?.toolUses ?? 0,
      };
    }
    case "compaction": {
      const { kind, reason, tokensBefore, tokensAfter, previousFrom, keepFrom, summary } = entry;
      const excerpt = clip(oneLine(sectionsOf(summary).find(({ body }) => body)?.body ?? ""), EXCERPT_CHARS);
      return { kind, seq, at, reason, tokensBefore, tokensAfter, previousFrom, keepFrom, excerpt };
    }
    case "projection":
      return { kind: entry.kind, seq, at, reason: entry.reason, count: entry.replacements.length };
    case "undo":
      return entry;
    default:
      return undefined;
  }
}

/** The provider's own pruning leaves no entry: it shows as a call from which more was cleared than from the last. */
function withProviderPrunes(moments: Moment[]): Moment[] {
  const all: Moment[] = [];
  let before: number | undefined;
  for (const moment of moments) {
    if (moment.kind === "call") {
      const { seq, at, cleared } = moment;
      const count = cleared - (before ?? cleared);
      if (count > 0) all.push({ kind: "projection", reason: "provider", seq, at, count });
      before = cleared;
    } else if (moment.kind === "compaction") before = 0;
    all.push(moment);
  }
  return all;
}

const chunkOf = (seq: number): number => Math.floor((seq - 1) / CHUNK_ENTRIES);

export class Timelines {
  readonly #chunks = new LRUCache<string, Moment[]>({
    maxSize: CACHED_MOMENTS,
    sizeCalculation: (moments) => moments.length + 1,
  });

  constructor(private readonly store: ChatStore) {}

  /** Both ends are included. Oldest first. */
  async between(place: Place, from: number, to: number): Promise<Moment[]> {
    const limit = pLimit(CHUNKS_AT_ONCE);
    const indexes = Array.from({ length: chunkOf(to) - chunkOf(from) + 1 }, (_, index) => chunkOf(from) + index);
    const chunks = await Promise.all(indexes.map((index) => limit(() => this.#chunk(place, index))));
    return withProviderPrunes(chunks.flat()).filter(({ seq }) => seq >= from && seq <= to);
  }

  /** Up to `count` of the compactions before entry `before`, newest first. */
  async compactions(place: Place, before: number, count: number): Promise<Compacted[]> {
    const found: Compacted[] = [];
    for (let index = chunkOf(Math.min(before, place.session.lastSeq)); index >= 0 && found.length < count; index--) {
      const compactions = (await this.#chunk(place, index)).filter((moment) => moment.kind === "compaction");
      found.push(...compactions.filter(({ seq }) => seq < before).reverse());
    }
    return found.slice(0, count);
  }

  async #chunk({ state: { chat, stamp }, session }: Place, index: number): Promise<Moment[]> {
    const last = Math.min((index + 1) * CHUNK_ENTRIES, session.lastSeq);
    const key = [chat.id, stamp, session.number, last].join();
    const known = this.#chunks.get(key);
    if (known) return known;
    const entries = await this.#read(chat.id, session, index * CHUNK_ENTRIES + 1, last);
    const moments = entries.flatMap((entry) => momentOf(entry) ?? []);
    this.#chunks.set(key, moments);
    return moments;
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
      .filter((line) => !BULK.test(line.toString("latin1", 0, BULK_BYTES)))
      .map((line) => parseEntry(line.toString()));
    const isWhole = lines.length > to - from && entries.every((entry) => entry !== undefined);
    return isWhole ? entries : this.store.read(chatId, number, from, to);
  }
}
