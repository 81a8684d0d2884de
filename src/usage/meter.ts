import type { CompactionReason } from "../context/entries.js";
import type { Booking } from "./port.js";

export type Failure = "model" | "turn" | "flush" | "compaction" | "set-aside";

export type Measurement =
  | { kind: "queue-delay"; lane: string; ms: number }
  | { kind: "turn"; ms: number }
  | { kind: "call"; booking: Booking }
  | { kind: "compaction"; reason: CompactionReason }
  | { kind: "prune" }
  | { kind: "failure"; of: Failure };

/** Where the worker reports what it does. It never throws. */
export type Meter = (measurement: Measurement) => void;

/** A lane item's id starts with the time at which it was stored. */
export const queueDelay = (lane: string, itemId: string): Measurement => ({
  kind: "queue-delay",
  lane,
  ms: Math.max(0, Date.now() - Number.parseInt(itemId, 10)),
});
