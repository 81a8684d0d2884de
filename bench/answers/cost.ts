// What a run will take, reckoned without calling the model.
import { formatCount } from "../../common/format.js";
import { formatDollars } from "../../src/usage/format.js";
import type { Setup } from "./setup.js";
import type { Year } from "./year.js";

/** Flushes and summaries, and for a model with tools also the calls after a `remember` or a `recall`. */
const CALLS_PER_TURN = { withTools: 2, withoutTools: 1.5 };
/** A prompt grows from the fixed part to three quarters of the window, and is then compacted. */
const WINDOW_SHARE = 0.6;
const OUTPUT_TOKENS = 150;
const SECONDS_PER_CALL = 3;

export function describeCost({ messages, questions }: Year, { model, window }: Setup): string {
  const turns = messages.length + questions.length;
  const calls = Math.round(turns * CALLS_PER_TURN[model.traits.tools ? "withTools" : "withoutTools"]);
  const input = calls * window * WINDOW_SHARE;
  const output = calls * Math.min(OUTPUT_TOKENS, model.traits.maxOutput);
  const prices = model.prices(window);
  const dollars = prices && formatDollars((input * prices.input + output * prices.output) / 1e6);
  return [
    `${messages.length} messages and ${questions.length} questions to ${model.ref}, in a window of ${formatCount(window)} tokens.`,
    `Roughly ${calls} calls, with ${formatCount(input)} tokens in and ${formatCount(output)} out.`,
    prices
      ? `That is about ${dollars} at ${prices.assumed ? "an assumed" : "its"} price, before caching and thinking. ` +
        "The daily budget does not bound it, since the days are made up."
      : "The model is free.",
    `At ${SECONDS_PER_CALL} s a call it takes ${Math.round((calls * SECONDS_PER_CALL) / 60)} minutes.`,
  ].join("\n");
}
