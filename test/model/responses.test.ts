import { expect, test } from "vitest";
import { AccountError, OverflowError, RejectedError, StaleThinkingError } from "../../src/model/errors.js";
import { startResponses } from "../fakes/openai-responses.js";
import { ask, assistant, base64, failure, KEY, modelsAt, pdf, result, running, text, user } from "./support.js";

async function open(options = {}) {
  const fake = await running(startResponses(options));
  const models = modelsAt(fake, { OPENAI_API_KEY: KEY });
  return { fake, models, model: await models.get("openai/gpt-test") };
}

const STEP = [
  { type: "thinking" },
  { type: "text", text: "Reading it.", phase: "commentary" },
  { type: "tool_use", id: "call_own", name: "read", input: { path: "a.md" } },
];
const after = (content) => ({
  messages: [user(text("Go")), assistant(...content), user(result("call_own", text("Done")))],
});

test("reasoning, phase and ids go back to the model that wrote them, and to no other", async () => {
  const { fake, models, model } = await open();
  fake.respond = () => ({ content: STEP, usage: { output_tokens_details: { reasoning_tokens: 700 } } });
  const { content } = await ask(model);
  expect(content[0]).toMatchObject({ type: "thinking", tokens: 700 });

  await ask(model, after(content));
  expect(fake.requests[1].body.input.slice(1)).toMatchObject([
    { type: "reasoning", encrypted_content: "sealed by gpt-test" },
    { type: "message", phase: "commentary" },
    { type: "function_call", call_id: "call_own" },
    { type: "function_call_output", call_id: "call_own", output: "Done" },
  ]);
  await ask(await models.get("openai/gpt-other"), after(content));
  expect(fake.requests[2].raw).not.toMatch(/sealed|commentary/);
});

test("a step whose reasoning was dropped goes back with its phase, and without its items' ids", async () => {
  const { fake, model } = await open();
  fake.respond = () => ({ content: STEP });
  await ask(model, after((await ask(model)).content.slice(1)));
  expect(fake.requests[1].body.input[1]).toMatchObject({ content: "Reading it.", phase: "commentary" });
});

test("reasoning that the server cannot open is reported as stale", async () => {
  const { fake, model } = await open();
  fake.respond = () => ({ content: STEP });
  const { content } = await ask(model);
  content[0].native.data.encrypted_content = "sealed for another account";
  expect(await failure(ask(model, after(content)))).toBeInstanceOf(StaleThinkingError);
});

test("a chat keeps one cache key, and cached tokens are counted apart", async () => {
  const { fake, model } = await open();
  const input_tokens_details = { cached_tokens: 4000, cache_write_tokens: 900 };
  fake.respond = () => ({ usage: { input_tokens: 5000, input_tokens_details, output_tokens: 20, total_tokens: 5020 } });
  const { usage } = await ask(model, { mediaFolder: "one", cache: { ttl: "1h", marks: [] } });
  expect(usage).toEqual({ input: 100, cacheRead: 4000, cacheWrite5m: 900, cacheWrite1h: 0, output: 20 });
  for (const mediaFolder of ["one", "two"]) await ask(model, { mediaFolder });
  const [first, second, other] = fake.requests.map(({ body }) => body.prompt_cache_key);
  expect(second).toBe(first);
  expect(other).not.toBe(first);
});

test.each([
  ["gpt-5.4", undefined],
  ["gpt-5.5", ["30m"]],
  ["gpt-5.6-terra", ["30m", "12h"]],
  ["gpt-6", ["30m", "12h"]],
])("%s has the cache lifetimes %j", async (id, ttls) => {
  const { models } = await open();
  expect((await models.get(`openai/${id}`)).traits.cacheTtls).toEqual(ttls);
});

const writing = () => ({ usage: { input_tokens: 5000, input_tokens_details: { cache_write_tokens: 5000 } } });

test("only the 12-hour lifetime is asked for, and its writes are booked at 2.5 times the input price", async () => {
  const { fake, models } = await open();
  const model = await models.get("openai/gpt-5.6-terra");
  fake.respond = writing;
  expect((await ask(model, { cache: { ttl: "30m", marks: [] } })).usage.cacheWrite5m).toBe(5000);
  expect((await ask(model, { cache: { ttl: "12h", marks: [] } })).usage.cacheWrite1h).toBe(5000);
  expect(fake.requests.map(({ body }) => body.prompt_cache_options)).toEqual([undefined, { ttl: "12h" }]);
  expect(model.prices(5000).cacheWrite1h).toBe(model.prices(5000).input * 2.5);
});

test("a model that refuses the 12-hour lifetime answers without it, and is no longer taken to have it", async () => {
  const { fake, models } = await open();
  const model = await models.get("openai/gpt-5.6-terra");
  const refusal = { status: 400, message: "Invalid value: '12h'." };
  fake.respond = ({ body }) => (body.prompt_cache_options ? refusal : writing());
  const { usage } = await ask(model, { cache: { ttl: "12h", marks: [] } });
  expect([usage.cacheWrite5m, model.traits.cacheTtls]).toEqual([5000, ["30m"]]);
});

test("a renewal asks for the fewest tokens that the API takes, and drops them", async () => {
  const { fake, models } = await open();
  const reply = await ask(await models.get("openai/gpt-5.5"), { maxTokens: 0, cache: { ttl: "30m", marks: [] } });
  expect([reply.content, fake.requests[0].body.max_output_tokens]).toEqual([[], 16]);
});

test("a PDF is sent as a file", async () => {
  const { fake, model } = await open();
  await ask(model, { messages: [user(pdf("a plan"))] });
  expect(fake.requests[0].body.input[0].content).toEqual([
    { type: "input_file", filename: "plan.pdf", file_data: `data:application/pdf;base64,${base64("a plan")}` },
  ]);
});

test("a refusal in the output ends the reply with nothing, and broken arguments are marked", async () => {
  const { fake, model } = await open();
  fake.respond = () => ({ content: [{ type: "refusal", refusal: "No." }] });
  expect(await ask(model)).toMatchObject({ content: [], stop: "refusal" });
  fake.respond = () => ({ content: [{ type: "tool_use", name: "read", input: '{"path":' }] });
  expect((await ask(model)).content[0].inputError).toContain('{"path":');
});

test.each([
  ["context_length_exceeded", OverflowError],
  ["insufficient_quota", AccountError],
  ["invalid_prompt", RejectedError],
  ["bio_policy", RejectedError],
])("a response that fails with %s is understood", async (errorCode, kind) => {
  const { fake, model } = await open();
  fake.respond = () => ({ content: [], streamError: true, errorCode });
  expect(await failure(ask(model))).toBeInstanceOf(kind);
});

test("a rate limit in mid-stream gives its wait, and nothing is booked for it", async () => {
  const { fake, model } = await open();
  const message = "Rate limit reached. Please try again in 1.5s.";
  fake.respond = () => ({ content: [], streamError: true, errorCode: "rate_limit_exceeded", message });
  const used = [];
  expect((await failure(ask(model, {}, { onUsage: (usage) => used.push(usage) }))).waitMs).toBe(1500);
  expect(used).toEqual([]);
});

test("a model that does not reason is asked for no effort and no encrypted reasoning", async () => {
  const { fake, model } = await open({
    rules: ({ reasoning, include }) =>
      reasoning
        ? "Unsupported parameter: 'reasoning.effort' is not supported with this model."
        : include && "Encrypted content is not supported with this model.",
  });
  await ask(model, { effort: "high" });
  expect(fake.requests[0].body.reasoning).toEqual({ effort: "high" });
  fake.requests.length = 0;
  await ask(model, { effort: "high" });
  expect(fake.requests).toHaveLength(1);
});
