import { sum } from "../../common/compute.js";
import { type Setup, simulate } from "./simulate.js";
import type { Turn } from "./workloads.js";

/** One for each ratio of prices: Opus 5.6 has Sonnet 5.6's, and Haiku 4.5 has Sonnet 4.6's. */
export const PRICED_MODELS = ["claude-sonnet-5-6", "claude-fable-5-2", "claude-haiku-5-5", "claude-sonnet-4-6"];

/** The most that the economy may cost: beside the better fixed lifetime, and on another route beside the proxy. */
export const BOUNDS = { fixed: 1.05, proxy: 1.1 };

/** In dollars. */
export const meanBill = (conversations: Turn[][], setup: Setup): number =>
  sum(conversations, (turns) => simulate(turns, setup).dollars) / conversations.length;

/** The mean bills with each of Claude's lifetimes fixed, no renewals, and compaction at the limit only. */
export function fixedBills(conversations: Turn[][], setup: Setup): number[] {
  return (["5m", "1h"] as const).map((ttl) =>
    meanBill(conversations, { ...setup, ttl, compacts: false, sleeps: true }),
  );
}
