import { expect, test } from "vitest";
import { createModels } from "../../src/model/registry/models.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { profileFor } from "../../src/requests/profile.js";
import { silentLog } from "../support/log.js";
import { toolResults, wordsOf } from "../support/script.js";
import { startWorld } from "../support/world.js";
import { MINUTE, NO_ECONOMY, REFUSED, readStep, readSteps } from "./setup.js";

async function havingRead(contextPruning, { files = 4, chars = 16_000, ...options } = {}) {
  const world = await startWorld({ window: 48_000, defaults: { ...NO_ECONOMY, contextPruning }, ...options });
  await world.ask("read them", { steps: readSteps(world, files, chars) });
  for (let turn = 0; turn < 2; turn++) await world.ask("thanks");
  return world;
}
const isTrimmed = ({ raw }) => raw.includes("head0x") && !raw.includes("mid0x");

const KEY = { ANTHROPIC_API_KEY: "key" };
const PROXY = { ...KEY, ANTHROPIC_BASE_URL: "https://proxy.example" };
test.each([
  ["anthropic/claude-sonnet-5-6", KEY, "server", "server", 30],
  ["anthropic/claude-sonnet-5-6", { ...KEY, ANTHROPIC_BASE_URL: "https://api.anthropic.com/" }, "server", "server", 30],
  ["anthropic/claude-sonnet-5-6", PROXY, "client", "client", 30],
  ["anthropic/claude-sonnet-5-6", { ANTHROPIC_AUTH_TOKEN: "token" }, "client", "client", 60],
  [
    "bedrock/anthropic.claude-sonnet-5-6",
    { AWS_BEARER_TOKEN_BEDROCK: "key", AWS_REGION: "us-east-1" },
    "off",
    "client",
    30,
  ],
  [
    "foundry/claude-sonnet-5-6",
    { ANTHROPIC_FOUNDRY_API_KEY: "key", ANTHROPIC_FOUNDRY_RESOURCE: "r" },
    "off",
    "client",
    30,
  ],
  ["google/gemini-3-pro", { GEMINI_API_KEY: "key" }, "off", "client", 30],
])("%s with %j prunes: %s by default, %s when asked; heartbeat %i min", async (model, env, usual, asked, minutes) => {
  function profile(defaults) {
    const settings = settingsSchema.parse({ agents: { defaults } });
    const fetch = async () => new Response("{}", { status: 404 });
    return profileFor({ settings, models: createModels({ settings, env, log: silentLog, fetch }) }, model);
  }
  expect(await profile({})).toMatchObject({ pruning: { side: usual }, heartbeatMs: minutes * MINUTE });
  expect(await profile({ contextPruning: { mode: "cache-ttl" }, heartbeat: { every: "7m" } })).toMatchObject({
    pruning: { side: asked },
    heartbeatMs: 7 * MINUTE,
  });
});

test("on Anthropic's own endpoint the request asks the server to clear, and /status shows what it did", async () => {
  const tools = { allow: ["re*", "write"], deny: ["recall"] };
  const world = await havingRead({ ttl: "1m", tools }, { direct: true, window: 200_000, files: 6, chars: 48_000 });
  world.skip(120 * MINUTE);
  const appliedEdits = [{ type: "clear_tool_uses_20250919", cleared_tool_uses: 3, cleared_input_tokens: 36_000 }];
  world.script.push({
    appliedEdits,
    usage: { input_tokens: 37_000, cache_creation_input_tokens: 0, cache_creation: null },
  });
  await world.send("and now?");

  const { body, headers, raw } = world.requests("turn").at(-1);
  const kept = body.tools.map(({ name }) => name).filter((name) => !["read", "remember", "write"].includes(name));
  expect(kept).toContain("recall");
  expect(headers["anthropic-beta"]).toContain("context-management-2025-06-27");
  expect(body.context_management).toEqual({
    edits: [
      {
        type: "clear_tool_uses_20250919",
        trigger: { type: "input_tokens", value: 60_000 },
        keep: { type: "tool_uses", value: 3 },
        clear_at_least: { type: "input_tokens", value: 12_500 },
        clear_tool_inputs: false,
        exclude_tools: kept,
      },
    ],
  });
  expect(raw).toContain("mid0x");
  expect((await world.transcript()).map(({ kind }) => kind)).not.toContain("projection");
  expect(await world.status()).toMatch(/Context: 37,0\d\d .*3 tool results cleared by the server \(36,000 tokens\)/s);
});

test("the cache is marked before the oldest result that the server left whole, and the oldest that it must keep", async () => {
  const world = await havingRead({}, { direct: true, window: 200_000, files: 7, chars: 48_000 });
  const markedCalls = ({ body }) => {
    const calls = body.messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_use");
    return calls.flatMap(({ cache_control }, index) => (cache_control ? index : []));
  };
  const turns = world.requests("turn");
  expect([turns[4], turns.at(-1)].map(markedCalls)).toEqual([[0], [0, 4]]);

  const appliedEdits = [{ type: "clear_tool_uses_20250919", cleared_tool_uses: 4, cleared_input_tokens: 48_000 }];
  world.script.push({ appliedEdits });
  await world.send("and now?");
  const next = await world.ask("so?");
  expect([markedCalls(next), next.raw.match(/cache_control/g).length]).toEqual([[4], 4]);
});

test("the marks stay valid beside thinking and parallel calls, after /undo, and in a flush and a summary", async () => {
  const world = await startWorld({
    direct: true,
    thinking: true,
    defaults: { compaction: { keepRecentTokens: 1000 } },
  });
  const calls = readSteps(world, 12, 24_000).flatMap(({ content }) => content);
  const steps = [
    [0, 1],
    [1, 6],
    [6, 8],
    [8, 12],
  ].map(([from, to]) => ({ content: calls.slice(from, to) }));
  await world.ask("Read them.", { steps });
  await world.fill(1);
  await world.send("/undo");
  await world.fill(2);
  expect(await world.compact()).toContain("complete");
  const { requests } = world.anthropic;
  expect(requests.filter(({ invalid }) => invalid)).toEqual([]);
  const marks = (kind) => Math.max(...world.requests(kind).map(({ raw }) => raw.split("cache_control").length - 1));
  expect(["turn", "flush", "summary"].map(marks)).toEqual([4, 4, 4]);
});

test("with a token the client prunes, after an hour, and the server is not asked to", async () => {
  const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: "sk-ant-oat-test" };
  const world = await havingRead({}, { direct: true, env });
  world.skip(59 * MINUTE);
  expect(isTrimmed(await world.ask("so?"))).toBe(false);
  world.skip(61 * MINUTE);
  expect(isTrimmed(await world.ask("so?"))).toBe(true);
  expect(world.anthropic.requests.filter(({ body }) => body.context_management)).toEqual([]);
});

test("with pruning off, neither side prunes", async () => {
  const world = await havingRead({ mode: "off" }, { direct: true });
  world.skip(600 * MINUTE);
  const request = await world.ask("so?");
  expect([isTrimmed(request), request.body.context_management]).toEqual([false, undefined]);
});

test("the clock runs from the start of the last request that succeeded", async () => {
  const world = await havingRead({ mode: "cache-ttl" });
  for (let turn = 0; turn < 2; turn++) {
    world.skip(4 * MINUTE);
    expect(isTrimmed(await world.ask("so?"))).toBe(false);
  }
  world.bend = () => void world.skip(2 * MINUTE);
  await world.ask("take your time");
  world.bend = undefined;
  world.skip(2 * MINUTE);
  world.script.push(REFUSED);
  await world.send("this one fails");
  expect(isTrimmed(world.requests("turn").at(-1))).toBe(false);
  world.skip(1.5 * MINUTE);
  expect(isTrimmed(await world.ask("so?"))).toBe(true);
});

test("a round is recorded beside the whole results, resets the clock, and gives the same bytes after a restart", async () => {
  const world = await havingRead({ mode: "cache-ttl" });
  await world.ask("one more", { steps: [readStep(world, 9, 16_000)] });
  world.skip(6 * MINUTE);
  world.script.push(REFUSED);
  await world.send("this one fails");
  const pruned = toolResults(world.requests("turn").at(-1)).map(wordsOf);
  expect(pruned.map(({ length }) => length < 3100)).toEqual([true, true, true, true, false]);
  expect((await world.state()).pruneClock).toBeGreaterThan(Date.now() - MINUTE);

  const before = await world.ask("so?");
  await world.idle();
  await world.restart();
  const after = await world.ask("and after a restart?");
  expect(toolResults(after).map(wordsOf)).toEqual(pruned);
  expect(after.usage.cache_read_input_tokens).toBe(before.tokens);
  expect(JSON.stringify(await world.transcript())).toContain("mid0x");
  expect(await world.status()).toContain("4 tool results trimmed");
});

test("above half the window the oldest results are cleared", async () => {
  const world = await havingRead({ mode: "cache-ttl" }, { files: 26, chars: 3900 });
  world.skip(6 * MINUTE);
  const request = await world.ask("so?");
  expect(wordsOf(toolResults(request)[0])).toBe("[Old tool result content cleared]");
  expect(request.raw).toContain("mid25x");
  expect(request.tokens).toBeLessThan(24_100);
});
