import { expect, onTestFinished, test } from "vitest";
import { openModels } from "../../src/cli/wiring/probes.js";
import { allowedMs } from "../../src/compaction/caller.js";
import { createModels } from "../../src/model/registry/models.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { mayRun } from "../../src/requests/server-queue.js";
import { startLlama } from "../fakes/llama.js";
import { startOllama } from "../fakes/ollama.js";
import { running } from "../model/support.js";
import { silentLog } from "../support/log.js";
import { FLUSHED_NOTE, filler, gate, kindOf, never, summaryFor } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

const promptOf = ({ body }) => body.messages.map(({ role, content }) => `<${role}>${content}`).join("");

async function onLlama(state = {}, compaction = {}) {
  const llama = await running(startLlama(state));
  const world = await startWorld({
    ...smallTail(compaction, { model: "llamacpp/model" }),
    settings: { models: { providers: { llamacpp: { baseUrl: llama.url } } } },
  });
  llama.respond = world.anthropic.respond;
  onTestFinished(() => expect(llama.requests.find(({ invalid }) => invalid)).toBeUndefined());
  const requests = (kind) => llama.requests.filter((request) => kindOf(request) === kind);
  return { llama, world, requests };
}

test("start-up refuses a local model whose window is too small, but not one that is only down", async () => {
  async function open(state) {
    const { url } = await running(startOllama(state));
    const defaults = { model: "ollama/llama3.1:8b" };
    const settings = settingsSchema.parse({
      agents: { defaults },
      models: { providers: { ollama: { baseUrl: url } } },
    });
    return openModels(settings, createModels({ settings, env: {}, log: silentLog }));
  }
  await expect(open({ trained: 4096 })).rejects.toThrow(/window of 4096 tokens/);
  await expect(open({ up: false })).resolves.toBeUndefined();
});

test("a history is not compacted to the assumed window of a local model that was down at the start", async () => {
  const { llama, world, requests } = await onLlama({ window: 131_072 });
  await world.ask(filler(70_000, 1));
  await world.ask(filler(70_000, 2));
  await world.idle();
  await world.restart(() => {
    llama.state.up = false;
  });
  expect((await world.send("are you there?")).text).toMatch(/cannot be reached.*I will answer when it is back/);
  llama.state.up = true;
  await world.send("and now?", { awaits: /OK/ });
  expect(requests("turn").at(-1).raw).toContain(filler(70_000, 1));
  expect(await world.compactions()).toBe(0);
});

test("the flush and the summary extend the chat's own prompt, however long ago that was sent", async () => {
  const { llama, world, requests } = await onLlama();
  await world.fill(4);
  const cached = promptOf(requests("turn").at(-1));
  const from = llama.requests.length;
  world.skip(3_600_000);
  expect(await world.compact()).toContain("complete");
  const upkeep = llama.requests.slice(from, llama.requests.indexOf(requests("summary")[0]) + 1);
  for (const request of upkeep) expect(promptOf(request).startsWith(cached)).toBe(true);
  expect(world.notes()).toContain(FLUSHED_NOTE);
});

test("a correction does not have the server read the instruction again", async () => {
  const { llama, world, requests } = await onLlama();
  await world.fill(4);
  world.bend = (kind) => kind === "summary" && "Hello friend!";
  expect(await world.compact()).toContain("failed");
  const [first] = requests("summary");
  for (const { raw } of llama.requests.slice(llama.requests.indexOf(first))) expect(raw).toContain("need no summary");
});

test("after a compaction the server reads the new prefix before the user writes", async () => {
  const { llama, world, requests } = await onLlama();
  await world.fill(4);
  await world.compact();
  await world.idle();
  const warmed = promptOf(llama.requests.at(-1)).replace(/<user>[^<]*$/, "");
  await world.ask("go on");
  expect(warmed).toContain("besom-summary");
  expect(promptOf(requests("turn").at(-1)).startsWith(warmed)).toBe(true);
});

test("a summary for a chat that has overflowed is still made on a start of its prompt", async () => {
  const { world, requests } = await onLlama({ window: 12_000 }, { enabled: false, keepRecentTokens: 20_000 });
  while (!requests("summary").length) await world.ask(filler(6000, requests("turn").length));
  const [summary] = requests("summary");
  const start = promptOf(summary).replace(/(<user>|\n\n)<housekeeping kind[\s\S]*$/, "");
  expect(start.length).toBeGreaterThan(10_000);
  expect(requests("turn").some((turn) => promptOf(turn).startsWith(start))).toBe(true);
});

test("a summary gives way to a reply, and goes on from its last word on the chat's newest prompt", async () => {
  const { llama, world, requests } = await onLlama();
  await world.fill(4);
  const streamed = gate();
  async function* begun() {
    yield "## Context\nThey keep bees and ";
    yield "gees";
    streamed.open();
    await never();
  }
  let rest;
  world.bend = (kind, request) => {
    if (request.body.messages.at(-1).role === "assistant") return rest;
    if (kind !== "summary") return undefined;
    rest = summaryFor(request).replace(/^## Context\n.*/, " geese.");
    return { deltas: begun() };
  };
  world.telegram.say(OWNER, "/compact");
  await streamed.opened;
  await world.ask("a question in between");
  expect(requests("summary")[0].aborted).toBe(true);
  await world.sees(/Compaction complete/);

  const resumed = llama.requests.find(({ body }) => body.messages.at(-1).role === "assistant");
  expect(resumed.raw).toContain("a question in between");
  expect((await world.send("/summary")).text).toContain("They keep bees and geese.");
  expect(world.logged("model call failed")).toEqual([]);
});

test("two replies that would overfill the server's shared window take turns", async () => {
  const { world, requests } = await onLlama({ window: 12_000 });
  const first = gate();
  world.bend = () => (requests("turn").length === 1 ? first.opened : undefined);
  world.telegram.say(OWNER, filler(8000));
  await until(() => requests("turn").length === 1);
  world.telegram.say(GUEST, filler(8000));
  await until(async () => (await world.redis.hlen((await world.redis.keys("besom:local-server:*"))[0])) === 2);
  expect(requests("turn")).toHaveLength(1);
  first.open();
  await until(() => world.shown(/OK/).length === 2);
});

test("a model without tools chats, is not told of any, and saves its notes as marked lines", async () => {
  const { llama, world } = await onLlama({ tools: false });
  await world.fill(4);
  world.bend = (kind) => kind === "flush" && "Sure:\n- NOTE: The user keeps geese.\nThat is all.";
  expect(await world.compact()).toContain("complete");
  expect(world.notes()).toContain("The user keeps geese.");
  expect(world.notes()).not.toMatch(/Sure|That is all/);
  for (const { body, raw } of llama.requests)
    expect([body.tools, /(Use|Call) remember/.test(raw)]).toEqual([undefined, false]);
});

test("replies share the server while they fit, in order, and a background call runs only alone", () => {
  const ticket = (place, tokens, isBackground = false) => ({ id: `${place}`, place, tokens, isBackground });
  const running = (...all) => all.map((each) => mayRun(each, all, 100));
  expect(running(ticket(1, 150))).toEqual([true]);
  expect(running(ticket(1, 50), ticket(2, 50), ticket(3, 1))).toEqual([true, true, false]);
  expect(running(ticket(1, 10, true), ticket(2, 10))).toEqual([false, false]);
  expect(running(ticket(1, 10, true), ticket(2, 10, true))).toEqual([true, false]);
});

test("a local model has no deadline for upkeep unless the settings give one", () => {
  const allowed = (seconds, isLocal) => ["flush", "summary"].map((purpose) => allowedMs(purpose, seconds, isLocal));
  expect(allowed(undefined, false)).toEqual([30_000, 180_000]);
  expect(allowed(undefined, true)).toEqual([undefined, undefined]);
  expect(allowed(900, true)).toEqual([300_000, 900_000]);
});

test("a model whose server was down at first is not told of tools that it turns out to lack", async () => {
  const { llama, world, requests } = await onLlama({ up: false, tools: false });
  await world.send("remind me at five", { awaits: /I will answer/ });
  llama.state.up = true;
  world.skip(6000);
  await world.sees(/OK/);
  expect(requests("turn")[0].raw).toContain("You have no tools");
});

test("/model to a smaller window during an outage has the new model write the summary", async () => {
  const { world } = await onLlama({ window: 12_000 });
  await world.send("/model sonnet", { awaits: /is now/ });
  await world.fill(14);
  world.bend = (_, { body }) => body.model.includes("claude") && { status: 529, headers: { "retry-after": "600" } };
  await world.send("book the table", { awaits: /I will answer/ });
  await world.send("/model default", { awaits: /^OK/ });
});

test.each([
  ["is stopped", (text) => ({ deltas: endless(text) })],
  [
    "fills the window",
    (text) => ({ deltas: [text.repeat(6)], stopReason: "max_tokens", usage: { completion_tokens: 16_000 } }),
  ],
])("a summary that rambles and %s is refused, and the history is not read anew for it", async (_, rambling) => {
  const { world, requests } = await onLlama();
  await world.fill(4);
  world.bend = (kind) => kind === "summary" && rambling(filler(1000));
  expect(await world.compact()).toMatch(/failed.*too long/);
  expect(requests("summary").map(({ raw }) => raw.includes("<besom-conversation>"))).toEqual([false, false]);
});

async function* endless(text) {
  for (let count = 0; count < 20; count++) yield text;
  await never();
}
