// When compacting before the limit pays. Old tokens are stock that costs rent on every request, and a compaction is
// the fixed charge for clearing it, so the sums are those of an economic order quantity.
import { type CacheStats, isWarm, outlook } from "./cache-stats.js";
import { type CostInputs, rates } from "./cost-inputs.js";

/** The uncached instruction that a flush or summary appends to the prefix. */
const INSTRUCTION_TOKENS = 350;

/** Whether to start a flush and summary now. With a candidate ready, whether to replace it by a fresher one. */
export function shouldPrepare(cacheStats: CacheStats, inputs: CostInputs): boolean {
  const { promptTokens, floorTokens, candidateTokens = promptTokens } = inputs;
  // Nothing is applied before the turn ends, and by then a cut made now would be stale.
  if (inputs.inToolLoop || !isWarm(cacheStats, inputs.now)) return false;
  const gained = Math.min(candidateTokens, promptTokens) - floorTokens;
  if (gained <= 0) return false;
  const upkeep = upkeepCost(cacheStats, inputs);
  const { read, write } = rates(inputs, cacheStats.ttl);
  const { requests, coldChance } = outlook(cacheStats);

  // For the next turn, with the cache still warm.
  const excess = promptTokens - floorTokens;
  const rent = read * requests * warmTurnsAhead(cacheStats, excess);
  if (gained * rent > upkeep && excess * rent > upkeep + rewriteCost(cacheStats, inputs, floorTokens)) return true;

  // For whenever the cache is next cold.
  const coldRent = coldChance * (write - read + read * requests * warmTurnsAhead(cacheStats, gained));
  return gained * coldRent * turnsGained(cacheStats, gained) > upkeep;
}

/** Whether to apply the candidate that is ready. Ask between turns, just before a new turn's first request. */
export function shouldApply(cacheStats: CacheStats, inputs: CostInputs): boolean {
  const { promptTokens, candidateTokens = promptTokens } = inputs;
  const excess = promptTokens - candidateTokens;
  if (excess <= 0) return false;
  if (!isWarm(cacheStats, inputs.now)) return true;
  const rent = rates(inputs, cacheStats.ttl).read * outlook(cacheStats).requests * warmTurnsAhead(cacheStats, excess);
  return excess * rent > rewriteCost(cacheStats, inputs, candidateTokens);
}

/** For how many turns shedding `tokens` now counts as a saving: half of the time that they took to gather. */
function turnsGained(cacheStats: CacheStats, tokens: number): number {
  // The next chance to compact comes only after a whole turn, however much that adds.
  const { growth, burst } = outlook(cacheStats);
  return (tokens + burst) / growth / 2;
}

/** The same, cut short by the chance of a cold cache, when they could be shed without a rewrite. */
function warmTurnsAhead(cacheStats: CacheStats, tokens: number): number {
  return 1 / (1 / turnsGained(cacheStats, tokens) + outlook(cacheStats).coldChance);
}

function rewriteCost(cacheStats: CacheStats, inputs: CostInputs, tokens: number): number {
  // A rewrite in the middle of a busy spell is made for 5 minutes, and extended later.
  const { read, write } = rates(inputs, cacheStats.extends ? "5m" : cacheStats.ttl);
  const unwritten = Math.max(0, inputs.promptTokens - (cacheStats.last?.tokens ?? 0));
  return Math.max(0, tokens - unwritten) * (write - read);
}

/** Reading the excess is left out: each token is read for a summary once, whenever that is made. */
function upkeepCost(cacheStats: CacheStats, inputs: CostInputs): number {
  const { prices, floorTokens, flushes } = inputs;
  const prompt = floorTokens * rates(inputs, cacheStats.ttl).read + INSTRUCTION_TOKENS * prices.input;
  const call = (output: number): number => prompt + output * prices.output;
  return call(cacheStats.output.summary) + (flushes ? call(cacheStats.output.flush) : 0);
}
