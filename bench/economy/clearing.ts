// Anthropic's clearing of old tool results, as besom asks for it in a window of 200,000 tokens.

const TRIGGER_TOKENS = 60_000;
const AT_LEAST_TOKENS = 12_500;
const KEPT_RESULTS = 3;
const PLACEHOLDER_TOKENS = 20;

/**
 * The documentation leaves open what the server measures once it has cleared. "batches" takes it to be the prompt as
 * last cleared, so that it clears now and then. "always" takes it to be the whole request, so that it clears at each step.
 */
export const CLEARING_RULES = ["batches", "always"] as const;
export type ClearingRule = (typeof CLEARING_RULES)[number];

export class SimulatedClearing {
  /** The tokens taken from each block that is cleared. */
  private readonly taken = new Map<number, number>();
  tokens = 0;

  constructor(private readonly rule: ClearingRule | undefined) {}

  /** Clears what is due, and returns the first block that this changes. `results` are the tool results' blocks. */
  advance(ends: number[], results: () => number[]): number | undefined {
    const counted = this.rule === "always" ? this.tokens : 0;
    if (!this.rule || (ends.at(-1) ?? 0) - this.tokens + counted <= TRIGGER_TOKENS) return undefined;
    const due = results()
      .slice(0, -KEPT_RESULTS)
      .filter((block) => !this.taken.has(block));
    const gainOf = (block: number) => Math.max(0, (ends[block] ?? 0) - (ends[block - 1] ?? 0) - PLACEHOLDER_TOKENS);
    const gain = due.reduce((sum, block) => sum + gainOf(block), 0);
    if (gain + counted < AT_LEAST_TOKENS) return undefined;
    for (const block of due) this.taken.set(block, gainOf(block));
    this.tokens += gain;
    return due[0];
  }

  /** Where each block ends in the prompt that the model reads. */
  shorten(ends: number[]): number[] {
    if (this.tokens === 0) return ends;
    let taken = 0;
    return ends.map((end, block) => {
      taken += this.taken.get(block) ?? 0;
      return end - taken;
    });
  }
}
