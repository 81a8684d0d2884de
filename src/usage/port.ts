import type { Sender } from "../../queue/messages.js";
import type { Usage } from "../context/request.js";

export const PURPOSES = ["reply", "flush", "summary", "renewal", "schedule"] as const;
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

/** Today's budget is spent. The message is fit for the chat: it says when the cap lifts, and how an owner raises it. */
export class BudgetError extends Error {
  override readonly name = "BudgetError";
}
