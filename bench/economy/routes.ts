// The ways to a model: besom's real profile for each, and each reading of the provider's documentation.
import { pino } from "pino";
import { HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { type CacheTtl, isLongTtl, type Prices } from "../../src/context/request.js";
import { pricesFor } from "../../src/model/prices.js";
import { createModels } from "../../src/model/registry/models.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { profileFor } from "../../src/requests/profile.js";
import { CLEARING_RULES } from "./clearing.js";
import { AS_MARKED, type ServerRules } from "./server.js";
import type { Setup } from "./simulate.js";

/** The fields of a request's body that decide where its cache is, and for how long. */
type Sent = { provider?: { order?: string[] }; prompt_cache_options?: { ttl?: string } };

export type Route = {
  name: string;
  ref: string;
  env: Record<string, string>;
  /** `sent` is the body that besom sends when it wants the longest lifetime. */
  server(sent: Sent): ServerRules;
  /** The price of a write for the long lifetime, as a multiple of the input price, if it is not Anthropic's. */
  longWrite?: number;
  /** Why no policy can match the proxy's bill here. */
  handicap?: string;
};

const CLAUDE = "anthropic/claude-sonnet-5-6";
const OPENAI = { OPENAI_API_KEY: "key" };

export const PROXY: Route = {
  name: "Proxy",
  ref: CLAUDE,
  env: { ANTHROPIC_API_KEY: "key", ANTHROPIC_BASE_URL: "https://proxy.example" },
  server: () => AS_MARKED,
};

/** Nothing says that the long lifetime extends a short-lived prefix, so it is billed as a rewrite. */
const openAi = (name: string, lastsMs: (hasLong: boolean) => number): Route => ({
  name,
  ref: "openai/gpt-5.6-terra",
  env: OPENAI,
  longWrite: 2.5,
  server: ({ prompt_cache_options }) => ({
    entries: "end",
    lifetimeMs: (ttl) => lastsMs(isLongTtl(ttl) && prompt_cache_options?.ttl === "12h"),
    rule: "rewrites",
  }),
});

const freeWrites = (lastsMs: number) => (): ServerRules => ({
  entries: "end",
  lifetimeMs: () => lastsMs,
  rule: "extends",
  writesAreFree: true,
});

export const ROUTES: Route[] = [
  ...CLEARING_RULES.map((clearing) => ({
    name: `Anthropic, ${clearing}`,
    ref: CLAUDE,
    env: { ANTHROPIC_API_KEY: "key" },
    server: () => ({ ...AS_MARKED, clearing }),
  })),
  {
    name: "OpenRouter",
    ref: "openrouter/anthropic/claude-sonnet-5.6",
    env: { OPENROUTER_API_KEY: "key" },
    // Anthropic, Bedrock and Vertex sell Claude at one price, and an order turns the balancing between them off.
    server: ({ provider }) => ({ ...AS_MARKED, upstreams: provider?.order?.length ? 1 : 3 }),
  },
  // From GPT-5.6 on, the lifetime that is asked for is the least, and a day the most.
  openAi("OpenAI, as asked", (hasLong) => (hasLong ? 12 * HOUR_MS : 30 * MINUTE_MS)),
  openAi("OpenAI, 24 h", () => 24 * HOUR_MS),
  // Before GPT-5.6 there is no choice: an entry usually lasts about 30 minutes, and a day at most.
  { name: "GPT-5.5, 24 h", ref: "openai/gpt-5.5", env: OPENAI, server: freeWrites(24 * HOUR_MS) },
  {
    name: "GPT-5.5, 30 min",
    ref: "openai/gpt-5.5",
    env: OPENAI,
    server: freeWrites(30 * MINUTE_MS),
    handicap: "The provider offers no longer lifetime, so a pause takes twice as many renewals.",
  },
];

/** besom at default settings on this route, at the prices of the Claude model `pricedAs`. Nothing reaches the network. */
export async function setupFor({ ref, env, server, longWrite }: Route, pricedAs: string): Promise<Setup> {
  let sent: Sent = {};
  const fetch: typeof globalThis.fetch = async (_address, init) => {
    if (typeof init?.body === "string") sent = JSON.parse(init.body);
    return new Response("{}", { status: 404 });
  };
  const settings = settingsSchema.parse({});
  const models = createModels({ settings, env, log: pino({ enabled: false }), fetch });
  const profile = await profileFor({ settings, models }, ref);
  const { model } = profile;
  const ttl: CacheTtl = model.traits.cacheTtls?.at(-1) ?? "5m";
  const messages = [{ role: "user" as const, content: [{ type: "text" as const, text: "Hello" }] }];
  const request = { system: "", tools: [], messages, maxTokens: 16, promptTokens: 5, mediaFolder: "" };
  await model
    .complete({ ...request, cache: { ttl, marks: [] } }, { signal: new AbortController().signal })
    .catch(() => {});

  function prices(promptTokens: number): Prices {
    const listed = pricesFor({ id: pricedAs, provider: { name: "anthropic", baseUrl: undefined } }, promptTokens);
    return longWrite ? { ...listed, cacheWrite1h: listed.input * longWrite } : listed;
  }
  return { profile: { ...profile, model: { ...model, prices } }, server: server(sent), compacts: true };
}
