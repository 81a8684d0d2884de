// Decides whether compacting before the limit saves money. Old tokens cost a little on every request (the holding
// cost), and a compaction costs a fixed amount once. The formulas are those of an economic order quantity.
import { type CacheStats, type CostInputs, forecast, isWarm, rates } from "./cache-stats.js";

/** The uncached instruction that a flush or summary appends to the prefix. */
const INSTRUCTION_TOKENS = 350;

/** Whether to start a flush and summary now. With a candidate ready, whether to replace it by a fresher one. */
export function shouldPrepare(stats: CacheStats, inputs: CostInputs): boolean {
  const { promptTokens, floorTokens, candidateTokens = promptTokens } = inputs;
  // Nothing is applied before the turn ends, and by then a cut made now would be stale.
  if (inputs.inToolLoop || !isWarm(stats, inputs.now)) return false;
  const gained = Math.min(candidateTokens, promptTokens) - floorTokens;
  if (gained <= 0) return false;
  const overhead = compactionCost(stats, inputs);
  const { read, write } = rates(inputs, stats.ttl);
  const { requests, coldChance } = forecast(stats);

  // Does it pay if it is applied at the next turn, while the cache is warm?
  const excess = promptTokens - floorTokens;
  const holdingCost = read * requests * warmTurnsAhead(stats, excess);
  if (gained * holdingCost > overhead && excess * holdingCost > overhead + rewriteCost(stats, inputs, floorTokens))
    return true;

  // Does it pay if it is applied when the cache is next cold?
  const coldHoldingCost = coldChance * (write - read + read * requests * warmTurnsAhead(stats, gained));
  return gained * coldHoldingCost * turnsGained(stats, gained) > overhead;
}

/** Whether to apply the candidate that is ready. Ask between turns, just before a new turn's first request. */
export function shouldApply(stats: CacheStats, inputs: CostInputs): boolean {
  const { promptTokens, candidateTokens = promptTokens } = inputs;
  const excess = promptTokens - candidateTokens;
  if (excess <= 0) return false;
  if (!isWarm(stats, inputs.now)) return true;
  const holdingCost = rates(inputs, stats.ttl).read * forecast(stats).requests * warmTurnsAhead(stats, excess);
  return excess * holdingCost > rewriteCost(stats, inputs, candidateTokens);
}

/** For how many turns dropping `tokens` now saves money: half as many as it took to accumulate them. */
function turnsGained(stats: CacheStats, tokens: number): number {
  // The next chance to compact comes only after a whole turn, however much that adds.
  const { growth, burst } = forecast(stats);
  return (tokens + burst) / growth / 2;
}

/** `turnsGained`, reduced by the chance that the cache goes cold, when the tokens could be dropped for free. */
function warmTurnsAhead(stats: CacheStats, tokens: number): number {
  return 1 / (1 / turnsGained(stats, tokens) + forecast(stats).coldChance);
}

function rewriteCost(stats: CacheStats, inputs: CostInputs, tokens: number): number {
  // A rewrite in the middle of a busy spell is made for 5 minutes, and extended later.
  const { read, write } = rates(inputs, stats.extends ? "5m" : stats.ttl);
  const unwritten = Math.max(0, inputs.promptTokens - (stats.last?.tokens ?? 0));
  return Math.max(0, tokens - unwritten) * (write - read);
}

/** The cost of a flush and a summary. Reading the old tokens is not counted, since some summary must read them once. */
function compactionCost(stats: CacheStats, inputs: CostInputs): number {
  const { prices, floorTokens, flushes } = inputs;
  const prompt = floorTokens * rates(inputs, stats.ttl).read + INSTRUCTION_TOKENS * prices.input;
  const call = (output: number): number => prompt + output * prices.output;
  return call(stats.output.summary) + (flushes ? call(stats.output.flush) : 0);
}
