import { readFileSync } from "node:fs";
import { calcPrice } from "@pydantic/genai-prices";
import { expect, test, vi } from "vitest";
import { dollars, NOT_IN_CATALOGUE, pricesFor } from "../../src/model/prices.js";
import { resolveProvider } from "../../src/model/registry/providers.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { silentLog } from "../support/log.js";
import { KEY, modelsAt, running, SONNET } from "./support.js";

const env = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, GEMINI_API_KEY: KEY, OPENROUTER_API_KEY: KEY };
const at = (baseUrl: string) => ({ api: "openai-completions", baseUrl, headers: {}, models: [] });
const providers = { fast: at("https://api.groq.com/openai/v1"), gateway: at("http://127.0.0.1:4000") };

function pricesOf(ref: string, promptTokens = 1000) {
  const [name, ...id] = ref.split("/");
  return pricesFor({ id: id.join("/"), provider: resolveProvider(name, { providers, prices: {} }, env) }, promptTokens);
}

const open = async (settings = {}, log = silentLog) => modelsAt(await running(startAnthropic()), env, settings, log);

test("every kind of token and each search is charged", () => {
  const usage = { input: 1e6, cacheRead: 2e6, cacheWrite5m: 3e6, cacheWrite1h: 4e6, output: 5e6, webSearches: 3 };
  expect(dollars(pricesOf(SONNET), usage)).toBeCloseTo(2 + 0.2 + 7.5 + 16 + 50 + 0.03, 9);
});

test("a long prompt has its own prices", () => {
  expect([100_000, 100_001].map((tokens) => pricesOf("anthropic/claude-haiku-5-5", tokens))).toEqual([
    { input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite5m: 0.125, cacheWrite1h: 0.2 },
    { input: 0.5, output: 2.5, cacheRead: 0.05, cacheWrite5m: 0.625, cacheWrite1h: 1 },
  ]);
});

test.each([
  ["anthropic/claude-haiku-4-5-20251001", 5],
  ["anthropic/claude-mythos-5-1", 50],
  ["vertex/claude-haiku-4-5@20251001", 5],
  ["bedrock/global.anthropic.claude-opus-4-6-v1", 25],
  ["bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", 5.5],
  ["bedrock/anthropic.claude-sonnet-5-6", 11],
  ["bedrock/global.anthropic.claude-sonnet-5-6", 10],
  ["openrouter/anthropic/claude-sonnet-5.6", 10],
  ["openrouter/anthropic/claude-opus-4.6-fast", 150],
  ["gateway/bedrock/us.anthropic.claude-sonnet-4-6", 15],
  ["gateway/openai/gpt-4o-2024-08-06", 10],
  ["openai/gpt-6-sol", 10],
  ["google/gemini-2.5-flash-preview-09-2025", 2.5],
  ["fast/llama-3.3-70b-versatile", 0.79],
])("%s has its seller's list price, or else its maker's", (ref, output) => {
  expect(pricesOf(ref).output).toBeCloseTo(output);
  expect(pricesOf(ref).assumed).toBeUndefined();
});

test.each([
  "anthropic/claude-opus-9",
  "anthropic/claude-haiku-4-55",
  "anthropic/claude-opus-4-6-fast",
  "google/gemini-3-pro-preview-ultra",
  "gateway/house-model",
])("%s, which nobody lists, is not taken for a model with a similar name", (ref) => {
  expect(pricesOf(ref)).toMatchObject({ input: 10, output: 50, assumed: true });
});

test("every model that the SDK names is priced and sized without a call", async () => {
  const types = readFileSync("node_modules/@anthropic-ai/sdk/resources/messages/messages.d.ts", "utf8");
  const ids = /export type Model = (.*)/.exec(types)[1].match(/claude[\w-]+/g);
  const models = await open();
  for (const id of ids) expect((await models.get(`anthropic/${id}`)).prices(1), id).not.toHaveProperty("assumed");
  expect(models.addresses).toEqual([]);
});

test("besom keeps no figures that the catalogue has", () => {
  expect([...NOT_IN_CATALOGUE.keys()].filter((id) => calcPrice({}, id))).toEqual([]);
});

test("a hosted model has its listed window, unless the settings give one", async () => {
  const models = await open({ models: { providers: { openai: { models: [{ id: "gpt-4o", contextWindow: 9000 }] } } } });
  expect((await models.get("openai/gpt-4.1")).traits.window).toBeGreaterThanOrEqual(1_000_000);
  expect((await models.get("openai/gpt-4o")).traits.window).toBe(9000);
});

test("the settings win over the list", async () => {
  const prices = { sonnet: { input: 1, output: 5 }, "openai/gpt-test": { input: 4, output: 8, cacheRead: 1 } };
  const models = await open({ models: { prices } });
  const expected = { input: 1, output: 5, cacheRead: 0.1, cacheWrite5m: 1.25, cacheWrite1h: 2 };
  expect((await models.get(SONNET)).prices(1)).toEqual(expected);
  expect((await models.get("openai/gpt-test")).prices(1)).toMatchObject({ input: 4, output: 8, cacheRead: 1 });
});

test("a guessed price is logged once, and ends when the model turns out to be local", async () => {
  const log = Object.create(silentLog, { warn: { value: vi.fn() } });
  const model = await (await open({}, log)).get("anthropic/claude-opus-9");
  expect([model.prices(1).assumed, model.prices(2).assumed]).toEqual([true, true]);
  expect(log.warn.mock.calls).toEqual([[{ model: model.ref }, expect.stringMatching(/\$10 .*\$50 .*models\.prices/)]]);
  model.traits.localServer = "http://127.0.0.1:8080";
  expect(model.prices(1)).toBeUndefined();
});
