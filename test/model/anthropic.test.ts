import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AccountError, BadMediaError, RetryLaterError, StaleThinkingError } from "../../src/model/errors.js";
import { startAnthropic } from "../fakes/anthropic.js";
import { sendJson, serve } from "../fakes/http.js";
import { tempFolder } from "../support/folder.js";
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
  SONNET,
  signal,
  text,
  user,
} from "./support.js";

const DIRECT = { ANTHROPIC_API_KEY: KEY };
const PROXY = { ...DIRECT, ANTHROPIC_BASE_URL: "https://proxy.test" };

async function open(env: object = DIRECT, options = {}, ref = SONNET) {
  const fake = await running(startAnthropic(options));
  const models = modelsAt(fake, env);
  return { fake, models, model: await models.get(ref) };
}

const markers = ({ body }) =>
  body.messages.flatMap(({ content }, m) => content.flatMap((block, b) => (block.cache_control ? `${m}.${b}` : [])));

describe("caching", () => {
  const system = "A long standing instruction. ".repeat(100);

  test("marks the system text and the given blocks, so that the next request reads what this one wrote", async () => {
    const { fake, model } = await open();
    const first = await ask(model, { system, cache: { ttl: "1h", marks: [{ message: 0, block: 0 }] } });
    expect(fake.requests[0].body.system[0].cache_control).toEqual({ type: "ephemeral", ttl: "1h" });
    expect(first.usage).toMatchObject({ input: 0, cacheWrite1h: fake.requests[0].tokens, cacheWrite5m: 0 });

    const messages = [user(text("Hello")), assistant(...first.content), user(text("More"))];
    const second = await ask(model, { system, messages, cache: { ttl: "5m", marks: [{ message: 2, block: 0 }] } });
    expect(second.usage).toMatchObject({ cacheRead: first.usage.cacheWrite1h, cacheWrite1h: 0 });
    expect(second.usage.cacheWrite5m).toBeGreaterThan(0);
  });

  test("sets no marker unless asked", async () => {
    const { fake, model } = await open();
    await ask(model, { system });
    expect(fake.requests[0].raw).not.toContain("cache_control");
  });

  test("moves a mark back from thinking and from blocks that are left out", async () => {
    const { fake, model } = await open(DIRECT, { thinking: true });
    const { content } = await ask(model);
    const messages = [user(text("Hello")), assistant(...content), user(text(" "), text("More"), text(""))];
    const marks = [
      { message: 1, block: 0 },
      { message: 2, block: 2 },
    ];
    await ask(model, { messages, cache: { ttl: "5m", marks } });
    expect(markers(fake.requests[1])).toEqual(["0.0", "2.0"]);
  });

  test("books writes at the lifetime asked for when a gateway does not split them", async () => {
    const { fake, model } = await open(PROXY);
    fake.respond = () => ({
      usage: { cache_creation: null, cache_creation_input_tokens: 900, cache_read_input_tokens: null },
    });
    const { usage } = await ask(model, { cache: { ttl: "1h", marks: [] } });
    expect(usage).toMatchObject({ cacheWrite1h: 900, cacheWrite5m: 0, cacheRead: 0 });
  });

  test("renews the cache without a stream", async () => {
    const { fake, model } = await open();
    const cache = { ttl: "5m" as const, marks: [{ message: 0, block: 0 }] };
    await ask(model, { system, cache });
    const renewal = await ask(model, { system, cache, maxTokens: 0 });
    expect(renewal).toMatchObject({ content: [], usage: { cacheRead: fake.requests[0].tokens, output: 0 } });
    expect(fake.requests[1].body.stream).toBeUndefined();
  });
});

describe("server-side clearing", () => {
  const clearing = { triggerTokens: 60_000, clearAtLeastTokens: 12_500, keepToolUses: 3, excludeTools: ["recall"] };

  test("goes to Anthropic with its beta, and the server's edits come back", async () => {
    const { fake, model, models } = await open();
    fake.respond = () => ({
      appliedEdits: [{ type: "clear_tool_uses_20250919", cleared_tool_uses: 8, cleared_input_tokens: 41_000 }],
    });
    expect((await ask(model, { clearing })).cleared).toEqual({ toolUses: 8, tokens: 41_000 });
    expect(models.addresses).toEqual(["https://api.anthropic.com/v1/messages"]);
    expect(fake.requests[0].headers).toMatchObject({
      "anthropic-beta": "context-management-2025-06-27,thinking-display-updates-2026-08-18",
      authorization: `Bearer ${KEY}`,
    });
    expect(fake.requests[0].body).toEqual({
      model: "claude-sonnet-5-6",
      max_tokens: 1000,
      stream: true,
      system: [text("Be brief.")],
      tools: [
        {
          name: "read",
          description: "Reads a file.",
          input_schema: { type: "object", properties: {} },
          eager_input_streaming: true,
        },
      ],
      thinking: { type: "adaptive", display: "updates" },
      messages: [{ role: "user", content: [text("Hello")] }],
      context_management: {
        edits: [
          {
            type: "clear_tool_uses_20250919",
            trigger: { type: "input_tokens", value: 60_000 },
            keep: { type: "tool_uses", value: 3 },
            clear_at_least: { type: "input_tokens", value: 12_500 },
            clear_tool_inputs: false,
            exclude_tools: ["recall"],
          },
        ],
      },
    });
  });

  test.each([
    [DIRECT, true, "api-key"],
    [{ ...DIRECT, ANTHROPIC_BASE_URL: "https://API.anthropic.com/v1/" }, true, "api-key"],
    [{ ...DIRECT, ANTHROPIC_AUTH_TOKEN: "token", ANTHROPIC_BASE_URL: " " }, true, "api-key"],
    [{ ...DIRECT, ANTHROPIC_BASE_URL: "https://api.anthropic.com.proxy.test" }, false, "api-key"],
    [{ ANTHROPIC_API_KEY: "", ANTHROPIC_AUTH_TOKEN: KEY }, false, "token"],
  ])("depends on the endpoint and the credential: %j", async (env, serverClearing, anthropicCredential) => {
    const { fake, model } = await open(env);
    expect(model.traits).toMatchObject({ serverClearing, anthropicCredential });
    await ask(model, { clearing });
    expect("context_management" in fake.requests[0].body).toBe(serverClearing);
  });
});

describe("thinking", () => {
  async function afterOneCall(env: object) {
    const { fake, model, models } = await open(env, { thinking: true });
    fake.respond = () => ({
      content: [{ type: "tool_use", id: "a", name: "read", input: {} }],
      usage: { output_tokens_details: { thinking_tokens: 321 } },
    });
    const [thought, asked] = (await ask(model)).content;
    const history = (opening: string, stale = false) => ({
      messages: [user(text(opening)), assistant({ ...thought, stale }, asked), user(result("a", text("Done")))],
    });
    return { fake, model, models, thought, history };
  }

  test("is replayed untouched to the model that wrote it, and to no other", async () => {
    const { fake, model, models, thought, history } = await afterOneCall(DIRECT);
    expect(thought).toMatchObject({ type: "thinking", tokens: 321 });
    await ask(model, history("Hello"));
    await ask(await models.get("anthropic/claude-opus-5-6"), history("Hello"));
    expect(fake.requests[1].body.messages[1].content[0]).toEqual(thought.native.data);
    expect(JSON.stringify(fake.requests[2].body.messages)).not.toContain("thinking");
  });

  test("that is refused after an edit is an error of its own", async () => {
    const { model, history } = await afterOneCall(DIRECT);
    expect(await failure(ask(model, history("Edited")))).toBeInstanceOf(StaleThinkingError);
  });

  test("that is stale goes to Anthropic with drop_block", async () => {
    const { fake, model, history } = await afterOneCall(DIRECT);
    await ask(model, history("Edited", true));
    expect(fake.requests[1].body.thinking).toEqual({
      type: "adaptive",
      display: "updates",
      block_binding: { prefix_mismatch_behavior: "drop_block" },
    });
    expect(fake.requests[1].body.messages[1].content[0].type).toBe("thinking");
  });

  test("that is stale is kept from a proxy, which gets no beta", async () => {
    const { fake, model, history } = await afterOneCall(PROXY);
    await ask(model, history("Edited", true));
    expect(fake.requests[1].raw).not.toContain("thinking");
    expect(fake.requests[1].headers["anthropic-beta"]).toBeUndefined();
  });

  test("that used up the whole reply is not kept", async () => {
    const { fake, model } = await open(DIRECT, { thinking: true });
    fake.respond = () => ({ content: [text("")], stopReason: "max_tokens" });
    expect(await ask(model)).toMatchObject({ content: [], stop: "length" });
  });
});

describe("web search", () => {
  const url = "https://news.test/tulips_(flower)";
  const search = { type: "server_tool_use", id: "srv_1", name: "web_search", input: { query: "tulips" } };
  const found = {
    type: "web_search_tool_result",
    tool_use_id: "srv_1",
    content: [{ type: "web_search_result", url, title: "Tulips", encrypted_content: "SEALED" }],
  };
  const citations = [
    { type: "web_search_result_location", url, title: "Tulips [2027]", cited_text: "April", encrypted_index: "INDEX" },
  ];
  const prose = [text("They bloom "), { ...text("in April"), citations }, { ...text("."), citations }];

  async function searched() {
    const { fake, model } = await open();
    fake.respond = () => ({
      content: [search, found, ...prose],
      usage: { server_tool_use: { web_search_requests: 1 } },
    });
    const reply = await ask(model, { webSearch: true });
    const replay = async (...content) => {
      await ask(model, {
        webSearch: true,
        messages: [user(text("When?")), assistant(...content), user(text("Thanks"))],
      });
      return fake.requests.at(-1).body.messages[1].content;
    };
    return { fake, reply, replay };
  }

  test("gives users one text with its sources, and the model its own blocks back", async () => {
    const { fake, reply, replay } = await searched();
    expect(fake.requests[0].body.tools.at(-1)).toMatchObject({ type: "web_search_20250305", name: "web_search" });
    expect(reply).toMatchObject({ measured: false, usage: { webSearches: 1 } });
    expect(reply.content.at(-1).text).toBe(
      "They bloom in April.\n\nSources:\n- [Tulips \\[2027\\]](https://news.test/tulips_%28flower%29)",
    );
    expect(await replay(...reply.content)).toEqual([search, found, ...prose]);
  });

  test("leaves out a search without its result, a result without its search, and citations of neither", async () => {
    const { reply, replay } = await searched();
    const [asked, answered, words] = reply.content;
    expect(await replay(asked)).toEqual([text("(empty)")]);
    expect(await replay(answered, words)).toEqual([text(words.text)]);
  });

  test("goes on from a pause with the content as it was", async () => {
    const { fake, model } = await open();
    fake.respond = () => ({ content: [search], stopReason: "pause_turn" });
    const { content, stop } = await ask(model, { webSearch: true });
    expect(stop).toBe("pause");
    await ask(model, { webSearch: true, messages: [user(text("When?")), assistant(...content)] });
    expect(fake.requests[1].body.messages.at(-1)).toEqual({ role: "assistant", content: [search] });
  });

  test("is not offered to a proxy", async () => {
    const { fake, model } = await open(PROXY);
    await ask(model, { webSearch: true });
    expect(fake.requests[0].raw).not.toContain("web_search");
  });

  test("that the account has turned off names the setting", async () => {
    const { fake, model } = await open();
    fake.respond = () => ({ status: 400, message: "Web search is not enabled for this organization." });
    expect((await failure(ask(model, { webSearch: true }))).message).toContain("models.providers.anthropic.webSearch");
  });
});

test("a full window is reported, and an answer that the server abandoned is asked for again", async () => {
  const { fake, model } = await open();
  fake.respond = () => ({ stopReason: "model_context_window_exceeded" });
  expect((await ask(model)).stop).toBe("window");
  for (const stopReason of ["schema_enforcement_failed", "server_timeout"]) {
    fake.respond = () => ({ stopReason });
    expect(await failure(ask(model))).toBeInstanceOf(RetryLaterError);
  }
});

test("refused media are traced back to their files, past blocks that were left out", async () => {
  const { fake, model } = await open();
  const [fine, plan, nested] = [image(), pdf("a plan"), image()];
  const messages = [user(text(" "), fine, plan), assistant(call("a")), user(result("a", text("See:"), nested))];
  const blamed = async (answer) => {
    fake.respond = () => ({ status: 400, ...answer });
    const error = await failure(ask(model, { messages }));
    expect(error).toBeInstanceOf(BadMediaError);
    return error.files;
  };
  const paths = ["messages.0.content.1", "messages.2.content.0.content.1"];
  expect(await blamed({ errorCode: "media_processing_failed", details: { paths } })).toEqual([plan.file, nested.file]);
  expect(await blamed({ message: "messages.0.content.0.image.source.base64: too large" })).toEqual([fine.file]);
  expect(await blamed({ errorCode: "document_text_limit_exceeded" })).toEqual([]);
  expect(fake.requests[0].body.messages[0].content[1].source).toEqual({
    type: "base64",
    media_type: "application/pdf",
    data: base64("a plan"),
  });
});

test("a known model opens without a call, and another is asked about", async () => {
  const { models, model } = await open(DIRECT, { window: 500_000 });
  expect(model.traits.window).toBe(1_000_000);
  expect(models.addresses).toEqual([]);
  expect((await models.get("anthropic/claude-new-9")).traits).toMatchObject({ window: 500_000, maxOutput: 64_000 });
});

test("a check fails on an unknown model at Anthropic, and passes where it proves nothing", async () => {
  const answering = (status: number) => ({
    otherwise: (_, response) => sendJson(response, status, { error: { message: "No" } }),
  });
  const missing = await open(DIRECT, answering(404));
  expect(await failure(missing.model.check(signal))).toBeInstanceOf(AccountError);
  for (const status of [403, 404, 405, 501]) {
    await expect((await open(PROXY, answering(status))).model.check(signal)).resolves.toBeUndefined();
  }
});

test("a Google credentials file that is missing is the owner's to mend", async () => {
  const env = {
    ANTHROPIC_VERTEX_PROJECT_ID: "garden",
    GOOGLE_APPLICATION_CREDENTIALS: join(tempFolder(), "none.json"),
  };
  const { model } = await open(env, {}, "vertex/claude-sonnet-5-6");
  const error = await failure(model.check(signal));
  expect(error).toBeInstanceOf(AccountError);
  expect(error.message).toContain("GOOGLE_APPLICATION_CREDENTIALS");
});

test("a check fails on a retired model", async () => {
  const otherwise = (_, response) => sendJson(response, 200, { lifecycle: "retired" });
  expect((await failure((await open(DIRECT, { otherwise })).model.check(signal))).message).toContain("has retired");
});

test("a key that needs a workspace fails the check until one is named", async () => {
  const otherwise = ({ method, headers }, response) =>
    method === "GET" || headers["anthropic-workspace-id"] === "wrkspc_1"
      ? sendJson(response, 200, {})
      : sendJson(response, 400, { error: { message: "anthropic-workspace-id is required" } });
  const { model } = await open(DIRECT, { otherwise });
  expect((await failure(model.check(signal))).message).toContain("ANTHROPIC_WORKSPACE_ID");
  await (await open({ ...DIRECT, ANTHROPIC_WORKSPACE_ID: "wrkspc_1" }, { otherwise })).model.check(signal);
});

test.each([
  ["us.anthropic.claude-sonnet-4-6", "bedrock-runtime.eu-west-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/"],
  ["anthropic.claude-opus-4-6-v1", "bedrock-runtime.eu-west-1.amazonaws.com/model/"],
  ["anthropic.claude-haiku-4-5", "bedrock-mantle.eu-west-1.api.aws/"],
])("Bedrock's %s is called at its own endpoint, and signed", async (id, address) => {
  const env = { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: KEY, AWS_SECRET_ACCESS_KEY: "made-up" };
  const { fake, model, models } = await open(env, {}, `bedrock/${id}`);
  expect((await ask(model)).content).toEqual([text("OK.")]);
  expect(models.addresses).toEqual([expect.stringContaining(address)]);
  expect(fake.requests[0].headers.authorization).toContain(`Credential=${KEY}`);
});

test("a refusal costs nothing if it comes before any output, unless its category is billed", async () => {
  const { fake, model } = await open();
  const costOf = async (content, category) => {
    fake.respond = () => ({ content, stopReason: "refusal", stopDetails: { type: "refusal", category } });
    return (await ask(model)).dollars;
  };
  expect(await costOf([], "cyber")).toBe(0);
  expect(await costOf([], "bio")).toBeUndefined();
  expect(await costOf([text("First")], "cyber")).toBeUndefined();
});

test("a schema keeps only standard keywords, at any depth, and its names and values stay", async () => {
  const { fake, model } = await open();
  const tags = { type: "array", items: { anyOf: [{ type: "string", "x-order": 1, example: "red" }] } };
  const properties = { tags, nullable: { type: "object", nullable: true, default: { "x-kept": 1 } } };
  await ask(model, {
    tools: [{ name: "tag", description: "", inputSchema: { type: "object", properties, "x-a": 1 } }],
  });
  expect(fake.requests[0].body.tools[0].input_schema).toEqual({
    type: "object",
    properties: {
      tags: { type: "array", items: { anyOf: [{ type: "string", examples: ["red"] }] } },
      nullable: { type: ["object", "null"], default: { "x-kept": 1 } },
    },
  });
});

test.each(['{"path": "a.md", "content": "egg', '{"path": a.md}'])("the input %s is not guessed at", async (input) => {
  const { fake, model } = await open();
  fake.respond = () => ({ content: [{ type: "tool_use", name: "write", input }] });
  const [asked] = (await ask(model)).content;
  expect(asked.input).toEqual({});
  expect(asked.inputError).toContain(input);
});

describe("a gateway", () => {
  test("may start the message twice", async () => {
    const { fake, model } = await open(PROXY);
    fake.respond = () => ({ startsTwice: true });
    expect(await ask(model)).toMatchObject({ content: [text("OK.")], measured: true });
  });

  test("that leaves cached tokens out of its count is not believed, and they are booked", async () => {
    const { fake, model } = await open(PROXY);
    fake.respond = () => ({ usage: { input_tokens: 637 } });
    const reply = await ask(model, { promptTokens: 5696 });
    expect(reply).toMatchObject({ measured: false, usage: { input: 637, cacheRead: 5696 - 637 } });
    fake.respond = () => ({ usage: { input_tokens: 4000 } });
    expect((await ask(model, { promptTokens: 5696 })).measured).toBe(true);
  });

  test("may answer without a stream, or with an error as a 200", async () => {
    const bodies = [{ content: [text("Whole.")], stop_reason: "end_turn" }, { error: { message: "Unknown route" } }];
    const gateway = await running(
      serve(({ method }, response) => sendJson(response, 200, method === "POST" ? bodies.shift() : {})),
    );
    const model = await modelsAt(gateway, PROXY).get(SONNET);
    expect((await ask(model)).content).toEqual([text("Whole.")]);
    expect(await failure(ask(model))).toMatchObject({
      name: "RejectedError",
      message: expect.stringContaining("Unknown route"),
    });
  });

  test("that refuses eager input streaming is asked without it from then on", async () => {
    const { fake, model } = await open(PROXY);
    const isEager = ({ raw }) => raw.includes("eager_input_streaming");
    const refusal = { status: 400, message: "tools.0.custom.eager_input_streaming: Extra inputs are not permitted" };
    fake.respond = (request) => (isEager(request) ? refusal : "OK.");
    await ask(model);
    await ask(model);
    expect(fake.requests.map(isEager)).toEqual([true, false, false]);
  });
});
