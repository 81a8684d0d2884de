import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/ops/settings/load.js";
import { chatOf } from "../fakes/telegram.js";
import { filler, gate, toolResults, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GROUP, smallTail, startWorld } from "../support/world.js";
import {
  autoCompactions,
  expectNoOverflow,
  fillUntil,
  MINUTE,
  NO_ECONOMY,
  REFUSED,
  readStep,
  readSteps,
  requested,
  upkeepOrder,
} from "./setup.js";

const largest = (world) => Math.max(...world.requests("turn").map(({ tokens }) => tokens));

test("by default a chat compacts near its limit, once, and says so in the log, the chat and /status", async () => {
  const world = await startWorld({ window: 16_000 });
  expect(loadConfig({ BESOM_HOME: world.root }).warnings.join()).toContain("compaction.keepRecentTokens");
  await fillUntil(world, () => autoCompactions(world));
  expect(largest(world)).toBeGreaterThan(9000);
  expect(largest(world)).toBeLessThan(12_000);
  for (const word of ["yes", "no", "why", "well", "fine"]) await world.ask(word);
  await world.idle();
  expect(world.logged("embedded run auto-compaction start")).toHaveLength(1);
  expect(world.shown(/^🧹 Auto-compaction complete/)).toMatchObject([{ params: { disable_notification: true } }]);
  expect(await world.status()).toContain("🧹 Compactions: 1");
});

test("each of three automatic compactions and a manual one has exactly one flush before it", async () => {
  const world = await startWorld({ ...smallTail(), window: 10_000 });
  await fillUntil(world, () => autoCompactions(world) === 3);
  await world.fill(2);
  await world.compact();
  expect(upkeepOrder(world).join(" ")).toBe("flush summary ".repeat(4).trim());
});

test.each([
  ["a private chat with notifyUser off", false, {}],
  ["a group", true, { chat: chatOf(GROUP), reply_to_message: { message_id: 1, from: { id: 123456, is_bot: true } } }],
])("in %s a compaction shows only with /verbose on", async (_, notifyUser, extra) => {
  const world = await startWorld({ ...smallTail({ notifyUser }), window: 8000 });
  async function compactOnceMore() {
    for (const before = autoCompactions(world); autoCompactions(world) === before; await world.idle()) {
      await world.ask(filler(3000), { extra });
    }
  }
  await compactOnceMore();
  expect(world.shown(/🧹/)).toEqual([]);
  await world.send("/verbose on", { extra });
  await compactOnceMore();
  expect(world.shown(/🧹 Auto-compaction complete/)).toHaveLength(1);
});

test("the three parts of the provider's usage add up to the context, and that starts the compaction", async () => {
  const world = await startWorld({ defaults: NO_ECONOMY });
  for (let turn = 0; turn < 2; turn++) await world.ask("read", { steps: readSteps(world, 3, 45_000) });
  expect(autoCompactions(world)).toBe(0);
  const usage = { input_tokens: 40, cache_creation_input_tokens: 2000, cache_read_input_tokens: 190_000 };
  const cache_creation = { ephemeral_5m_input_tokens: 2000, ephemeral_1h_input_tokens: 0 };
  world.script.push({ usage: { ...usage, cache_creation } });
  await world.send("and now?");
  await until(() => autoCompactions(world));
  expect(world.logged("embedded run auto-compaction start")[0].tokens).toBeCloseTo(192_040, -2);
});

test("ten calls of 30,000 tokens in one turn are a context of 30,000, and compact nothing", async () => {
  const world = await startWorld({ defaults: NO_ECONOMY });
  await world.ask("read", { steps: [...readSteps(world, 3, 38_000), ...Array(9).fill(readStep(world, 9, 100))] });
  expect(await world.status()).toMatch(/Context: 3[01],\d{3} .*Compactions: 0/s);
  expect(upkeepOrder(world)).toEqual([]);
});

test.each([
  ["Japanese", "あしたの午後は庭に水をやって、市場で果物を買います。"],
  ["Russian", "Завтра я полью сад и куплю фрукты. "],
])("a chat in %s compacts before its window is full, and keeps a tail of real tokens", async (_, sentence) => {
  const world = await startWorld({ ...smallTail({ keepRecentTokens: 2000 }), window: 12_000 });
  const first = await world.ask("hi");
  for (let turn = 0; !autoCompactions(world); await world.idle()) {
    await world.ask(sentence.repeat(12), { reply: `${sentence.repeat(12)}${turn++}` });
  }
  expectNoOverflow(world);
  const tail = (await world.ask("hi")).tokens - first.tokens;
  expect(tail).toBeGreaterThan(1800);
  expect(tail).toBeLessThan(3000);
});

test("a turn that crosses the limit goes on from its next call, with its request word for word", async () => {
  const world = await startWorld({ window: 24_000 });
  const request = "compare all the quotes from the roofers, and mind the gutters";
  await world.ask(request, { steps: readSteps(world, 30, 4000) });
  const calls = world.requests("turn");
  expect(calls).toHaveLength(31);
  for (const [step, call] of calls.entries()) {
    expect(call.raw).toContain(request);
    if (step) expect(wordsOf(toolResults(call).at(-1))).toContain(`mid${step - 1}x`);
  }
  expect(calls.at(-1).raw).not.toContain("mid0x");
  expectNoOverflow(world);
});

test("while upkeep is slow the chat goes on, and only a request that cannot fit waits for it", async () => {
  const world = await startWorld({ ...smallTail(), window: 16_000 });
  const { opened, open } = gate();
  world.bend = (kind) => kind === "flush" && opened;
  while (!(await world.state())?.compaction) await world.fill(1);
  await requested(world, "flush");
  await world.fill(3);
  const waiting = world.ask("read it", { steps: [readStep(world, 0, 16_000)] });
  await until(async () => (await world.state()).turn?.phase.kind === "awaitingCompaction");
  open();
  expect((await waiting).raw).toContain("mid0x");
  expectNoOverflow(world);
});

test("with compaction off nothing happens before the window is full, and then it recovers and flushes", async () => {
  const defaults = { compaction: { enabled: false }, contextTokens: 12_000 };
  const world = await startWorld({ defaults });
  await fillUntil(world, () => upkeepOrder(world).length);
  expect(largest(world)).toBeGreaterThan(10_000);
  expect(largest(world)).toBeLessThan(12_000);
  await world.fill(3);
  await world.compact();
  await world.ask("one more thing");
  await world.send("/new");
  await world.idle();
  // A history that overflows takes more than one call.
  expect(upkeepOrder(world).join(" ")).toMatch(/^(flush )+(summary )+flush summary$/);
});

test("the byte limit starts a normal compaction, far below the window", async () => {
  const world = await startWorld({ defaults: { compaction: { maxActiveTranscriptBytes: "20kb" } } });
  const soul = world.file("SOUL.md", filler(6000, 900));
  const marks = await fillUntil(world, () => autoCompactions(world));
  expect(marks).toHaveLength(7);
  expect(upkeepOrder(world)).toEqual(["flush", "summary"]);
  const { raw } = await world.ask("go on");
  expect([raw.includes(marks[0]), raw.includes(marks.at(-1))]).toEqual([false, true]);
  expect(raw).toContain(world.read(soul));
});

test("after a failure it backs off, and repeats neither the flush nor the notice", async () => {
  const world = await startWorld({ ...smallTail(), window: 24_000 });
  world.bend = (kind) => kind === "summary" && { status: 401 };
  const marks = await fillUntil(world, () => world.shown(/Compaction failed/).length);
  await world.fill(3);
  expect(upkeepOrder(world)).toEqual(["flush", "summary"]);
  world.skip(6 * MINUTE);
  await fillUntil(world, () => world.logged("compaction failed").length === 2);
  expect(world.requests("turn").at(-1).raw).toContain(marks[0]);

  world.bend = undefined;
  world.skip(11 * MINUTE);
  await fillUntil(world, () => autoCompactions(world));
  expect(world.requests("flush")).toHaveLength(1);
  expect(world.shown(/Compaction failed/)).toHaveLength(1);
});

test("a /compact that failed long ago does not rob the next compaction of its flush", async () => {
  const world = await startWorld({ ...smallTail(), window: 10_000 });
  await world.fill(3);
  world.bend = (kind) => kind === "summary" && REFUSED;
  await world.compact();
  world.bend = undefined;
  world.skip(60 * MINUTE);
  await fillUntil(world, () => autoCompactions(world));
  expect(world.requests("flush")).toHaveLength(2);
});

test("a result of 2 MB is capped, and a history of twice the window is summarised in pieces that fit", async () => {
  const world = await startWorld(smallTail());
  const step = use("read", { path: world.file("huge.txt", `${filler(2000)}\n`.repeat(1000)) });
  const marks = await world.fill(16);
  expect(wordsOf(toolResults(await world.ask("read it", { steps: [step] }))[0]).length).toBeLessThan(51_000);
  await world.idle();
  await world.restart(() => {
    const path = join(world.root, "config.json5");
    writeFileSync(path, world.read("../config.json5").replace("200000", "12000"));
  });
  const sent = world.anthropic.requests.length;
  expect(await world.compact()).toContain("complete");
  await world.ask("go on");
  expect(world.anthropic.requests.slice(sent).filter(({ tokens }) => tokens > 12_000)).toEqual([]);
  const shown = world.requests("summary").map(({ raw }) => raw);
  expect(shown.length).toBeGreaterThan(2);
  for (const mark of marks) expect(shown.join()).toContain(mark);
});
