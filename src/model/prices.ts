import type { PriceSettings } from "../config/models.js";
import type { Prices, Usage } from "../context/request.js";
import { listPrices, type PricedModel } from "./catalogue.js";

const WEB_SEARCH_DOLLARS = 10 / 1000;

/**
 * For unlisted models. They exceed every flagship's prices except the "pro" tiers', so the budget errs on the safe
 * side.
 */
const FALLBACK_PRICES = { input: 10, output: 50, cacheRead: 1 };

/** What a call cost. */
export function dollars(prices: Prices, usage: Usage): number {
  const perMillion =
    usage.input * prices.input +
    usage.cacheRead * prices.cacheRead +
    usage.cacheWrite5m * prices.cacheWrite5m +
    usage.cacheWrite1h * prices.cacheWrite1h +
    usage.output * prices.output;
  return perMillion / 1e6 + (usage.webSearches ?? 0) * WEB_SEARCH_DOLLARS;
}

const withDefaults = ({ input, output, cacheRead, cacheWrite5m, cacheWrite1h }: PriceSettings): Prices => ({
  input,
  output,
  cacheRead: cacheRead ?? input,
  cacheWrite5m: cacheWrite5m ?? input * 1.25,
  cacheWrite1h: cacheWrite1h ?? input * 2,
});

/** The settings' prices, else the list prices for a prompt of this size, else cautious ones. */
export function pricesFor(offer: PricedModel, promptTokens: number, set?: PriceSettings): Prices {
  if (set?.cacheRead !== undefined) return withDefaults(set);
  const list = listPrices(offer, promptTokens);
  if (set) return withDefaults({ ...set, cacheRead: Math.min(set.input, list?.cacheRead ?? set.input) });
  return list ? withDefaults(list) : { ...withDefaults(FALLBACK_PRICES), assumed: true };
}

/** What an owner is told of a model whose prices are `assumed`. */
export const assumedPriceNotice = (ref: string): string =>
  `No price list has ${ref}. Unless its provider reports the cost, it is booked at a cautious $${FALLBACK_PRICES.input} for a ` +
  `million input tokens and $${FALLBACK_PRICES.output} for output. Set its real price under models.prices.`;
