// Decides whether compacting before the limit saves money. Old tokens cost a little on every request (the holding
// cost), and a compaction costs a fixed amount once. The formulas are those of an economic order quantity.
import { PROTECTED_STEPS } from "../prune.js";
import { shortTtl } from "../request.js";
import { type CacheStats, type CostInputs, canExtend, forecast, isWarm, rates } from "./cache-stats.js";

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
  const holdingCost = warmHoldingCost(stats, inputs, excess);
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
  return excess * warmHoldingCost(stats, inputs, excess) > rewriteCost(stats, inputs, candidateTokens);
}

/** What each of `excess` old tokens costs while the cache stays warm. */
function warmHoldingCost(stats: CacheStats, inputs: CostInputs, excess: number): number {
  const reads = rates(inputs, stats.ttl).read * forecast(stats).requests;
  return (reads + clearingCost(stats, inputs) / excess) * warmTurnsAhead(stats, excess);
}

/**
 * What the server's clearing may add to the next turn. At worst it clears one more result at each step, and so writes
 * every new token again once for each result that it keeps. A compaction takes the request back below the trigger.
 */
function clearingCost(stats: CacheStats, inputs: CostInputs): number {
  const { clearing, ttls } = inputs;
  if (!clearing) return 0;
  const { requests, growth, burst } = forecast(stats);
  const { read, write } = rates(inputs, shortTtl(ttls));
  const rewrites = PROTECTED_STEPS * growth * (write - read);
  const shareOfTurn = Math.exp(-clearing.headroom / burst);
  return shareOfTurn * Math.max(0, rewrites - requests * clearing.clearable * read);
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
  // A rewrite in the middle of a busy spell is made for the short lifetime, and extended later.
  const { read, write } = rates(inputs, canExtend(stats, inputs) ? shortTtl(inputs.ttls) : stats.ttl);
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
