import { afterEach, describe, expect, test, vi } from "vitest";
import { SetupError } from "../../queue/errors.js";
import { dollars } from "../../src/model/prices.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { startOpenAi } from "../fakes/openai.js";
import { ask, failure, KEY, modelsAt, running, SONNET } from "./support.js";

const env = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY };
const open = async (variables: object = env, settings = {}) =>
  modelsAt(await running(startAnthropic()), variables, settings);
const withProvider = (name: string, provider: object) => ({ models: { providers: { [name]: provider } } });

afterEach(() => vi.unstubAllEnvs());

test("an alias, and a name in another case or with spaces, give the one model", async () => {
  const models = await open(env, { agents: { defaults: { models: { [SONNET]: { alias: "Sonnet" } } } } });
  const model = await models.get(SONNET);
  for (const name of ["sonnet", " SONNET ", "Anthropic / claude-sonnet-5-6\n"])
    expect(await models.get(name)).toBe(model);
});

test("the list holds each model that the settings name, once", async () => {
  const defaults = {
    model: { primary: "smart", fallbacks: ["openai/gpt-test"] },
    models: { [SONNET]: { alias: "smart" } },
    compaction: { model: "ollama/small" },
  };
  const models = await open(
    {},
    { agents: { defaults }, ...withProvider("ollama", { models: [{ id: "small" }, { id: "big" }] }) },
  );
  expect(models.list()).toEqual([
    { ref: SONNET, alias: "smart" },
    { ref: "openai/gpt-test" },
    { ref: "ollama/small" },
    { ref: "ollama/big" },
  ]);
});

test.each([
  ["claude-opus-5-6", env, {}, "anthropic/claude-opus-5-6"],
  ["antropic/claude-opus-5-6", env, {}, 'no provider "antropic". Use one of anthropic'],
  [SONNET, {}, {}, "Set ANTHROPIC_API_KEY"],
  [SONNET, { ANTHROPIC_API_KEY: `${KEY}\nmore` }, {}, "Copy the key again"],
  [SONNET, { ANTHROPIC_API_KEY: `“${KEY}”` }, {}, "Copy the key again"],
  [SONNET, { ...env, ANTHROPIC_BASE_URL: "localhost:8080" }, {}, "ANTHROPIC_BASE_URL must be an address"],
  [SONNET, { ...env, ANTHROPIC_BASE_URL: `https://me:${KEY}@proxy.test` }, {}, "must hold no user name"],
  [SONNET, env, withProvider("anthropic", { headers: { "x-key": `${KEY}\nmore` } }), "anthropic.headers"],
  [SONNET, env, withProvider("anthropic", { api: "openai-completions" }), "anthropic.api"],
  ["local/qwen", env, withProvider("local", { api: "openai-completions" }), "needs a baseUrl"],
  [SONNET, env, withProvider("anthropic", { apiKey: `\${WORK_KEY}` }), "WORK_KEY, which is not set"],
  ["google/gemini-test", env, {}, "GEMINI_API_KEY"],
  ["amazon-bedrock/anthropic.claude-sonnet-5-6", env, {}, "AWS_REGION"],
  [
    "bedrock/anthropic.claude-sonnet-5-6",
    { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: KEY },
    {},
    "AWS_SECRET_ACCESS_KEY",
  ],
  ["vertex/claude-sonnet-5-6", env, {}, "ANTHROPIC_VERTEX_PROJECT_ID"],
  ["foundry/claude-sonnet-5-6", { ANTHROPIC_FOUNDRY_API_KEY: KEY }, {}, "ANTHROPIC_FOUNDRY_RESOURCE"],
])("a fault in setting up %s names its fix and no secret (%#)", async (name, variables, settings, fix) => {
  const error = await failure((await open(variables, settings)).get(name));
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toContain(fix);
  expect(error.message).not.toContain(KEY);
});

test("the settings' credential wins over the environment's, and their headers are sent", async () => {
  const fake = await running(startAnthropic());
  const settings = withProvider("Anthropic", { authToken: " mine\r\n", headers: { "x-team": "garden" } });
  await ask(await modelsAt(fake, env, settings).get(SONNET));
  expect(fake.requests[0].headers).toMatchObject({ authorization: "Bearer mine", "x-team": "garden" });
});

test("a key in the settings can name a variable, and reaches a compatible server in both headers", async () => {
  const fake = await running(startAnthropic());
  const settings = withProvider("local", { api: "anthropic-messages", baseUrl: fake.url, apiKey: `\${LOCAL_KEY}` });
  await ask(await modelsAt(fake, { LOCAL_KEY: "ours" }, settings).get("local/qwen"));
  expect(fake.requests[0].headers).toMatchObject({ authorization: "Bearer ours", "x-api-key": "ours" });
});

test.each([
  ["anthropic-messages", startAnthropic],
  ["openai-completions", startOpenAi],
])("nothing that the SDK of %s finds in the process reaches another endpoint", async (api, start) => {
  for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID"])
    vi.stubEnv(name, "AMBIENT");
  for (const name of ["ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"]) vi.stubEnv(name, "x-secret: AMBIENT");
  const fake = await running(start());
  const models = modelsAt(fake, env, withProvider("local", { api, baseUrl: fake.url }));
  await ask(await models.get("local/qwen"));
  expect(JSON.stringify(fake.requests[0].headers)).not.toMatch(new RegExp(`AMBIENT|${KEY}`));
  expect(process.env.OPENAI_ORG_ID).toBe("AMBIENT");
});

describe("prices", () => {
  test("every kind of token and each search is charged", async () => {
    const prices = (await (await open()).get(SONNET)).prices(1000);
    const usage = { input: 1e6, cacheRead: 2e6, cacheWrite5m: 3e6, cacheWrite1h: 4e6, output: 5e6, webSearches: 3 };
    expect(dollars(prices, usage)).toBeCloseTo(2 + 0.2 + 7.5 + 16 + 50 + 0.03, 9);
  });

  test("Haiku costs more above 100,000 tokens", async () => {
    const haiku = await (await open()).get("anthropic/claude-haiku-5-5");
    expect([100_000, 100_001].map((tokens) => haiku.prices(tokens)?.input)).toEqual([0.1, 0.5]);
  });

  test("a dated or prefixed id has its model's price, and any other model has none", async () => {
    const models = await open();
    for (const id of [
      "claude-haiku-4-5-20251001",
      "claude-haiku-4-5@20251001",
      "eu.anthropic.claude-haiku-4-5-20251001-v1:0",
    ]) {
      expect((await models.get(`anthropic/${id}`)).prices(1)?.output).toBe(5);
    }
    for (const name of ["anthropic/claude-sonnet-5-5", "openai/gpt-test", "ollama/claude-sonnet-5-6"]) {
      expect((await models.get(name)).prices(1)).toBeUndefined();
    }
  });

  test("the settings win over the table", async () => {
    const prices = { [SONNET]: { input: 1, output: 5 }, "openai/gpt-test": { input: 4, output: 8, cacheRead: 1 } };
    const models = await open(env, { models: { prices } });
    expect((await models.get(SONNET)).prices(1)).toEqual({
      input: 1,
      output: 5,
      cacheRead: 0.1,
      cacheWrite5m: 1.25,
      cacheWrite1h: 2,
    });
    expect((await models.get("openai/gpt-test")).prices(1)).toMatchObject({ input: 4, output: 8, cacheRead: 1 });
  });
});
