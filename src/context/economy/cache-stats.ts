import { z } from "zod";
import { HOUR_MS, MINUTE_MS } from "../../../common/dates.js";
import type { ClearingOutlook } from "../clearing.js";
import {
  CACHE_TTLS,
  type CacheTtl,
  isLongTtl,
  type ModelTraits,
  type Prices,
  promptSize,
  type Usage,
} from "../request.js";
import { decayed, USUAL_PAUSES, withPause } from "./pauses.js";

export const LIFETIME_MS: Record<CacheTtl, number> = {
  "5m": 5 * MINUTE_MS,
  "30m": 30 * MINUTE_MS,
  "1h": HOUR_MS,
  "12h": 12 * HOUR_MS,
};

const number = z.number();

/** What a chat's requests have shown about its pauses and its cache. It outlasts `/new`. */
export const cacheStatsSchema = z.object({
  pauses: z.array(number).readonly(),
  /** Counts in which older turns weigh less. A step after a long wait, as for an approval, counts as a new turn. */
  recent: z.object({
    turns: number,
    coldTurns: number,
    toolTurns: number,
    steps: number,
    /** The tokens that the turns added, and the sum of each turn's square. */
    growth: number,
    growthSquared: number,
    /** From 1 to 0: how much weight the guesses about chats in general still have. */
    novelty: number,
  }),
  /** The newest request. `tokens` is 0 once its prefix has been edited; `turnGrowth` is what its turn has added. */
  last: z.object({ at: number, tokens: number, opensTurn: z.boolean(), turnGrowth: number }).optional(),
  /** The cache lifetime of the newest request, which renewals and upkeep must use too. */
  ttl: z.enum(CACHE_TTLS),
  /** The cached prefix, unless an edit has changed it. `extended`: part of it was written for the short lifetime. */
  entry: z.object({ touchedAt: number, tokens: number, extended: z.boolean() }).optional(),
  /** False once the provider has lost a prefix whose lifetime was raised by a later marker. */
  extends: z.boolean(),
  /** True once a renewal has worked; false if a longer-lived entry lapsed first. A route may refuse them, a host may sleep. */
  renews: z.boolean().optional(),
  /** Whether the prefix was still cached the last time that its lifetime had run out. */
  outlived: z.boolean().optional(),
  /** What the renewals since the newest request were billed for. */
  renewed: z.object({ read: number, written: number }),
  /** The tokens that the model writes in one call of each kind. */
  output: z.object({ flush: number, summary: number }),
});
export type CacheStats = z.infer<typeof cacheStatsSchema>;

/** `at` is when the call started, and `cleared` is what the server left out of its prompt. */
type Call = { at: number; usage: Usage; cleared?: { tokens: number } };

/** Only successful calls on the chat's own model and prefix are reported. */
export type CacheEvent =
  | (Call & { kind: "request"; opensTurn: boolean; ttl: CacheTtl })
  | (Call & { kind: "renewal" })
  | (Call & { kind: "upkeep"; purpose: "flush" | "summary" })
  /** The prefix changed: a compaction, a pruning round, `/new`, another model. */
  | { kind: "edit" }
  /** The end of the history was taken back. What stays, of about `tokens`, is unchanged. */
  | { kind: "shortened"; tokens: number };

export const NEW_CACHE_STATS: CacheStats = {
  pauses: USUAL_PAUSES,
  recent: { turns: 2, coldTurns: 0.4, toolTurns: 0.5, steps: 1, growth: 1500, growthSquared: 2e6, novelty: 1 },
  ttl: "5m",
  extends: true,
  renewed: { read: 0, written: 0 },
  output: { flush: 150, summary: 1500 },
};

/** 0 if nothing is cached. */
export const cacheExpiresAt = ({ entry, ttl }: CacheStats): number => (entry ? entry.touchedAt + LIFETIME_MS[ttl] : 0);

export const isWarm = (stats: CacheStats, now: number): boolean => now < cacheExpiresAt(stats);

export function observe(stats: CacheStats, event: CacheEvent): CacheStats {
  switch (event.kind) {
    case "request":
      return {
        ...touched(stats, event, event.ttl),
        ...withRequestCounted(stats, event),
        ...withLapseCounted(stats, event),
        renewed: NEW_CACHE_STATS.renewed,
      };
    case "renewal": {
      const { cacheRead } = event.usage;
      const { read, written } = stats.renewed;
      const renewed = { read: read + cacheRead, written: written + promptSize(event.usage) - cacheRead };
      return { ...touchedInBackground(stats, event), renews: stats.renews || cacheRead > 0, renewed };
    }
    case "upkeep": {
      const tokens = Math.round((stats.output[event.purpose] + event.usage.output) / 2);
      return { ...touchedInBackground(stats, event), output: { ...stats.output, [event.purpose]: tokens } };
    }
    case "shortened": {
      const { entry, last } = stats;
      return {
        ...stats,
        entry: entry && { ...entry, tokens: Math.min(entry.tokens, event.tokens) },
        last: last && { ...last, tokens: 0 },
      };
    }
    case "edit": {
      const { entry: _invalid, last, ...rest } = stats;
      return last ? { ...rest, last: { ...last, tokens: 0 } } : rest;
    }
  }
}

/** Background calls may be reported after a newer request or after an edit. They then leave the entry as it is. */
function touchedInBackground(stats: CacheStats, call: Call): CacheStats {
  return stats.entry && call.at >= stats.entry.touchedAt ? touched(stats, call, stats.ttl) : stats;
}

const isHit = (entry: { tokens: number }, usage: Usage): boolean => usage.cacheRead >= entry.tokens / 2;

function touched(stats: CacheStats, { at, usage, cleared }: Call, ttl: CacheTtl): CacheStats {
  const live = isWarm(stats, at) ? stats.entry : undefined;
  const hit = live !== undefined && isHit(live, usage);
  const extended = live !== undefined && isLongTtl(ttl) && (!isLongTtl(stats.ttl) || live.extended);
  // OpenAI caches all of a prompt, but before GPT-5.6 it reports what it wrote as plain input.
  const tokens = promptSize(usage) - (ttl === "30m" ? 0 : usage.input);
  return {
    ...stats,
    ttl,
    entry: { touchedAt: at, tokens, extended: extended && hit },
    // A clearing explains a miss by itself.
    extends: stats.extends && (hit || !extended || cleared !== undefined),
  };
}

function withLapseCounted(stats: CacheStats, { at, usage }: Call): Partial<CacheStats> {
  if (!stats.entry || stats.ttl === "5m" || isWarm(stats, at)) return {};
  return { renews: stats.renews ?? false, outlived: isHit(stats.entry, usage) };
}

function withRequestCounted(stats: CacheStats, request: Call & { opensTurn: boolean }): Partial<CacheStats> {
  const { last, pauses, recent, entry } = stats;
  const opening = {
    at: request.at,
    tokens: promptSize(request.usage) + (request.cleared?.tokens ?? 0),
    opensTurn: true,
    turnGrowth: 0,
  };
  if (!last) return { last: opening };
  const pauseMs = request.at - last.at;
  const grown = last.tokens ? Math.max(0, opening.tokens - last.tokens) : 0;
  const turnGrowth = last.turnGrowth + grown;
  if (!request.opensTurn && pauseMs < LIFETIME_MS["5m"]) {
    const toolTurns = recent.toolTurns + Number(last.opensTurn);
    return {
      recent: { ...recent, toolTurns, steps: recent.steps + 1, growth: recent.growth + grown },
      last: { ...opening, opensTurn: false, turnGrowth },
    };
  }
  const cold = entry ? !isWarm(stats, request.at) : pauseMs >= LIFETIME_MS[stats.ttl];
  return {
    pauses: withPause(pauses, pauseMs),
    recent: {
      turns: decayed(recent.turns, 1),
      coldTurns: decayed(recent.coldTurns, Number(cold)),
      toolTurns: decayed(recent.toolTurns, 0),
      steps: decayed(recent.steps, 0),
      growth: Math.round(decayed(recent.growth, grown)),
      growthSquared: Math.round(decayed(recent.growthSquared, turnGrowth ** 2)),
      novelty: decayed(recent.novelty, 0),
    },
    last: opening,
  };
}

/** A prior that steadies a new chat's forecast, so that one large file or one long pause does not decide it. */
const PRIOR = { requests: 100, growthPerRequest: 500, warmTurns: 10 };

/** The forecast for the next turn. `burst` is the mean growth of a turn, weighted by that growth. */
export function forecast({ recent }: CacheStats) {
  const { turns, steps, growth, growthSquared, coldTurns, novelty } = recent;
  const requests = 1 + steps / turns;
  const guessed = PRIOR.requests * novelty;
  return {
    requests,
    growth: (requests * (growth + guessed * PRIOR.growthPerRequest)) / (turns + steps + guessed),
    burst: growthSquared / growth,
    coldChance: coldTurns / (turns + PRIOR.warmTurns * novelty),
  };
}

/** The inputs of every cost decision. A candidate is a summary that has been written but not yet applied. */
export type CostInputs = {
  now: number;
  prices: Prices;
  cache: ModelTraits["cache"];
  ttls: ModelTraits["cacheTtls"];
  /** The context now, with what the server has cleared of it. Before a request, that request's prompt. */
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
  /** Set if the server is asked to clear tool results. */
  clearing?: ClearingOutlook;
};

/** Whether a request for the long lifetime extends a warm prefix at no charge. Only Anthropic documents that it does. */
export const canExtend = (stats: CacheStats, { cache }: CostInputs): boolean => cache === "marked" && stats.extends;

/** The price of a prompt's token that was sent before, and of one that is new. */
export function rates({ cache, ttls, prices }: CostInputs, ttl: CacheTtl): { read: number; write: number } {
  if (cache === "none") return { read: prices.input, write: prices.input };
  // A provider that offers no choice of lifetime is taken to charge nothing for writing.
  if (!ttls?.[1]) return { read: prices.cacheRead, write: prices.input };
  return { read: prices.cacheRead, write: isLongTtl(ttl) ? prices.cacheWrite1h : prices.cacheWrite5m };
}
