import { expect, onTestFinished, test } from "vitest";
import { startOllama } from "../fakes/ollama.js";
import { filler, gate, kindOf, never, summaryFor, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";
import { MINUTE, REFUSED, readSteps, requested } from "./setup.js";

const contextIn = (status) => Number(status.match(/Context: ([\d,]+)/)[1].replaceAll(",", ""));

test("old turns become one appended entry, recent ones stay word for word, and nothing stored changes", async () => {
  const world = await startWorld(smallTail());
  expect(await world.compact()).toMatch(/^🧹 Nothing to compact/);
  const marks = await world.fill(6);
  const [stored, before] = [await world.transcript(), await world.status()];
  expect(Math.abs(contextIn(before) - world.requests("turn").at(-1).tokens - 400)).toBeLessThan(100);

  expect(await world.compact()).toMatch(/^🧹 Compaction complete: [\d,]+ → [\d,]+ tokens/);
  await world.idle();
  const entries = await world.transcript();
  expect(entries.slice(0, stored.length)).toEqual(stored);
  expect(entries.slice(stored.length).map(({ kind }) => kind)).toEqual(["compaction", "prefix"]);

  const after = await world.status();
  expect(entries.at(-2).tokensAfter).toBe(contextIn(after));
  const next = await world.ask("what is 12 times 12?");
  expect(marks.filter((mark) => next.raw.includes(mark))).toEqual(marks.slice(-2));
  for (const { text } of stored.filter(({ kind }) => kind === "user").slice(-2)) expect(next.raw).toContain(text);
  expect(wordsOf(next.body.messages[0])).toMatch(/background, not a new request.*They talked/s);
  expect(wordsOf(next.body.messages.at(-1))).toMatch(
    /^<besom-message[^>]*>\nwhat is 12 times 12\?\n<\/besom-message>$/,
  );

  expect(after).toContain("Compactions: 1");
  expect(contextIn(after)).toBeLessThan(contextIn(before) - 2000);
  expect(Math.abs(contextIn(after) / next.tokens - 1)).toBeLessThan(0.1);
});

test.each([
  ["warm", 0],
  ["cold", 10 * MINUTE],
])("with the cache %s, each summary call sees the last summary and all that leaves the context", async (_, pause) => {
  const world = await startWorld(smallTail());
  const rule = "nigdy nie usuwaj notatki bez pytania";
  // Like a faithful model, it keeps the rule for as long as it is shown it.
  world.bend = (kind, request) =>
    kind === "summary" && summaryFor(request, request.raw.includes(rule) ? rule : "Lost.");
  await world.ask(`${rule}. Faktura to INV-20931`);
  for (let round = 0; round < 3; round++) {
    await world.fill(3);
    await world.ask(`fact${round}x is the newest`);
    world.skip(pause);
    await world.compact();
  }
  const [first, second, third] = world.requests("summary");
  expect(second.raw).toContain("fact0x");
  expect(third.raw).toContain("fact1x");
  expect(first.raw).toMatch(/Write in the conversation's language.*quoted in their own words.*## Language/);
  const { raw } = await world.ask("ok");
  expect(raw).toContain(rule);
  expect(raw).toContain("INV-20931");
});

test("the flush and the summary read the chat's cached prefix", async () => {
  const world = await startWorld({ ...smallTail(), thinking: true });
  await world.fill(10);
  await world.compact();
  for (const { usage, tokens } of [...world.requests("flush"), ...world.requests("summary")]) {
    expect(usage.cache_read_input_tokens / tokens).toBeGreaterThan(0.9);
  }
  expect(world.requests("summary")).toHaveLength(1);
});

test("the model is not told to stop summarising at words that were also said earlier", async () => {
  const world = await startWorld(smallTail());
  for (let day = 0; day < 5; day++)
    await world.ask(`My daily report: ${filler(200)}`, { reply: filler(2800, day + 50) });
  await world.compact();
  expect(wordsOf(world.requests("summary")[0].body.messages.at(-1))).toMatch(/The messages from "topic53 /);
});

test("identifiers are carried from a result that pruning has cleared, unless the policy is off", async () => {
  for (const identifierPolicy of ["strict", "off"]) {
    const world = await startWorld({ ...smallTail({ identifierPolicy }), window: 30_000 });
    const path = world.file("log.txt", `${filler(15_000)} build 9f8c2a1e77b4 ${filler(15_000)}`);
    await world.ask("read it", { steps: [use("read", { path })] });
    await world.fill(3);
    world.skip(61 * MINUTE);
    expect((await world.ask("so?")).raw).not.toContain("9f8c2a1e77b4");
    await world.compact();
    expect((await world.ask("go on")).raw.includes("9f8c2a1e77b4")).toBe(identifierPolicy === "strict");
  }
});

test("when every summary call fails, the user is told and the history stays", async () => {
  const world = await startWorld(smallTail());
  await world.ask("the gate code is 7315");
  await world.fill(3);
  world.bend = (kind) => kind === "summary" && { status: 500 };
  expect(await world.compact()).toMatch(/Compaction failed.*kept as it was/);
  expect((await world.ask("go on")).raw).toContain("the gate code is 7315\\n</besom-message>");
  expect(await world.compactions()).toBe(0);
});

test.each([
  ["is corrected once", {}, ["Sure!"], 2, 1],
  ["is not stored if its correction fails too", {}, ["Sure!", "Sure!"], 2, 0],
  ["is corrected as often as maxRetries says", { qualityGuard: { maxRetries: 2 } }, ["Sure!", "Sure!"], 3, 1],
  ["is stored unaudited with the guard off", { qualityGuard: { enabled: false } }, ["Sure!"], 1, 1],
  ["is stored unaudited in default mode", { mode: "default" }, ["Sure!"], 1, 1],
  ["is not stored in any mode if it says nothing", { mode: "default" }, ["NO_REPLY"], 1, 0],
  ["is not stored if it is a refusal", { mode: "default" }, [{ stopReason: "refusal" }], 1, 0],
])("a summary without its headings %s", async (_, compaction, answers, calls, stored) => {
  const world = await startWorld(smallTail(compaction));
  const [oldest] = await world.fill(3);
  const left = [...answers];
  world.bend = (kind) => kind === "summary" && left.shift();
  expect(await world.compact()).toMatch(stored ? /complete/ : /failed/);
  expect(world.requests("summary").map(({ raw }) => raw.includes("last attempt was refused"))).toEqual(
    Array.from({ length: calls }, (_, call) => call > 0),
  );
  expect((await world.ask("go on")).raw.includes(oldest)).toBe(!stored);
});

test("a summary call that asks for a tool runs none, and is made again in plain text", async () => {
  const world = await startWorld(smallTail());
  await world.fill(3);
  world.bend = (kind, { body }) => kind === "summary" && body.tools && use("write", { path: "x.txt", content: "x" });
  expect(await world.compact()).toContain("complete");
  expect(() => world.read("x.txt")).toThrow("ENOENT");
});

test("a summary that hangs holds nobody up, and is abandoned at the deadline", async () => {
  const world = await startWorld(smallTail({ timeoutSeconds: 2.007, memoryFlush: { enabled: false } }));
  await world.fill(3);
  world.bend = (kind) => kind === "summary" && never();
  const outcome = world.compact();
  const call = await requested(world, "summary");
  await Promise.all([world.ask("still there?", { reply: "Yes." }), world.ask("hi", { user: GUEST, reply: "Yes." })]);
  expect(await outcome).toMatch(/failed\. The model did not answer in time/);
  await until(() => call.aborted);
});

test("a message sent during a summary is answered at once, and once, and outlasts the compaction", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(3);
  const { opened, open } = gate();
  world.bend = (kind) => kind === "summary" && opened;
  const outcome = world.compact();
  await requested(world, "summary");
  await world.ask("the code is now blue heron", { reply: "Noted." });
  open();
  expect(await outcome).toContain("complete");
  const { raw } = await world.ask("go on");
  expect([raw.includes("blue heron"), raw.includes(oldest)]).toEqual([true, false]);
  expect(world.shown(/Noted/)).toHaveLength(1);
});

test("a compaction that a crash cut off goes on after the restart, without a second flush", async () => {
  const world = await startWorld(smallTail());
  await world.fill(3);
  world.bend = (kind) => kind === "summary" && never();
  world.telegram.say(OWNER, "/compact");
  await requested(world, "summary");
  await world.restart(() => {
    world.bend = undefined;
  });
  await world.sees(/Compaction complete/);
  expect(world.requests("flush")).toHaveLength(1);
});

test("/new calls off a summary and makes none, and the old session stays stored", async () => {
  const world = await startWorld(smallTail());
  const marks = await world.fill(3);
  world.bend = (kind) => kind === "summary" && never();
  world.telegram.say(OWNER, "/compact");
  const call = await requested(world, "summary");
  await world.send("/new", { awaits: /New session/ });
  await until(() => call.aborted);
  expect((await world.ask("hello")).raw).not.toMatch(/topic\d|besom-summary note/);
  await world.idle();
  expect(world.requests("summary")).toHaveLength(1);
  expect(world.shown(/failed/)).toEqual([]);
  expect(await world.compactions()).toBe(0);
  for (const mark of marks) expect(JSON.stringify(await world.transcript(1))).toContain(mark);
});

test("a job that is cancelled while the chat still waits for it reports that, and leaves the chat free", async () => {
  const world = await startWorld(smallTail());
  await world.fill(3);
  world.bend = (kind) => kind === "summary" && never();
  const outcome = world.compact();
  await requested(world, "summary");
  const { chat, compaction } = await world.state();
  const [channel] = await world.redis.pubsub("CHANNELS", "*interrupt*");
  await world.redis.publish(channel, JSON.stringify({ chatId: chat.id, kind: "cancel", compactionId: compaction.id }));
  expect(await outcome).toContain("called off");
});

async function withLocalSummariser(window, served) {
  const ollama = await startOllama({ trained: served });
  onTestFinished(() => ollama.close());
  const asked = () => ollama.requests.filter((request) => kindOf(request) !== "read");
  ollama.respond = (request) =>
    kindOf(request) === "read" ? "." : summaryFor(request, `part${asked().length}x ${filler(1500)}`);
  const world = await startWorld({
    ...smallTail({ model: "local" }, { models: { "ollama/llama3.1:8b": { alias: "local" } } }),
    settings: { models: { providers: { ollama: { baseUrl: ollama.url } } } },
    window,
  });
  return { world, ollama, asked };
}

test("a small local summariser gets chunks that fit it, each with the focus and the summary so far", async () => {
  const { world, asked } = await withLocalSummariser(200_000, 4096);
  const marks = await world.fill(4);
  const request = `${filler(9000, 700)} unfinished`;
  await world.ask(request, { steps: readSteps(world, 6, 3000) });
  const focus = "벌".repeat(800);
  expect(await world.compact(`/compact ${focus}`)).toContain("complete");
  const firstRound = asked().length;
  expect(firstRound).toBeGreaterThan(3);
  for (const [index, { raw }] of asked().entries()) {
    expect(raw).toContain(focus);
    if (index) expect(raw).toContain(`part${index}x`);
  }
  for (const mark of [...marks, "unfinished", "head0x"])
    expect(asked().some(({ raw }) => raw.includes(mark))).toBe(true);
  expect((await world.ask("go on")).raw).toContain(request);

  // The carried request is now larger than a chunk.
  await world.fill(2);
  expect(await world.compact()).toContain("complete");
  expect(asked()[firstRound].raw).toContain(`part${firstRound}x`);
  expect(asked().filter(({ tokens, body }) => tokens + body.options.num_predict > 4096)).toEqual([]);
  expect(new Set(asked().map(kindOf))).toEqual(new Set(["summary"]));
  expect(world.requests("summary")).toEqual([]);
});

test("the summariser's larger window is not the chat's, and no other model stands in for it", async () => {
  const { world, ollama } = await withLocalSummariser(16_000, 131_072);
  await world.fill(3);
  ollama.respond = () => REFUSED;
  expect(await world.compact()).toContain("failed");
  expect(world.requests("summary")).toEqual([]);
  expect(await world.status()).toContain("/ 16,000 tokens");
});
