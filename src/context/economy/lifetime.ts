import type { CacheTtl } from "../request.js";
import { type CacheStats, type CostInputs, forecast, isWarm, LIFETIME_MS, rates } from "./cache-stats.js";
import { outlasts } from "./pauses.js";
import { isRenewable, renewalGain } from "./renewal.js";

/**
 * The cost of an expired cache, in rewrites of the prefix; both figures come from simulation. It is higher after a cold
 * start, since long pauses come in runs, and a warm prefix often has an older 1-hour entry to fall back on.
 */
const LAPSE_WEIGHT = { cold: 1.5, warm: 0.5 };

/** The lifetime for all markers of the request that is about to be sent. */
export function chooseTtl(stats: CacheStats, inputs: CostInputs): CacheTtl {
  if (inputs.cache !== "marked") return "5m";
  const { promptTokens, prices, now } = inputs;
  const premium = prices.cacheWrite1h - prices.cacheWrite5m;
  const warm = isWarm(stats, now);
  const saved = Math.min(promptTokens, inputs.candidateTokens ?? promptTokens) * savedByLongTtl(stats, inputs);

  if (!stats.extends) {
    // The lifetime is settled when the prefix is written, so compare the two over a whole turn.
    if (warm) return stats.ttl;
    const written = forecast(stats).growth + promptTokens * outlasts(stats.pauses, LIFETIME_MS["1h"]);
    return saved > written * premium ? "1h" : "5m";
  }
  // Only what this request adds is billed at its lifetime, yet the entry that it leaves holds the whole prefix.
  const written = Math.max(0, promptTokens - (warm ? (stats.entry?.tokens ?? 0) : 0));
  const weight = LAPSE_WEIGHT[warm ? "warm" : "cold"];
  return endsTurnChance(stats, inputs) * saved * weight > written * premium ? "1h" : "5m";
}

/** What the longer lifetime is expected to save over one pause, for each token of the prefix. */
function savedByLongTtl(stats: CacheStats, inputs: CostInputs): number {
  const { pauses } = stats;
  const short = rates(inputs, "5m");
  const long = rates(inputs, "1h");
  const bridged = outlasts(pauses, LIFETIME_MS["5m"]) - outlasts(pauses, LIFETIME_MS["1h"]);
  // A prefix that is written again for 5 minutes may be lost again in the very next pause.
  const rewrite = (stats.extends ? Math.min(long.write, short.write / (1 - bridged)) : short.write) - short.read;
  // Until a renewal has been tried, its saving counts only as far as the chat has a history of its own.
  const trust = stats.renews === undefined ? 1 - stats.recent.novelty : Number(stats.renews);
  const byRenewing = (ttl: CacheTtl): number =>
    isRenewable(inputs, ttl)
      ? trust * renewalGain(pauses, ttl, LIFETIME_MS[ttl], { renewal: short.read, rewrite, spent: 0 })
      : 0;
  return bridged * rewrite + byRenewing("1h") - byRenewing("5m");
}

/** The chance that a pause follows this request, and not another step. */
function endsTurnChance({ recent }: CacheStats, { inToolLoop }: CostInputs): number {
  if (!inToolLoop) return Math.max(0, 1 - recent.toolTurns / recent.turns);
  return recent.toolTurns < recent.steps ? recent.toolTurns / recent.steps : 1;
}
