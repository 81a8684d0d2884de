import { SetupError } from "../../common/errors.js";
import type { Failed } from "../chat/upkeep-jobs.js";
import { ModelError, RetryLaterError } from "../model/errors.js";
import { BudgetError } from "../usage/port.js";
import { UpkeepError } from "./housekeeper.js";

/** What to tell the chat, if the error is one that upkeep expects to meet. Any other is thrown again. */
export function failureOf(error: unknown, deadline?: AbortSignal): Failed {
  if (deadline?.aborted) return { failure: "The model did not answer in time." };
  if (error instanceof RetryLaterError) return { failure: error.message, outage: { waitMs: error.waitMs } };
  const isExpected = [ModelError, UpkeepError, BudgetError, SetupError].some((kind) => error instanceof kind);
  if (isExpected) return { failure: (error as Error).message };
  throw error;
}
