import type { CacheTtl } from "../request.js";
import { type CacheStats, type CostInputs, cacheExpiresAt, isWarm, LIFETIME_MS, rates } from "./cache-stats.js";
import { LONGEST_KNOWN_PAUSE_MS, outlasts, type Pauses } from "./pauses.js";

/** The share of its lifetime after which an entry is renewed. The rest allows for a late wake. */
const RENEW_AFTER = 0.92;

const intervalMs = (ttl: CacheTtl): number => Math.round(LIFETIME_MS[ttl] * RENEW_AFTER);

/** Renewals are made only if heartbeats are on, and at least as frequent as the cache expires. */
export const isRenewable = ({ ttls, heartbeatMs }: CostInputs, ttl: CacheTtl): boolean =>
  ttls !== undefined && heartbeatMs > 0 && heartbeatMs <= LIFETIME_MS[ttl];

type RenewalCosts = {
  renewal: number;
  /** What an expired cache costs the next request. */
  rewrite: number;
  /** What this pause's renewals have cost so far. */
  spent: number;
};

/**
 * The expected saving of the best series of renewals that starts `quietMs` into a pause, weighted by the chance that
 * the pause lasts that long. 0 if no series pays.
 */
export function renewalGain(pauses: Pauses, ttl: CacheTtl, quietMs: number, costs: RenewalCosts): number {
  const interval = intervalMs(ttl);
  const lastsMs = LIFETIME_MS[ttl];
  let { spent } = costs;
  let gain = 0;
  let best = 0;
  for (let at = quietMs; at < LONGEST_KNOWN_PAUSE_MS; at += interval) {
    spent += costs.renewal;
    if (spent > costs.rewrite / 2) break;
    const bridged = outlasts(pauses, at + lastsMs - interval) - outlasts(pauses, at + lastsMs);
    gain += bridged * costs.rewrite - outlasts(pauses, at) * costs.renewal;
    best = Math.max(best, gain);
  }
  return best;
}

/** When to call `shouldRenew`, if at all. Recompute it after each turn, background call and renewal. */
export function renewalAt(stats: CacheStats, inputs: CostInputs): number | undefined {
  const { entry, last, ttl, renewed } = stats;
  if (!entry?.tokens || !last || !isRenewable(inputs, ttl) || !isWarm(stats, inputs.now)) return undefined;
  // An automatic cache may last far longer than is promised. At markers, such a hit only shows an older entry.
  if (inputs.cache === "automatic" && stats.outlived) return undefined;
  const { read, write } = rates(inputs, ttl);
  const at = entry.touchedAt + intervalMs(ttl);
  const gain = renewalGain(stats.pauses, ttl, at - last.at, {
    renewal: entry.tokens * read,
    // A candidate is applied once the cache is cold, so only what it keeps would be written again.
    rewrite: Math.min(entry.tokens, inputs.candidateTokens ?? entry.tokens) * write - entry.tokens * read,
    spent: renewed.read * read + renewed.written * write,
  });
  return gain > 0 ? at : undefined;
}

/** The time that a renewal needs to reach the provider. Any later, it would pay for a whole rewrite. */
const TRANSIT_MS = 10_000;

/** Whether to send the newest request again now, with `max_tokens: 0`. False when woken early or too late. */
export function shouldRenew(stats: CacheStats, inputs: CostInputs): boolean {
  const at = renewalAt(stats, inputs);
  return at !== undefined && inputs.now >= at && inputs.now + TRANSIT_MS < cacheExpiresAt(stats);
}
