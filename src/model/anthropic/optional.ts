// Parts of a request that besom can do without. An endpoint that refuses one is asked again, and from then on, without it.

import type { Effort } from "../../config/agent.js";
import { RejectedError } from "../errors.js";
import type { Failure } from "../failure.js";

/** Each level of effort stands for itself, since a model may take one and not another. */
export type Optional = "notes" | "eager-input" | Effort;

const NAMED_BY: Partial<Record<Optional, RegExp>> = {
  notes: /\bdisplay\b|anthropic.beta|beta flag/i,
  "eager-input": /eager_input_streaming/,
};
const NAMES_EFFORT = /effort|output_config|budget_tokens|adaptive|\bthinking\b|\breasoning\b/i;

export class RefusedOptionalError extends RejectedError {
  constructor(
    readonly part: Optional,
    refusal: RejectedError,
  ) {
    super(refusal.message, { cause: refusal.cause });
  }
}

/** Which of the parts that were sent an error names. */
export const refusedPart = (failure: Failure, sent: Optional[]): Optional | undefined =>
  typeof failure === "string" ? undefined : sent.find((part) => (NAMED_BY[part] ?? NAMES_EFFORT).test(failure.message));
