import { type CacheTtl, isLongTtl, shortTtl } from "../request.js";
import { type CacheStats, type CostInputs, canExtend, forecast, isWarm, LIFETIME_MS, rates } from "./cache-stats.js";
import { outlasts } from "./pauses.js";
import { isRenewable, renewalGain } from "./renewal.js";

/**
 * The cost of an expired cache, in rewrites of the prefix; both figures come from simulation. It is higher after a cold
 * start, since long pauses come in runs, and a warm prefix often has an older 1-hour entry to fall back on.
 */
const LAPSE_WEIGHT = { cold: 1.5, warm: 0.5 };

/** The lifetime for all markers of the request that is about to be sent. */
export function chooseTtl(stats: CacheStats, inputs: CostInputs): CacheTtl {
  const [short, long] = [shortTtl(inputs.ttls), inputs.ttls?.[1]];
  if (!long) return short;
  const { prices, now, clearing } = inputs;
  const { clearable, rewritten } = clearing?.headroom === 0 ? clearing : { clearable: 0, rewritten: 0 };
  const promptTokens = inputs.promptTokens - clearable;
  const premium = prices.cacheWrite1h - prices.cacheWrite5m;
  const warm = isWarm(stats, now);
  const saved =
    Math.min(promptTokens, inputs.candidateTokens ?? promptTokens) * savedByLongTtl(stats, inputs, short, long);

  if (!canExtend(stats, inputs)) {
    // The lifetime is settled when the prefix is written, so compare the two over a whole turn.
    if (warm) return isLongTtl(stats.ttl) ? long : short;
    const written = forecast(stats).growth + promptTokens * outlasts(stats.pauses, LIFETIME_MS[long]);
    return saved > written * premium ? long : short;
  }
  // Only what this request adds is billed at its lifetime, yet the entry that it leaves holds the whole prefix.
  const written = Math.max(rewritten, promptTokens - (warm ? (stats.entry?.tokens ?? 0) : 0));
  const weight = LAPSE_WEIGHT[warm ? "warm" : "cold"];
  return endsTurnChance(stats, inputs) * saved * weight > written * premium ? long : short;
}

/** What the longer lifetime is expected to save over one pause, for each token of the prefix. */
function savedByLongTtl(stats: CacheStats, inputs: CostInputs, short: CacheTtl, long: CacheTtl): number {
  const { pauses } = stats;
  const { read, write } = rates(inputs, short);
  const bridged = outlasts(pauses, LIFETIME_MS[short]) - outlasts(pauses, LIFETIME_MS[long]);
  // A prefix that is written again for the short lifetime may be lost again in the very next pause.
  const rewrite =
    (canExtend(stats, inputs) ? Math.min(rates(inputs, long).write, write / (1 - bridged)) : write) - read;
  // Until a renewal has been tried, its saving counts only as far as the chat has a history of its own.
  const trust = stats.renews === undefined ? 1 - stats.recent.novelty : Number(stats.renews);
  const byRenewing = (ttl: CacheTtl): number =>
    isRenewable(inputs, ttl)
      ? trust * renewalGain(pauses, ttl, LIFETIME_MS[ttl], { renewal: read, rewrite, spent: 0 })
      : 0;
  return bridged * rewrite + byRenewing(long) - byRenewing(short);
}

/** The chance that a pause follows this request, and not another step. */
function endsTurnChance({ recent }: CacheStats, { inToolLoop }: CostInputs): number {
  if (!inToolLoop) return Math.max(0, 1 - recent.toolTurns / recent.turns);
  return recent.toolTurns < recent.steps ? recent.toolTurns / recent.steps : 1;
}
