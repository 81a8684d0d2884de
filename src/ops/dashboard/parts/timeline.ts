// Extracts a session's model calls and context edits, for its chart and lists.

import type { ChatStore } from "../../../chat/store/store.js";
import type { Compaction, Entry, Projection, Retraction, Stamped, Undo } from "../../../context/entries.js";
import { promptSize } from "../../../context/request.js";
import { sectionsOf } from "../../../context/summary.js";
import { EventCache, type SessionRef } from "./event-cache.js";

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
  /** No call was made: the chart only shows the size. */
  isEstimate?: true;
}>;
export type CompactionEvent = Stamped<
  Pick<Compaction, "kind" | "reason" | "tokensBefore" | "tokensAfter" | "previousFrom" | "keepFrom"> & {
    /** The summary's first section. It is kept whole, since a forgotten value cannot be found once it is cut. */
    opening: string;
  }
>;
export type ProjectionEvent = Stamped<{ kind: "projection"; reason: Projection["reason"] | "provider"; count: number }>;
export type EditEvent = CompactionEvent | ProjectionEvent | Stamped<Undo | Retraction>;
export type TimelineEvent = CallEvent | EditEvent;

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
      const opening = sectionsOf(summary).find(({ body }) => body)?.body ?? "";
      return { kind, seq, at, reason, tokensBefore, tokensAfter, previousFrom, keepFrom, opening };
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

export class Timelines {
  readonly #events: EventCache<TimelineEvent>;

  constructor(store: ChatStore) {
    this.#events = new EventCache(store, eventOf, ["user", "result", "aside", "prefix"]);
  }

  /** Both ends are included. Oldest first. */
  async between(ref: SessionRef, from: number, to: number): Promise<TimelineEvent[]> {
    const events = withProviderPrunes(await this.#events.around(ref, from, to));
    return events.filter(({ seq }) => seq >= from && seq <= to);
  }

  /** Up to `count` of the compactions before entry `before`, newest first. */
  compactions(ref: SessionRef, before: number, count: number): Promise<CompactionEvent[]> {
    return this.#events.newest(ref, before, count, (event) => (event.kind === "compaction" ? event : []));
  }

  /** The compactions from entry `from` on that were taken back. */
  async undone(ref: SessionRef, from: number): Promise<Set<number>> {
    const events = await this.#events.around(ref, from, ref.session.lastSeq);
    return new Set(events.flatMap((event) => (event.kind === "undo" ? event.compaction : [])));
  }
}
