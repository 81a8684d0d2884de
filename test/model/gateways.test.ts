// What gateways add: lists of models, cache markers for Claude, and their own figure for the cost.
import { describe, expect, test } from "vitest";
import { AccountError } from "../../src/model/errors.js";
import { sendJson, serve } from "../fakes/http.js";
import { startOpenAi } from "../fakes/openai.js";
import { until } from "../support/until.js";
import { ask, assistant, call, failure, image, KEY, modelsAt, result, running, signal, text, user } from "./support.js";

const CLAUDE = "openrouter/anthropic/claude-sonnet-5.6";
const env = { OPENROUTER_API_KEY: KEY, GEMINI_API_KEY: KEY, OPENAI_API_KEY: KEY };
const settings = { models: { providers: { gateway: { baseUrl: "https://gateway.test" } } } };

async function open(ref: string, models = []) {
  const fake = await running(startOpenAi({ models }));
  const registry = modelsAt(fake, env, settings);
  return { fake, addresses: registry.addresses, model: await registry.get(ref) };
}

describe("OpenRouter", () => {
  test("marks Claude's prompt on text, and changes nothing else as the markers move on", async () => {
    const { fake, model } = await open(CLAUDE);
    expect(model.traits.cache).toBe("marked");
    const messages = [user(text("Go"), image()), assistant(call("a")), user(result("a", text("Done")))];
    const marks = [
      { message: 0, block: 1 },
      { message: 2, block: 0 },
    ];
    await ask(model, { messages, cache: { ttl: "1h", marks } });
    const parts = fake.requests[0].body.messages.flatMap(({ content }) => content ?? []);
    const cache_control = { type: "ephemeral", ttl: "1h" };
    expect(parts.filter((part) => part.cache_control)).toEqual(
      ["Be brief.", "Go", "Done"].map((words) => ({ ...text(words), cache_control })),
    );
    await ask(model, { messages });
    expect(fake.requests[1].raw).toBe(fake.requests[0].raw.replace(/,"cache_control":{.*?}/g, ""));
  });

  test.each(["openrouter/maker/model", "gateway/claude-sonnet-5-6"])("%s gets no markers", async (ref) => {
    const { fake, model } = await open(ref);
    await ask(model, { cache: { ttl: "5m", marks: [{ message: 0, block: 0 }] } });
    expect(fake.requests[0].raw).not.toContain("cache_control");
  });

  test.each([
    [CLAUDE, { order: ["anthropic", "amazon-bedrock", "google-vertex"] }],
    [`${CLAUDE}:nitro`, undefined],
    ["openrouter/maker/model", undefined],
  ])("%s is routed by %j, so that its cache is found after a pause", async (ref, provider) => {
    const { fake, model } = await open(ref);
    await ask(model);
    expect(fake.requests[0].body.provider).toEqual(provider);
  });

  test("renews the cache with a few tokens, which are dropped, and counts writes by their lifetime", async () => {
    const { fake, model } = await open(CLAUDE);
    const prompt_tokens_details = { cached_tokens: 4000, cache_write_tokens: 900 };
    fake.respond = () => ({ usage: { prompt_tokens: 5000, prompt_tokens_details } });
    const reply = await ask(model, { maxTokens: 0, effort: "low", cache: { ttl: "1h", marks: [] } });
    expect(reply).toMatchObject({ content: [], usage: { input: 100, cacheRead: 4000, cacheWrite1h: 900 } });
    expect(fake.requests[0].body).toMatchObject({ max_tokens: 16, reasoning: { effort: "low" } });
  });

  test.each([
    [CLAUDE, { cost: 0.25, is_byok: false, cost_details: { upstream_inference_cost: 0.25 } }, 0.25],
    [CLAUDE, { cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, 5.25],
    [CLAUDE, { cost: 0, is_byok: true }, undefined],
    [CLAUDE, { cost: 0 }, 0],
    ["gateway/house", { cost: 0 }, undefined],
    ["gateway/house", { cost: 0.25 }, 0.25],
  ])("%s with %j cost %s", async (ref, usage, dollars) => {
    const { fake, model } = await open(ref);
    fake.respond = () => ({ usage });
    expect((await ask(model)).dollars).toBe(dollars);
  });
});

describe("the list of models", () => {
  test("gives a model's traits", async () => {
    const listed = {
      id: "maker/model",
      context_length: 64_000,
      top_provider: { context_length: null, max_completion_tokens: 4096 },
      architecture: { input_modalities: ["text", "file"], output_modalities: ["text"] },
      supported_parameters: ["max_tokens"],
    };
    const { fake, model } = await open("openrouter/maker/model:nitro", [listed]);
    expect(model.traits).toMatchObject({
      window: 64_000,
      maxOutput: 4096,
      tools: false,
      images: false,
      documents: true,
    });
    await ask(model);
    expect(fake.requests[0].body).not.toHaveProperty("tools");
  });

  test("has the last word on the window, but for the settings", async () => {
    const id = "openai/gpt-4o";
    const fake = await running(startOpenAi({ models: [{ id, context_length: 77_000 }] }));
    const windowWith = async (models) =>
      (await modelsAt(fake, env, { models: { providers: { openrouter: { models } } } }).get(`openrouter/${id}`)).traits
        .window;
    expect(await windowWith([])).toBe(77_000);
    expect(await windowWith([{ id, contextWindow: 50_000 }])).toBe(50_000);
  });

  test("is read once a server that was down has answered", async () => {
    let isUp = false;
    const fake = await running(
      serve(({ method }, response) => {
        const answer =
          method === "GET" ? { data: [{ id: "house", max_model_len: 9000 }] } : { choices: [{ message: {} }] };
        sendJson(response, isUp ? 200 : 503, answer);
      }),
    );
    const model = await modelsAt(fake, env, settings).get("gateway/house");
    expect(model.traits.window).not.toBe(9000);
    isUp = true;
    await ask(model);
    await until(() => model.traits.window === 9000);
  });

  test("offers chat models only, by the ids that calls take", async () => {
    const ids = ["gemini-test", "text-embedding-9", "gemini-test-tts", "imagen-9", "veo-9"];
    const { model } = await open(
      "google/gemini-test",
      ids.map((id) => ({ id: `models/${id}`, owned_by: "google" })),
    );
    expect(await model.providerModels(signal)).toEqual(["gemini-test"]);
  });
});

describe("a check", () => {
  test.each([
    ["gateway/house", [{ id: "house-2", aliases: ["house"] }]],
    ["gateway/house", [{ id: "house:latest" }]],
    ["gateway/house", [{ id: "weights.gguf", owned_by: "llamacpp" }]],
    ["gateway/maker/house", [{ id: "maker/*" }]],
  ])("passes %s on %j", async (ref, models) => {
    await (await open(ref, models)).model.check(signal);
  });

  test.each([
    ["gateway/hose", [{ id: "house" }], /no model hose/],
    ["openrouter/maker/hose", [{ id: "maker/house" }], /no model maker\/hose/],
    ["gateway/house", [{ id: "house", capabilities: { completion_chat: false } }], /not a chat model/],
    ["openai/text-embedding-9", [], /not a chat model/],
  ])("fails %s on %j", async (ref, models, message) => {
    const error = await failure((await open(ref, models)).model.check(signal));
    expect(error).toBeInstanceOf(AccountError);
    expect(error.message).toMatch(message);
  });

  test("knows LiteLLM's 400 for a wrong key", async () => {
    const error = { message: "No connected db.", type: "no_db_connection", param: null, code: "400" };
    const fake = await running(serve((_request, response) => sendJson(response, 400, { error })));
    const model = await modelsAt(fake, env, settings).get("gateway/house");
    expect((await failure(model.check(signal))).message).toContain("gateway.apiKey");
  });
});

test.each([
  ["gateway", { baseUrl: "http://box.test:8000" }, "http://box.test:8000/v1/chat/completions"],
  ["gateway", { baseUrl: "http://box.test/api" }, "http://box.test/api/chat/completions"],
  ["gateway", { baseUrl: "http://box.test", api: "openai-completions" }, "http://box.test/chat/completions"],
  ["gateway", { baseUrl: "http://box.test/v1/responses", api: "openai-responses" }, "http://box.test/v1/responses"],
  ["openai", { api: "openai-completions" }, "https://api.openai.com/v1/chat/completions"],
  ["llamacpp", {}, "http://127.0.0.1:8080/v1/chat/completions"],
  ["llamacpp", { api: "anthropic-messages" }, "http://127.0.0.1:8080/v1/messages"],
])("the provider %s with %j is called at %s", async (name, provider, address) => {
  const fake = await running(serve((_request, response) => sendJson(response, 404, {})));
  const models = modelsAt(fake, env, { models: { providers: { [name]: provider } } });
  await failure(ask(await models.get(`${name}/house`)));
  expect(models.addresses).toContain(address);
});
