import { expect, test } from "vitest";
import { AccountError, BadMediaError, OverflowError, RetryLaterError } from "../../src/model/errors.js";
import { startOpenAi } from "../fakes/openai.js";
import {
  ask,
  assistant,
  base64,
  call,
  failure,
  image,
  KEY,
  modelsAt,
  pdf,
  result,
  running,
  text,
  user,
} from "./support.js";

async function open(ref: string, window?: number) {
  const fake = await running(startOpenAi({ window }));
  const local = {
    api: "openai-completions",
    baseUrl: "http://127.0.0.1:8080/v1",
    models: [{ id: "qwen", contextWindow: 8192 }],
  };
  const env = { OPENAI_API_KEY: KEY, GOOGLE_API_KEY: KEY, OPENROUTER_API_KEY: KEY };
  return {
    fake,
    model: await modelsAt(fake, env, { models: { providers: { local, openai: { api: "openai-completions" } } } }).get(
      ref,
    ),
  };
}

const answered = (content) => ({
  messages: [
    user(text("Go")),
    assistant(...content),
    user(...content.flatMap(({ id }) => (id ? [result(id, text("Done"))] : []))),
  ],
});
const wholeCall = (path: string, more = {}) => ({
  tool_calls: [{ function: { name: "read", arguments: JSON.stringify({ path }) }, ...more }],
});

test("cached tokens are counted apart from the rest, and thinking that only the total shows is output", async () => {
  const { fake, model } = await open("google/gemini-test");
  fake.respond = () => ({
    usage: {
      prompt_tokens: 5000,
      prompt_tokens_details: { cached_tokens: 4096 },
      completion_tokens: 20,
      total_tokens: 5300,
    },
  });
  expect((await ask(model)).usage).toEqual({
    input: 904,
    cacheRead: 4096,
    cacheWrite5m: 0,
    cacheWrite1h: 0,
    output: 300,
  });
  fake.respond = () => ({ usage: { prompt_tokens: undefined } });
  expect((await ask(model)).measured).toBe(false);
});

test("Gemini's calls, which come whole and without ids, go back with their signature", async () => {
  const { fake, model } = await open("google/gemini-test");
  const extra_content = { google: { thought_signature: "SIGNED" } };
  fake.respond = () => ({ rawDeltas: [wholeCall("a", { extra_content }), wholeCall("b")], stopReason: "stop" });
  const { content, stop } = await ask(model);
  expect(stop).toBe("tools");
  expect(content.map(({ input }) => input.path)).toEqual(["a", "b"]);
  await ask(model, answered(content));
  expect(fake.requests[1].body.messages[2].tool_calls.map((sent) => sent.extra_content)).toEqual([
    extra_content,
    undefined,
  ]);
});

test("only Gemini is told to accept a call that it did not sign", async () => {
  for (const [ref, told] of [
    ["google/gemini-test", true],
    ["openai/gpt-test", false],
  ]) {
    const { fake, model } = await open(ref);
    await ask(model, answered([call("toolu_1")]));
    expect(fake.requests[0].raw.includes("skip_thought_signature_validator")).toBe(told);
  }
});

test("OpenRouter's reasoning is pieced together and goes back beside its calls", async () => {
  const { fake, model } = await open("openrouter/maker/model");
  const piece = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const sealed = { type: "reasoning.encrypted", data: "SEALED" };
  fake.respond = () => ({
    rawDeltas: [
      piece({ text: "Read " }),
      piece({ text: "it.", signature: "S" }),
      { reasoning_details: [sealed] },
      wholeCall("a"),
    ],
  });
  await ask(model, answered((await ask(model)).content));
  expect(fake.requests[1].body.messages[2].reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "Read it.", signature: "S" },
    sealed,
  ]);
});

test("a reply is given no more room than the window has left, and filling that is a full window", async () => {
  const { fake, model } = await open("local/qwen", 8192);
  fake.respond = () => ({ stopReason: "max_tokens" });
  const reply = await ask(model, { messages: [user(text("word".repeat(6000)))], promptTokens: 6000, maxTokens: 8000 });
  expect(reply.stop).toBe("window");
  expect(fake.requests[0].body.max_tokens).toBe(1892);
});

test("OpenAI gets its own name for the limit, and PDFs as files", async () => {
  const { fake, model } = await open("openai/gpt-test");
  await ask(model, { messages: [user(pdf("a plan"))] });
  expect(fake.requests[0].body).not.toHaveProperty("max_tokens");
  expect(fake.requests[0].body.max_completion_tokens).toBe(1000);
  expect(fake.requests[0].body.messages[1].content[0].file.file_data).toBe(
    `data:application/pdf;base64,${base64("a plan")}`,
  );
});

test("a cache without markers is not renewed", async () => {
  const { fake, model } = await open("openai/gpt-test");
  expect((await ask(model, { maxTokens: 0 })).content).toEqual([]);
  expect(fake.requests).toEqual([]);
});

test.each([
  [400, { error: { code: "context_length_exceeded", message: "Too much." } }, OverflowError],
  [400, { error: { message: "Your input exceeds the context window of this model." } }, OverflowError],
  [
    500,
    {
      error: {
        code: 500,
        type: "exceed_context_size_error",
        message: "the request exceeds the available context size",
      },
    },
    OverflowError,
  ],
  [
    400,
    [{ error: { code: 400, message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." } }],
    OverflowError,
  ],
  [400, { object: "error", message: "This model's maximum context length is 8 tokens." }, OverflowError],
  [
    400,
    { error: { message: "Provider returned error", metadata: { raw: '{"message":"prompt is too long"}' } } },
    OverflowError,
  ],
  [400, [{ error: { code: 400, message: "API key not valid. Please pass a valid API key." } }], AccountError],
  [429, { error: { code: "insufficient_quota", message: "You exceeded your current quota." } }, AccountError],
  [404, { error: { message: "The model gpt-image-test does not exist." } }, AccountError],
  [400, { error: { code: "invalid_image_format", message: "Unsupported." } }, BadMediaError],
  [500, { error: { message: "image input is not supported" } }, BadMediaError],
  [503, { error: "Loading model" }, RetryLaterError],
])("a %i with %j is understood", async (status, errorBody, kind) => {
  const { fake, model } = await open("openai/gpt-image-test");
  fake.respond = () => ({ status, errorBody });
  expect(await failure(ask(model, { messages: [user(image())] }))).toBeInstanceOf(kind);
});

test("a refusal that quotes a header's token reaches the chat without it", async () => {
  const fake = await running(startOpenAi());
  fake.respond = () => ({ status: 400, message: `No route for ${KEY} today` });
  const gateway = { api: "openai-completions", baseUrl: fake.url, headers: { "X-Auth": `Bearer ${KEY}` } };
  const model = await modelsAt(fake, {}, { models: { providers: { gateway } } }).get("gateway/qwen3");
  expect((await failure(ask(model))).message).toContain('It said: "No route for [redacted] today"');
});
