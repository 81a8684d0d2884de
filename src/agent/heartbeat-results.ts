// A heartbeat has no transcript, so what is cut from its results is held here, for `recall` to read on.
import { isRecord } from "../../common/json.js";
import { RECALL_TOOL } from "../context/entries.js";
import { frame } from "../context/frames.js";
import { readOn, shortenRecalled, shortenResult } from "../context/long-result.js";
import type { Part, ToolCall } from "../context/messages.js";
import { textOf } from "../context/messages.js";
import { says, type ToolOutcome } from "../tools/core/port.js";

/** Most checks need no more, and each is paid for many times a day. */
const FIRST_TOKENS = 2000;

export class HeartbeatResults {
  readonly #held = new Map<string, ToolOutcome>();

  /** `pageTokens` bounds what one call of `recall` gives. */
  constructor(private readonly pageTokens: number) {}

  /** The rest of an earlier result, if that is what the call asks for. */
  recalled({ name, input }: ToolCall): ToolOutcome | undefined {
    const { ref, offset } = name === RECALL_TOOL && isRecord(input) ? input : {};
    const held = this.#held.get(String(ref));
    return held && says(textOf(held.parts).slice(Number(offset) || 0), { source: held.source });
  }

  shown({ name, input }: ToolCall, outcome: ToolOutcome): Part[] {
    const whole = textOf(outcome.parts);
    const ref = `check.${this.#held.size + 1}`;
    this.#held.set(ref, outcome);
    const text =
      name === RECALL_TOOL
        ? shortenRecalled(whole, this.pageTokens, input)
        : shortenResult(whole, FIRST_TOKENS, (offset) => `for the rest, ${readOn(ref, offset)}`);
    const pictures = outcome.parts.filter(({ type }) => type !== "text");
    return [{ type: "text", text: frame("data", text.toWellFormed(), { source: outcome.source }) }, ...pictures];
  }
}
