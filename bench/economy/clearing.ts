// Anthropic's clearing of old tool results, for one chat.
import { sum } from "../../common/compute.js";
import type { Clearing } from "../../src/context/request.js";

const PLACEHOLDER_TOKENS = 20;

/**
 * The documentation leaves open whether the server counts what it cleared for an earlier request. With "batches" it
 * counts none of it, and clears again once the shortened prompt passes the trigger. With "increments" the trigger goes
 * by the whole request, and it clears again once `clear_at_least` more is there. With "always" both go by the whole
 * request, so it clears one more result at each step.
 */
export const CLEARING_RULES = ["batches", "increments", "always"] as const;
export type ClearingRule = (typeof CLEARING_RULES)[number];

/** `id` is the same for as long as the block is unchanged. */
export type Block = { id: unknown; tokens: number; isResult: boolean };

const gainOf = ({ tokens }: Block): number => Math.max(0, tokens - PLACEHOLDER_TOKENS);

export class SimulatedClearing {
  private oldestResult: unknown;
  private count = 0;

  constructor(private readonly rule: ClearingRule) {}

  /** Puts placeholders into `blocks`, and returns what the reply says of that. */
  apply(blocks: Block[], asked: Clearing) {
    const results = blocks.filter(({ isResult }) => isResult);
    if (results[0]?.id !== this.oldestResult) this.count = 0;
    this.oldestResult = results[0]?.id;

    const due = results.slice(0, -asked.keepToolUses);
    const before = sum(due.slice(0, this.count), gainOf);
    const size = sum(blocks, ({ tokens }) => tokens) - (this.rule === "batches" ? before : 0);
    const gain = sum(due, gainOf) - (this.rule === "always" ? 0 : before);
    if (size > asked.triggerTokens && gain >= asked.clearAtLeastTokens) this.count = due.length;
    else if (this.rule === "always") this.count = 0;

    const cleared = due.slice(0, this.count);
    const tokens = sum(cleared, gainOf);
    for (const block of cleared) Object.assign(block, { id: "cleared", tokens: block.tokens - gainOf(block) });
    return cleared.length ? { toolUses: cleared.length, tokens } : undefined;
  }
}
