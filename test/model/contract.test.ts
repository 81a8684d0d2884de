import { getEventListeners } from "node:events";
import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { promptSize } from "../../src/context/request.js";
import { AccountError, BadMediaError, OverflowError, RejectedError, RetryLaterError } from "../../src/model/errors.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { startOllama } from "../fakes/ollama.js";
import { startOpenAi } from "../fakes/openai.js";
import { startResponses } from "../fakes/openai-responses.js";
import { until } from "../support/until.js";
import {
  ask,
  assistant,
  base64,
  call,
  failure,
  image,
  KEY,
  modelsAt,
  never,
  pdf,
  result,
  running,
  SONNET,
  signal,
  text,
  user,
} from "./support.js";

const own = (api: string) => ({ api, baseUrl: "http://127.0.0.1:8080/v1", apiKey: KEY });

const ROUTES = [
  {
    name: "Anthropic by key",
    ref: SONNET,
    env: { ANTHROPIC_API_KEY: KEY },
    address: "https://api.anthropic.com/v1/messages",
  },
  {
    name: "Anthropic by token",
    ref: SONNET,
    env: { ANTHROPIC_AUTH_TOKEN: KEY },
    address: "https://api.anthropic.com/v1/messages",
  },
  {
    name: "Anthropic through a proxy",
    ref: SONNET,
    env: { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: "https://proxy.test/claude/" },
    address: "https://proxy.test/claude/v1/messages",
  },
  {
    name: "Bedrock",
    ref: "bedrock/anthropic.claude-sonnet-5-6",
    env: { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: "made-up" },
    address: "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages",
  },
  {
    name: "Vertex",
    ref: "vertex/claude-sonnet-5-6",
    env: { ANTHROPIC_VERTEX_PROJECT_ID: "garden" },
    provider: { authToken: KEY },
    address:
      "https://aiplatform.googleapis.com/v1/projects/garden/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict",
  },
  {
    name: "Foundry",
    ref: "foundry/claude-sonnet-5-6",
    env: { ANTHROPIC_FOUNDRY_API_KEY: KEY, ANTHROPIC_FOUNDRY_RESOURCE: "garden" },
    address: "https://garden.services.ai.azure.com/anthropic/v1/messages",
  },
  {
    name: "Ollama",
    ref: "ollama/llama3.1:8b",
    env: { OLLAMA_API_KEY: KEY },
    start: startOllama,
    address: "http://127.0.0.1:11434/api/chat",
  },
  {
    name: "another Messages server",
    ref: "local/qwen",
    provider: own("anthropic-messages"),
    address: "http://127.0.0.1:8080/v1/messages",
  },
  {
    name: "OpenAI",
    ref: "openai/gpt-test",
    env: { OPENAI_API_KEY: KEY },
    start: startResponses,
    address: "https://api.openai.com/v1/responses",
  },
  {
    name: "OpenAI through a proxy",
    ref: "openai/gpt-test",
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: "https://proxy.test/v1" },
    start: startOpenAi,
    address: "https://proxy.test/v1/chat/completions",
  },
  {
    name: "Gemini",
    ref: "google/gemini-test",
    env: { GEMINI_API_KEY: KEY },
    start: startOpenAi,
    address: "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
  },
  {
    name: "OpenRouter",
    ref: "openrouter/maker/model",
    env: { OPENROUTER_API_KEY: KEY },
    start: startOpenAi,
    address: "https://openrouter.ai/api/v1/chat/completions",
  },
  {
    name: "llama.cpp",
    ref: "llamacpp/qwen",
    provider: own("openai-completions"),
    start: startOpenAi,
    address: "http://127.0.0.1:8080/v1/chat/completions",
  },
];

const foreign = { model: "elsewhere/other", data: { type: "thinking", thinking: "", signature: "FOREIGN" } };
const foreignThinking = { type: "thinking", native: foreign, tokens: 10 };

const awkwardText = fc.constantFrom("", " \n", "plain", "반가워요 😀", "half \ud83d", "\ude00 half").map(text);
const awkwardCall = fc.record({
  type: fc.constant("call"),
  id: fc.constantFrom("call_0", "call_1", "", "functions.read:0", "x".repeat(90)),
  name: fc.constantFrom("read", "no such tool!", ""),
  input: fc.constantFrom({}, { deep: ["\ud83d"] }),
  native: fc.constant(foreign),
});
const awkwardReply = fc.array(
  fc.oneof(awkwardText, awkwardCall, fc.constantFrom(foreignThinking, { type: "native", native: foreign })),
  { maxLength: 5 },
);
const awkwardHistory = fc
  .array(fc.tuple(awkwardReply, awkwardText), { minLength: 1, maxLength: 5 })
  .map((steps) => [
    user(text("Start")),
    ...steps.flatMap(([blocks, words]) => [
      assistant(...blocks),
      user(...blocks.flatMap((block) => ("id" in block ? [result(block.id, words)] : [])), words),
    ]),
  ]);

describe.each(ROUTES)("$name", ({ name, ref, env, provider, start = startAnthropic, address }) => {
  async function open({ key = KEY, input = ["text", "image"], timeoutSeconds = 60 } = {}) {
    const fake = await running(start({ key }));
    const [providerName, ...id] = ref.split("/");
    const models = [{ id: id.join("/"), contextWindow: 32_000, input }];
    const registry = modelsAt(fake, env, {
      models: { providers: { [providerName]: { ...provider, models, timeoutSeconds } } },
    });
    return { fake, model: await registry.get(ref), addresses: registry.addresses };
  }

  test("streams a reply from the provider's address, and measures the prompt", async () => {
    const { fake, model, addresses } = await open();
    fake.respond = () => ({ deltas: ["Gate ", "B14."] });
    const pieces: string[] = [];
    const reply = await ask(model, {}, { onText: (piece) => pieces.push(piece) });
    expect(reply).toMatchObject({ content: [text("Gate B14.")], stop: "end", measured: true });
    expect(pieces).toEqual(["Gate ", "B14."]);
    expect(promptSize(reply.usage)).toBe(fake.requests[0].tokens);
    expect(reply.usage.output).toBeGreaterThan(0);
    expect(addresses.at(-1)).toBe(address);
    expect(fake.requests[0].raw).toContain("Be brief.");
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  test("carries parallel calls and their results, pictures included", async () => {
    const { fake, model } = await open();
    const wanted = ["a.md", "b.png"].map((path) => ({ type: "tool_use", name: "read", input: { path } }));
    fake.respond = () => ({ content: [text(""), ...wanted] });
    const { content, stop } = await ask(model);
    expect(stop).toBe("tools");
    expect(content).toMatchObject(wanted.map(({ input }) => ({ type: "call", name: "read", input })));

    const answers = user(result(content[0].id, text("Tulips")), result(content[1].id, image("a tulip")));
    await ask(model, { messages: [user(text("Look"), image("a rose")), assistant(...content), answers] });
    for (const sent of ["Tulips", base64("a tulip"), base64("a rose")]) expect(fake.requests[1].raw).toContain(sent);
  });

  test("gives calls ids of their own when the server repeats one", async () => {
    const { fake, model } = await open();
    const repeated = { type: "tool_use", id: "call_0", name: "read", input: {} };
    fake.respond = () => ({ content: [repeated, repeated] });
    const { content } = await ask(model, {
      messages: [user(text("Go")), assistant(call("call_0")), user(result("call_0"))],
    });
    expect(new Set(["call_0", ...content.map(({ id }) => id)]).size).toBe(3);
  });

  test("makes any history valid, sends it the same way twice, and keeps its prefix as it grows", async () => {
    const { fake, model } = await open();
    await fc.assert(
      fc.asyncProperty(awkwardHistory, async (messages) => {
        for (const sent of [messages.slice(0, -2), messages, messages]) await ask(model, { messages: sent });
        const [shorter, first, second] = fake.requests.slice(-3);
        expect(second.raw).toBe(first.raw);
        expect(first.raw).not.toContain("FOREIGN");
        const [before, after] = [shorter, first].map(({ body }) => body.messages ?? body.input);
        expect(after.slice(0, before.length)).toEqual(before);
      }),
      { seed: name.length, numRuns: 8 },
    );
  });

  test("goes on from a search that another model paused in", async () => {
    const { model } = await open();
    const paused = assistant(text("Searching."), { type: "native", native: foreign });
    expect((await ask(model, { messages: [user(text("News?")), paused] })).stop).toBe("end");
  });

  test("shows a note in place of media that the model cannot read", async () => {
    const { fake, model } = await open({ input: ["text"] });
    await ask(model, { messages: [user(image("a rose"), pdf("a plan"))] });
    expect(fake.requests[0].raw).toMatch(/image left out.*document left out/);
    expect(fake.requests[0].raw).not.toContain(base64("a rose"));
  });

  test("names a media file that has gone missing, without calling the model", async () => {
    const { fake, model } = await open();
    const error = await failure(ask(model, { messages: [user(image(), { ...image(), file: "gone.png" })] }));
    expect(error).toBeInstanceOf(BadMediaError);
    expect(error.files).toEqual(["gone.png"]);
    expect(fake.requests).toEqual([]);
  });

  test("keeps nothing of a refusal, no call that was cut short, and no half of a character", async () => {
    const { fake, model } = await open();
    const content = [text("Half \ud83d"), { type: "tool_use", name: "read", input: {} }];
    fake.respond = () => ({ content, stopReason: "refusal" });
    // Ollama has no such ending.
    if (name !== "Ollama") expect(await ask(model)).toMatchObject({ content: [], stop: "refusal" });
    fake.respond = () => ({ content, stopReason: "max_tokens" });
    expect(await ask(model)).toMatchObject({ content: [text("Half \ufffd")], stop: "length" });
    fake.respond = () => ({ content: [text(" \n")], stopReason: "a_new_reason" });
    expect(await ask(model)).toMatchObject({ content: [], stop: "end" });
  });

  test("classes each failure by what to do next, in one attempt and in plain words", async () => {
    const { fake, model } = await open();
    const cases = [
      [{ status: 400, message: "prompt is too long: 9 tokens > 8 maximum" }, OverflowError],
      [{ status: 413 }, OverflowError],
      [{ status: 400, message: `invalid_request_error: ${KEY} sent too many tools` }, RejectedError],
      [{ status: 400, message: '{"error":{"odd":true}}' }, RejectedError],
      [{ status: 400, message: "You have reached your specified API usage limits." }, AccountError],
      [{ status: 400, message: "Your credit balance is too low." }, AccountError],
      [{ status: 429, errorCode: "enforced_spend_limit_reached" }, AccountError],
      ...[401, 402, 403, 404].map((status) => [{ status, message: `Not for ${KEY}` }, AccountError]),
      ...[408, 409, 429, 500, 504, 529].map((status) => [{ status }, RetryLaterError]),
      [{ cut: true }, RetryLaterError],
      [{ streamError: true }, RetryLaterError],
      [{ streamError: { type: "invalid_request_error", message: "prompt is too long" } }, OverflowError],
    ];
    for (const [answer, kind] of cases) {
      fake.respond = () => answer;
      const error = await failure(ask(model));
      expect(error, JSON.stringify(answer)).toBeInstanceOf(kind);
      expect(error.message).not.toMatch(/[{}\n]|_error|Error/);
      expect(inspect(error)).not.toContain(KEY);
    }
    expect(fake.requests).toHaveLength(cases.length);
  });

  test("passes on how long the provider asks it to wait", async () => {
    const { fake, model } = await open();
    fake.respond = () => ({ status: 429, headers: { "retry-after": "7" } });
    expect((await failure(ask(model))).waitMs).toBe(7000);
    fake.respond = () => ({ status: 529 });
    expect((await failure(ask(model))).waitMs).toBeUndefined();
  });

  async function* stalling() {
    yield "Let me see";
    await never();
  }

  test("gives up on a connection or a stream that has gone silent", async () => {
    const { fake, model } = await open({ timeoutSeconds: 0.08 });
    for (const respond of [never, () => ({ deltas: stalling() })]) {
      fake.respond = respond;
      expect(await failure(ask(model))).toMatchObject({
        name: "RetryLaterError",
        message: expect.stringMatching(/took too long/),
      });
    }
    await until(() => fake.requests.every(({ aborted }) => aborted));
  });

  test("hangs up and throws the signal's reason when stopped in mid-stream", async () => {
    const { fake, model } = await open();
    fake.respond = () => ({ deltas: stalling() });
    const stop = new AbortController();
    const reason = new Error("Stopped");
    expect(await failure(ask(model, {}, { signal: stop.signal, onText: () => stop.abort(reason) }))).toBe(reason);
    await until(() => fake.requests[0].aborted);
  });

  test("passes a check without a model call, and asks to wait once the server is gone", async () => {
    const { fake, model } = await open();
    await model.check(signal);
    expect(fake.requests).toEqual([]);
    await fake.close();
    expect(await failure(model.check(signal))).toBeInstanceOf(RetryLaterError);
    expect((await failure(ask(model))).message).toMatch(/cannot be reached/);
  });

  test("fails a check when the credential is refused, and says where it is set", async () => {
    const { model } = await open({ key: "another" });
    const error = await failure(model.check(signal));
    expect(error).toBeInstanceOf(AccountError);
    expect(error.message).toMatch(/Check .*(_KEY|_TOKEN|apiKey|authToken)/);
    expect(inspect(error)).not.toContain(KEY);
  });
});
