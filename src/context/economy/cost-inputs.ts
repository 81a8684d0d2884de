import type { CacheTtl, ModelTraits, Prices } from "../request.js";

/** The inputs of every cost decision. A candidate is a summary that has been written but not yet applied. */
export type CostInputs = {
  now: number;
  prices: Prices;
  cache: ModelTraits["cache"];
  /** The context now. Before a request, that request's prompt. */
  promptTokens: number;
  /** The context after a compaction that started now: fixed prompt, summary and kept tail. */
  floorTokens: number;
  /** The context if the candidate that is ready were applied. Unset if there is none. */
  candidateTokens?: number;
  /** Whether a flush goes before each summary. */
  flushes: boolean;
  /** True between a tool's result and the end of its turn. */
  inToolLoop: boolean;
  /** 0 is off. */
  heartbeatMs: number;
};

/** The price of a prompt's token that was sent before, and of one that is new. */
export function rates({ cache, prices }: CostInputs, ttl: CacheTtl): { read: number; write: number } {
  if (cache === "none") return { read: prices.input, write: prices.input };
  if (cache === "automatic") return { read: prices.cacheRead, write: prices.input };
  return { read: prices.cacheRead, write: ttl === "1h" ? prices.cacheWrite1h : prices.cacheWrite5m };
}
