import type { Sender } from "../../queue/messages.js";
import type { Usage } from "../context/request.js";

export type Purpose = "reply" | "flush" | "summary" | "renewal" | "schedule";

/** Whose call it is. `payer` is the user whose budget it counts against, beside the overall one. */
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
