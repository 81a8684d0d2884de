import { expect, test } from "vitest";
import { gate, never, toolResults, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";
import { autoCompactions, expectNoOverflow, NO_ECONOMY, readStep, requested, TOO_LONG, upkeepOrder } from "./setup.js";

test.each([
  ["a 400", TOO_LONG],
  ["a 413", { status: 413 }],
  ["a window that fills as the model writes", { stopReason: "model_context_window_exceeded" }],
])("after %s besom compacts and asks again, though the chat is short", async (_, refusal) => {
  const world = await startWorld();
  const [oldest] = await world.fill(1);
  const { raw } = await world.ask("book the ferry", { steps: [refusal] });
  expect([raw.includes("book the ferry"), raw.includes(oldest)]).toEqual([true, false]);
  expect(upkeepOrder(world)).toEqual(["flush", "summary"]);
});

test("a provider that refuses everything gets a bounded number of tries, and the message is kept", async () => {
  const world = await startWorld({ defaults: NO_ECONOMY });
  await world.fill(8);
  world.bend = (kind) => kind === "turn" && TOO_LONG;
  await world.send("book the ferry", { awaits: /too long for the model/ });
  expect(world.requests("turn").length - 8).toBe(4);
  world.bend = undefined;
  expect((await world.ask("again")).raw).toContain("book the ferry");
});

test("a summariser whose real window is far below the stated one gets smaller chunks until they fit", async () => {
  const world = await startWorld(smallTail());
  await world.fill(12);
  world.bend = (_, { tokens }) => tokens > 5000 && TOO_LONG;
  expect(await world.compact()).toContain("complete");
  expect(world.shown(/⚠️/)).toEqual([]);
});

test("after tools have run, the turn goes on from their results, on the same model, and none runs again", async () => {
  const model = { primary: "anthropic/claude-sonnet-5-6", fallbacks: ["anthropic/claude-haiku-5-5"] };
  const world = await startWorld(smallTail({}, { model }));
  await world.fill(3);
  world.bend = (kind) => void (kind === "summary" && world.file("sent.txt", "changed since"));
  const calls = [toolUse("write", { path: "sent.txt", content: "sent" }), toolUse("read", { path: "sent.txt" })];
  const last = await world.ask("send the invoice to the plumber", { steps: [{ content: calls }, TOO_LONG] });
  const refused = world.requests("turn").at(-2);
  expect(toolResults(last).map(wordsOf)).toEqual(toolResults(refused).map(wordsOf));
  expect(toolResults(last)).toHaveLength(2);
  expect(last.raw).toContain("send the invoice to the plumber");
  expect([last.body.model, last.headers.authorization]).toEqual([refused.body.model, refused.headers.authorization]);
  expect(world.read("sent.txt")).toBe("changed since");
});

test("when the compaction that a turn needs fails, the user is told and all is kept, their message too", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(3);
  world.bend = (kind) => (kind === "summary" ? { status: 401 } : kind === "turn" && TOO_LONG);
  for (const text of ["book the ferry", "hello?"]) {
    await world.send(text, { awaits: /compaction failed.*Nothing is lost/ });
    await world.idle();
  }
  expect(world.shown(/Nothing is lost/).map(({ buttons }) => buttons.length)).toEqual([0, 1]);
  expect(world.requests("flush")).toHaveLength(1);
  world.bend = undefined;
  const { raw } = await world.ask("try again");
  for (const words of [oldest, "book the ferry"]) expect(raw).toContain(words);
  expect((await world.state()).session.number).toBe(1);
});

test("/stop during a recovery ends its summary, and no reply follows", async () => {
  const world = await startWorld(smallTail());
  const [oldest] = await world.fill(3);
  world.script.push(TOO_LONG);
  world.bend = (kind) => kind === "summary" && never();
  world.telegram.say(OWNER, "book the ferry");
  const call = await requested(world, "summary");
  await world.send("/stop", { awaits: /Stopped/ });
  await until(() => call.aborted);
  await world.idle();
  expect(world.telegram.messages.at(-1).text).toContain("Stopped");
  expect(await world.compactions()).toBe(0);
  expect((await world.ask("go on")).raw).toContain(oldest);
});

test("/stop after the recovery's compaction leaves it in place and counted, and sends no late reply", async () => {
  const world = await startWorld(smallTail());
  await world.fill(3);
  const { opened, open } = gate();
  world.script.push(TOO_LONG, "Too late.");
  world.bend = (kind) => kind === "turn" && autoCompactions(world) > 0 && opened;
  world.telegram.say(OWNER, "book the ferry");
  const retry = await until(() => world.requests("turn")[4]);
  await world.send("/stop", { awaits: /Stopped/ });
  await until(() => retry.aborted);
  open();
  await world.idle();
  expect(await world.compactions()).toBe(1);
  expect(world.shown(/Too late/)).toEqual([]);
});

test("with the context nearly full, a new result is shown whole, and the older give way", async () => {
  const world = await startWorld({ ...smallTail({ enabled: false }), window: 12_000 });
  await world.ask("read", { steps: [readStep(world, 1, 14_000), readStep(world, 2, 14_000)] });
  while (world.requests("turn").at(-1).tokens < 10_400) await world.ask("more", { steps: [readStep(world, 3, 600)] });
  const step = readStep(world, 0, 3000);
  const last = await world.ask("read one more", { steps: [step] });
  expect(wordsOf(toolResults(last).at(-1))).toContain(world.read("f0.txt"));
  expect(last.raw).not.toContain("mid1x");
  expectNoOverflow(world);
});

test("an empty answer and a blank text beside a call leave nothing empty in the history", async () => {
  const world = await startWorld();
  world.script.push({ content: [] });
  await world.send("hello");
  const [call] = use("read", { path: world.file("empty.txt", "") }).content;
  await world.ask("read it", { steps: [{ content: [{ type: "text", text: " " }, call] }] });
  const stored = (await world.transcript()).filter(({ kind }) => kind === "assistant");
  expect(stored.map(({ content }) => content.map(({ type }) => type))).toEqual([["call"], ["text"]]);
});
