import { afterEach, expect, test, vi } from "vitest";
import { SetupError } from "../../common/errors.js";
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

const using = (...refs: string[]) => ({
  agents: { defaults: { model: { primary: refs[0], fallbacks: refs.slice(1) } } },
});

test.each([
  [{}, env, "anthropic/claude-opus-5-6"],
  [using("openai/gpt-test"), { ...env, OPENROUTER_API_KEY: KEY }, "anthropic/claude-opus-5-6"],
  [using("openai/gpt-test", "vertex/claude-haiku-4-5@20251001"), env, "vertex/claude-opus-5-6"],
  [using("bedrock/us.anthropic.claude-sonnet-4-6"), env, "bedrock/us.anthropic.claude-opus-5-6"],
  [using("openrouter/anthropic/claude-sonnet-5"), env, "openrouter/anthropic/claude-opus-5.6"],
  [using("openrouter/qwen/qwen3"), { OPENROUTER_API_KEY: KEY }, "openrouter/anthropic/claude-opus-5.6"],
  [using("ollama/claude-sonnet-5-6"), {}, "anthropic/claude-opus-5-6"],
  [using("sonnet"), { AWS_BEARER_TOKEN_BEDROCK: KEY }, "bedrock/anthropic.claude-opus-5-6"],
  [{ agents: { defaults: { models: { "openai/gpt-test": { alias: "Opus" } } } } }, env, "openai/gpt-test"],
])("opus in the settings goes the way that the owner reaches Claude (%#)", async (settings, variables, ref) => {
  const defaults = { ...settings.agents?.defaults, compaction: { model: "opus" } };
  const models = await open(variables, { agents: { defaults } });
  expect(models.list().map((each) => each.ref)).toContain(ref);
});
