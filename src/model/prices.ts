// Prices and windows, from the settings and the catalogue that comes with @pydantic/genai-prices. Nothing is fetched.
import { createRequire } from "node:module";
import type * as GenaiPrices from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import type { PriceSettings } from "../config/models.js";
import type { Prices, Usage } from "../context/request.js";
import { claudeName } from "./claude.js";
import type { Provider } from "./route.js";

const WEB_SEARCH_DOLLARS = 10 / 1000;

/** For unlisted models. Above all but the "pro" tiers' prices, so that the budget errs on the safe side. */
const FALLBACK_PRICES = { input: 10, output: 50, cacheRead: 1 };

export function dollars(prices: Prices, usage: Usage): number {
  const perMillion =
    usage.input * prices.input +
    usage.cacheRead * prices.cacheRead +
    usage.cacheWrite5m * prices.cacheWrite5m +
    usage.cacheWrite1h * prices.cacheWrite1h +
    usage.output * prices.output;
  return perMillion / 1e6 + (usage.webSearches ?? 0) * WEB_SEARCH_DOLLARS;
}

/** OpenAI's long lifetime is 12 hours, and costs more than Anthropic's hour. */
const withDefaults = (
  { input, output, cacheRead, cacheWrite5m, cacheWrite1h }: PriceSettings,
  seller: string,
): Prices => ({
  input,
  output,
  cacheRead: cacheRead ?? input,
  cacheWrite5m: cacheWrite5m ?? input * 1.25,
  cacheWrite1h: cacheWrite1h ?? input * (seller === "openai" ? 2.5 : 2),
});

/** The settings' prices, else the list prices for a prompt of this size, else cautious ones. */
export function pricesFor(offer: PricedModel, promptTokens: number, set?: PriceSettings): Prices {
  const { name } = offer.provider;
  if (set?.cacheRead !== undefined) return withDefaults(set, name);
  const list = listPrices(offer, promptTokens);
  if (set) return withDefaults({ ...set, cacheRead: Math.min(set.input, list?.cacheRead ?? set.input) }, name);
  return list ? withDefaults(list, name) : { ...withDefaults(FALLBACK_PRICES, name), assumed: true };
}

export const assumedPriceNotice = (ref: string): string =>
  `No price list has ${ref}. Unless its provider reports the cost, it is booked at a cautious $${FALLBACK_PRICES.input} for a ` +
  `million input tokens and $${FALLBACK_PRICES.output} for output. Set its real price under models.prices.`;

/** A model at a provider. Prices depend on both. */
type PricedModel = { id: string; provider: Pick<Provider, "vendor" | "catalogueId" | "name" | "baseUrl"> };

/** Models that are newer than the catalogue, at Anthropic's list prices of 2027-01-02. */
export const NOT_IN_CATALOGUE = new Map<string, { input: number; output: number; cacheRead: number }>([
  ["claude-sonnet-5-6", { input: 2, output: 10, cacheRead: 0.1 }],
  ["claude-opus-5-6", { input: 4, output: 20, cacheRead: 0.2 }],
  ["claude-fable-5-2", { input: 8, output: 40, cacheRead: 0.2 }],
]);

/** What Bedrock adds for any but its global endpoint, as the catalogue has it for every recent Claude. */
const BEDROCK_REGIONAL = 1.1;

/** Loading it takes about 50 ms and 15 MB, which a local model and the default one never need. */
const library = (): typeof GenaiPrices => createRequire(import.meta.url)("@pydantic/genai-prices");

/** The words of an id that tell one model from another, without vendor, region, date or release stage. */
const wordsOf = (id: string): string[] =>
  id
    .toLowerCase()
    .replace(/^(.*\/)?([a-z-]+\.)*/, "")
    .replace(/-\d{4}-\d\d-\d\d|-\d\d-\d{2,4}\b|[-@](\d{3,8}|latest|preview|exp)\b|-v\d+(:\d+)?$/g, "")
    .split(/[^a-z\d]+/);

/** The id as the model's vendor spells it. Mythos is not listed, and has Fable's prices. */
const vendorModelId = (id: string): string => claudeName(id)?.replace("mythos", "fable") ?? id.replace(/^.*\//, "");

function lookUp(id: string, provider: GenaiPrices.Provider | undefined) {
  const find = (name: string) => library().calcPrice({}, name, { provider });
  const found = find(id);
  if (!found) return undefined;
  // Many entries match by prefix, and would give a later or a dearer variant the price of the plain one.
  const isOpenEnded = find(`${id}-x`)?.model.id === found.model.id;
  const listed = wordsOf(found.model.id);
  return isOpenEnded && wordsOf(id).some((word) => !listed.includes(word)) ? undefined : found;
}

const catalogueProviderAt = (url: string | undefined) =>
  url ? library().findProvider({ providerApiUrl: url }) : undefined;

/** The catalogue's entry at this provider, or else at the model's vendor. */
function entryFor({ id, provider }: PricedModel) {
  const seller =
    catalogueProviderAt(provider.baseUrl) ??
    library().findProvider({ providerId: provider.catalogueId ?? provider.name });
  return (seller && lookUp(id, seller)) ?? lookUp(vendorModelId(id), undefined);
}

/** A search takes a millisecond. Its result lasts only a minute, as some prices go by the date or the hour. */
const recent = new LRUCache<string, GenaiPrices.ModelPrice, PricedModel>({
  max: 64,
  ttl: 60_000,
  memoMethod: (_key, _stale, { context }) => entryFor(context)?.model_price ?? {},
});

function ownPrices({ id, provider }: PricedModel): PriceSettings | undefined {
  const own = NOT_IN_CATALOGUE.get(vendorModelId(id));
  if (!own || provider.vendor !== "bedrock" || id.includes("global.")) return own;
  const regional = (price: number) => price * BEDROCK_REGIONAL;
  return { input: regional(own.input), output: regional(own.output), cacheRead: regional(own.cacheRead) };
}

/** Today's list prices for a prompt of this size. An entry without prices counts as none. */
function listPrices(offer: PricedModel, promptTokens: number): PriceSettings | undefined {
  const own = ownPrices(offer);
  if (own) return own;
  const listed = recent.memo(`${offer.provider.name} ${offer.provider.baseUrl} ${offer.id}`, { context: offer });
  function price(name: string): number | undefined {
    const value = listed[`${name}_mtok`];
    if (typeof value !== "object") return value;
    return value.tiers.findLast(({ start }) => promptTokens > start)?.price ?? value.base;
  }
  const [input, output, cacheWrite] = ["input", "output", "cache_write"].map(price);
  if (!input || !output) return undefined;
  return {
    input,
    output,
    cacheRead: price("cache_read"),
    // For Gemini it lists only what a write costs on top of the input.
    cacheWrite5m: cacheWrite && cacheWrite < input ? input + cacheWrite : cacheWrite,
    cacheWrite1h: price("cache_write_1h"),
  };
}

/** Only for a provider that the catalogue knows by address: any other may run the model with a smaller window. */
export function listedWindow({ id, provider }: PricedModel): number | undefined {
  const seller = provider.baseUrl?.startsWith("https:") ? catalogueProviderAt(provider.baseUrl) : undefined;
  return seller && lookUp(id, seller)?.model.context_window;
}
