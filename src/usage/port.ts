import type { Sender } from "../../queue/messages.js";
import type { CompactionReason } from "../context/entries.js";
import type { Usage } from "../context/request.js";

export const PURPOSES = ["reply", "flush", "summary", "consolidation", "renewal", "schedule", "delegation"] as const;
export type Purpose = (typeof PURPOSES)[number];

/** Who a model call is charged to. It counts against the budget of `payer` as well as the overall one. */
export type Account = { chatId: string; session: number; purpose: Purpose; payer: Sender };

export type Booking = Account & {
  model: string;
  usage: Usage;
  /** Unset for a model that is free. */
  dollars: number | undefined;
  at: number;
};

/** "others" are all who are not owners, together. They get half of the overall cap. */
export type Scope = "all" | "guest" | "others";

/** Today's budget is spent. The message is fit for the chat: it says when the cap lifts, and how an owner raises it. */
export class BudgetError extends Error {
  override readonly name = "BudgetError";
}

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
