// Chat Completions as other servers than OpenAI's speak it, under a provider's name that gives nothing away.
import { describe, expect, test, vi } from "vitest";
import { promptSize } from "../../src/context/request.js";
import { RejectedError, RetryLaterError } from "../../src/model/errors.js";
import { startOpenAi } from "../fakes/openai.js";
import { mistral } from "../fakes/openai-dialects.js";
import { silentLog } from "../support/log.js";
import { ask, assistant, call, failure, modelsAt, result, running, text, user } from "./support.js";

async function open(answer = {}, { rules = undefined, id = "house" } = {}) {
  const fake = await running(startOpenAi({ rules }));
  fake.respond = typeof answer === "function" ? answer : () => answer;
  const log = silentLog.child({});
  const providers = { gateway: { baseUrl: fake.url, models: [{ id, contextWindow: 64_000 }] } };
  const warn = vi.spyOn(log, "warn");
  return { fake, warn, model: await modelsAt(fake, {}, { models: { providers } }, log).get(`gateway/${id}`) };
}

const calling = (given, id = "abc") => ({
  tool_calls: [{ index: 0, id, function: { name: "read", arguments: given } }],
});
const step = (...content) => [assistant(...content), user(result(content.at(-1).id, text("Done")))];
const idsSent = ({ body }) => body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);

describe("reasoning", () => {
  test.each([
    [[{ content: "<th" }, { content: "ink>Be short.</thi" }, { content: "nk>\n\nLisbon." }]],
    [[{ reasoning: "Be short." }, { content: "Lisbon." }]],
    [[{ content: [{ type: "thinking", thinking: [text("Be short.")] }, text("Lis")] }, { content: "bon." }]],
  ])("in %j reaches neither the preview nor the reply", async (rawDeltas) => {
    const { model } = await open({ rawDeltas });
    const pieces = [];
    expect((await ask(model, {}, { onText: (piece) => pieces.push(piece) })).content).toEqual([text("Lisbon.")]);
    expect(pieces.join("")).toBe("Lisbon.");
  });

  test.each(["reasoning", "reasoning_content"])("goes back as %s, unless that is refused", async (field) => {
    const { fake, model } = await open({ rawDeltas: [{ [field]: "Read it." }, calling("{}")] });
    const messages = [user(text("Go")), ...step(...(await ask(model)).content)];
    await ask(model, { messages });
    expect(fake.requests[1].body.messages[2][field]).toBe("Read it.");
    fake.respond = ({ raw }) =>
      raw.includes(field) ? { status: 400, message: `property '${field}' is unsupported` } : "OK.";
    expect((await ask(model, { messages })).stop).toBe("end");
  });
});

describe("endings", () => {
  test.each([
    [{ omits: ["finish_reason", "usage"] }, "end"],
    [{ omits: ["finish_reason", "done"] }, "end"],
    [{ omits: ["finish_reason"], usage: { completion_tokens: 1000 } }, "length"],
    [{ stopReason: "tool_calls", rawDeltas: [calling('{"pa')], usage: { completion_tokens: 1000 } }, "length"],
    [{ stopReason: "eos" }, "end"],
    [{ stopReason: "MAX_TOKENS" }, "length"],
    [{ stopReason: "model_length" }, "length"],
    [{ stopReason: "SAFETY" }, "refusal"],
  ])("%j is %s", async (answer, stop) => {
    expect((await ask((await open(answer)).model)).stop).toBe(stop);
  });

  test.each([[{ omits: ["finish_reason", "usage", "done"] }], [{ stopReason: "network_error" }], [{ whole: {} }]])(
    "%j is a reply that broke off",
    async (answer) => {
      expect(await failure(ask((await open(answer)).model))).toBeInstanceOf(RetryLaterError);
    },
  );

  test("an answer that is not streamed is read", async () => {
    const message = { content: "Reading.", ...calling('{"path":"a"}') };
    const { model } = await open({ whole: { choices: [{ message }], usage: { prompt_tokens: 70 } } });
    const content = [text("Reading."), { input: { path: "a" } }];
    expect(await ask(model)).toMatchObject({ content, stop: "tools", usage: { input: 70 } });
  });
});

describe("arguments", () => {
  test.each([
    [[{ path: "a" }], { path: "a" }],
    [[JSON.stringify('{"path":"a"}')], { path: "a" }],
    [["{}", '{"path"', ':"a"}'], { path: "a" }],
    ...["", " ", "null", '""', null].map((empty) => [[empty], {}]),
  ])("%j are read", async (pieces, input) => {
    const [made] = (await ask((await open({ rawDeltas: pieces.map((piece) => calling(piece)) })).model)).content;
    expect(made.input).toEqual(input);
    expect(made.inputError).toBeUndefined();
  });

  test.each(['{"path":"a",}', '["a"]', "a.md"])("%s leave a call that is marked, and a valid history", async (json) => {
    const { model } = await open({ rawDeltas: [calling(json)] });
    const { content } = await ask(model);
    expect(content).toMatchObject([{ name: "read", inputError: expect.stringContaining(json) }]);
    expect((await ask(model, { messages: [user(text("Go")), ...step(...content)] })).stop).toBe("tools");
  });

  test.each([
    [{ stopReason: "function_call_filter: MALFORMED_FUNCTION_CALL", content: [] }],
    [{ status: 400, errorCode: "tool_use_failed" }],
  ])("the model is told once of a call that the server lost: %j", async (answer) => {
    const { model } = await open(answer);
    const { content } = await ask(model);
    expect(content[0].inputError).toMatch(/could not parse/);
    await failure(ask(model, { messages: [user(text("Go")), ...step(...content)] }));
  });
});

describe("call ids", () => {
  test("a model gets its own back as it wrote them, and in their form when it repeats one", async () => {
    const { fake, model } = await open({ rawDeltas: [calling("{}", "functions.read:0")] });
    const messages = [user(text("Go"))];
    for (let count = 0; count < 3; count++) messages.push(...step(...(await ask(model, { messages })).content));
    expect(idsSent(fake.requests[2])).toEqual(["functions.read:0", "functions.read:1"]);
  });

  test("Kimi K2 gets another model's in its own form", async () => {
    const { fake, model } = await open({}, { id: "Kimi-K2.5" });
    await ask(model, { messages: [user(text("Go")), ...step(call("toolu_1")), ...step(call("toolu_2", "list"))] });
    expect(idsSent(fake.requests[0])).toEqual(["functions.read:0", "functions.list:1"]);
  });

  test("a server that refuses the ones that it wrote gets others", async () => {
    const { model } = await open({ rawDeltas: [calling("{}", "chatcmpl-tool-1")] }, { rules: mistral });
    const { content } = await ask(model);
    expect((await ask(model, { messages: [user(text("Go")), ...step(...content)] })).stop).toBe("tools");
  });
});

describe("refusals", () => {
  const extra = (field) => ({ detail: [{ loc: ["body", field], msg: "Extra inputs are not permitted", input: {} }] });

  test.each([
    ["stream_options", { status: 422, errorBody: { object: "error", message: extra("stream_options") } }],
    ["max_tokens", { status: 400, message: "'max_tokens' is not supported. Use 'max_completion_tokens' instead." }],
    ["reasoning_effort", { status: 422, errorBody: extra("reasoning_effort") }],
    ["reasoning_effort", { status: 400, message: "Request contains an invalid argument." }],
    ["tools", { status: 404, message: "No endpoints found that support tool use." }],
    ["tools", { status: 400, message: '"auto" tool choice requires --enable-auto-tool-choice to be set' }],
    ["tools", { status: 500, message: "tools param requires --jinja flag" }],
    ["tools", { status: 400, message: "Function calling is not enabled for this model" }],
    ["tools", { status: 400, message: "acme does not support parameters: ['tools']" }],
  ])("%s is left out from then on, and nothing else, after %j", async (field, refusal) => {
    const { fake, model, warn } = await open(({ body }) => (field in body ? refusal : "OK."));
    await ask(model, { effort: "low" });
    const [first] = fake.requests.splice(0);
    await ask(model, { effort: "low" });
    const [{ body }, ...more] = fake.requests;
    expect(more).toEqual([]);
    expect(Object.keys(first.body).filter((name) => !(name in body))).toEqual([field]);
    expect(body.max_tokens ?? body.max_completion_tokens).toBe(1000);
    expect(model.traits.tools).toBe(field !== "tools");
    expect(warn).toHaveBeenCalledTimes(field === "tools" ? 1 : 0);
  });

  test("one tool's schema does not cost the model all of its tools", async () => {
    const { model } = await open({}, { rules: ({ tools }) => tools && "tools[0]: the keyword is not supported" });
    expect(await failure(ask(model))).toBeInstanceOf(RejectedError);
  });

  test("a change that did not help is forgotten", async () => {
    const { model } = await open({ status: 400, message: "This model does not support tools" });
    await failure(ask(model));
    expect(model.traits.tools).toBe(true);
  });

  test("the output limit is the one that the server names", async () => {
    const rules = ({ max_tokens }) => max_tokens > 4096 && "Invalid max_tokens value, the valid range is [1, 4096]";
    const { model } = await open({}, { rules });
    await ask(model, { maxTokens: 8000 });
    expect(model.traits.maxOutput).toBe(4096);
  });

  test("an effort that is refused gives way to the nearest", async () => {
    const rules = ({ reasoning_effort }) => /none|minimal/.test(reasoning_effort) && "Reasoning is mandatory here.";
    const { fake, model } = await open({}, { rules });
    for (const effort of ["off", "off", "high", undefined]) await ask(model, { effort });
    const sent = fake.requests.map(({ body }) => body.reasoning_effort);
    expect(sent).toEqual(["none", "minimal", "low", "low", "high", undefined]);
  });

  test("a model that has tools only while it does not reason keeps its tools", async () => {
    const message =
      "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.";
    const { fake, model } = await open(
      {},
      { rules: (body) => body.tools && body.reasoning_effort !== "none" && message },
    );
    await ask(model);
    expect(fake.requests[1].body.tools).toHaveLength(1);
  });

  test("Gemini's wait is read from the body", async () => {
    const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "39s" }];
    const { model } = await open({ status: 429, errorBody: [{ error: { code: 429, message: "Quota.", details } }] });
    expect((await failure(ask(model))).waitMs).toBe(39_000);
  });
});

describe("counts", () => {
  test.each([
    [{ prompt_tokens: 5000, prompt_cache_hit_tokens: 4000 }],
    [{ prompt_tokens: 1000, cache_read_input_tokens: 4000, total_tokens: 1020 }],
    [{ prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 4000 }, total_tokens: 5020 }],
  ])("%j is a prompt of 5,000 tokens", async (usage) => {
    const reply = await ask((await open({ usage: { ...usage, completion_tokens: 20 } })).model);
    expect(reply).toMatchObject({ measured: true, usage: { input: 1000, cacheRead: 4000, output: 20 } });
  });

  test("a count that is too small for the text is not taken for the prompt's size", async () => {
    const { model } = await open({ usage: { prompt_tokens: 637 } });
    const reply = await ask(model, { messages: [user(text("word ".repeat(5000)))], promptTokens: 5700 });
    expect(reply.measured).toBe(false);
    expect(promptSize(reply.usage)).toBe(5700);
  });
});
