import { pricesFor } from "../../src/model/prices.js";
import type { CacheRule } from "./cache.js";
import { type Setup, simulate } from "./simulate.js";
import type { Turn } from "./workloads.js";

export const PRICED_MODELS = [
  "claude-sonnet-5-6",
  "claude-opus-5-6",
  "claude-fable-5-2",
  "claude-haiku-5-5",
  "claude-sonnet-4-6",
  "claude-haiku-4-5",
];

/** The economy at default settings. */
export function setupFor(model: string, rule: CacheRule): Setup {
  const offer = { id: model, provider: { name: "anthropic", baseUrl: undefined } } as const;
  const prices: Setup["prices"] = (promptTokens) => pricesFor(offer, promptTokens);
  return { prices, rule, compacts: true, heartbeatMs: 30 * 60_000 };
}

/** What one conversation costs under each strategy, in dollars. The fixed ones compact at the limit only. */
export function compare(turns: Turn[], setup: Setup) {
  const bill = (changes: Partial<Setup>): number => simulate(turns, { ...setup, ...changes }).dollars;
  return {
    fixed5m: bill({ ttl: "5m", compacts: false, heartbeatMs: 0 }),
    fixed1h: bill({ ttl: "1h", compacts: false, heartbeatMs: 0 }),
    unrenewed: bill({ sleeps: true }),
    economy: bill({}),
  };
}

export type Comparison = ReturnType<typeof compare>;

export const meanOf = (runs: Comparison[], strategy: keyof Comparison): number =>
  runs.reduce((sum, run) => sum + run[strategy], 0) / runs.length;

/** The economy's bill over that of the better fixed lifetime, for these conversations together. */
export const againstFixed = (runs: Comparison[]): number =>
  meanOf(runs, "economy") / Math.min(meanOf(runs, "fixed5m"), meanOf(runs, "fixed1h"));
