// Extracts a session's turns: what each cost, and what was recalled for its message.

import { DAY_MS, localDay } from "../../../../common/dates.js";
import type { ChatStore } from "../../../chat/store/store.js";
import type { Entry, Stamped } from "../../../context/entries.js";
import { isRequest } from "../../../context/view.js";
import { EventCache, type SessionRef } from "./event-cache.js";

type TurnEvent = Stamped<{ kind: "request" } | { kind: "call"; dollars: number }>;
/** `seq` and `at` are those of the last request before its first call. */
export type TurnCost = Stamped<{ calls: number; dollars: number }>;

function eventOf(entry: Entry): TurnEvent | undefined {
  const { seq, at } = entry;
  if (entry.kind === "assistant") return entry.call && { kind: "call", seq, at, dollars: entry.call.dollars ?? 0 };
  return isRequest(entry) && !entry.joined ? { kind: "request", seq, at } : undefined;
}

const recallOf = (entry: Entry): { seq: number } | undefined =>
  entry.kind === "aside" && entry.topic === "recall" ? { seq: entry.seq } : undefined;

export class Turns {
  readonly #recalls: EventCache<{ seq: number }>;
  readonly #events: EventCache<TurnEvent>;

  constructor(store: ChatStore) {
    const skipped = ["result", "prefix", "compaction", "projection"] as const;
    this.#events = new EventCache(store, eventOf, skipped);
    this.#recalls = new EventCache(store, recallOf, [...skipped, "user", "assistant"]);
  }

  /** The turns that had a call on `firstDay` or later, newest first. Only those calls count. */
  async costsSince(ref: SessionRef, firstDay: string, timeZone: string): Promise<TurnCost[]> {
    const midnight = Date.parse(firstDay);
    // Finding the local day is slow, and matters only near the period's start.
    const counts = (at: number): boolean =>
      at > midnight + DAY_MS || (at > midnight - DAY_MS && localDay(at, timeZone) >= firstDay);
    const turns: TurnCost[] = [];
    let [calls, dollars] = [0, 0];
    for await (const events of this.#events.backwards(ref)) {
      for (const event of events) {
        if (event.kind === "request" && calls) {
          turns.push({ seq: event.seq, at: event.at, calls, dollars });
          calls = dollars = 0;
        }
        if (event.kind !== "call") continue;
        if (counts(event.at)) [calls, dollars] = [calls + 1, dollars + event.dollars];
        else if (!calls) return turns;
      }
    }
    return turns;
  }

  /** Up to `count` of the entries before `before` that unasked recall added, newest first. */
  recalls(ref: SessionRef, before: number, count: number): Promise<number[]> {
    return this.#recalls.newest(ref, before, count, ({ seq }) => seq);
  }
}
