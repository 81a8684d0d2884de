import { expect, test } from "vitest";
import { LIMITS, REFUSALS } from "../../bots/port/limits.js";
import { gate, never, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

test("a message sent during a summary call is answered once, and stays after the summary is in place", async () => {
  const world = await startWorld(smallTail());
  await world.fill(4);
  const summary = gate();
  world.bend = (kind) => kind === "summary" && summary.opened;
  world.telegram.say(OWNER, "/compact");
  await until(() => world.requests("summary").length);
  await world.ask("Meanwhile, the gate is green.", { reply: "Green it is." });
  summary.open();
  await world.sees(/Compaction complete/);

  const { raw } = await world.ask("And now?");
  expect(raw).not.toContain("topic1 ");
  expect(raw.match(/Meanwhile, the gate is green|Green it is/g)).toHaveLength(2);
  expect(world.shown(/Green it is/)).toHaveLength(1);
});

test("a full Redis refuses new messages, records the turn under way, and pays for no call twice", async () => {
  const world = await startWorld();
  const answer = gate();
  world.bend = () => answer.opened;
  world.script.push("First.", "Second.");
  world.telegram.say(GUEST, "accepted");
  await until(() => world.requests("turn").length);
  await world.redis.config("SET", "maxmemory", 1);
  answer.open();
  await until(async () => (await world.transcript()).at(-1).kind === "assistant");

  world.telegram.say(GUEST, "refused for now");
  const { polls } = world.telegram;
  await until(() => world.telegram.polls > polls + 2 && world.telegram.textsIn(OWNER).length);
  expect(world.telegram.textsIn(GUEST)).toEqual([REFUSALS.storage]);

  await world.redis.config("SET", "maxmemory", 0);
  await world.sees(/Second/);
  expect(world.telegram.textsIn(GUEST)).toEqual([REFUSALS.storage, "First.", "Second."]);
  expect(world.telegram.textsIn(OWNER)).toEqual([expect.stringContaining("run out of memory")]);
  expect(world.requests("turn")).toHaveLength(2);
});

test("owners are told once of a refused key, and again only after it has worked in between", async () => {
  const world = await startWorld();
  const refuse = async () => {
    world.bend = () => ({ status: 401, message: "invalid x-api-key" });
    await world.send("hello", { user: GUEST });
    await world.idle();
    world.bend = undefined;
  };
  const told = () => world.telegram.textsIn(OWNER);
  await refuse();
  await until(() => told().length);
  await refuse();
  await refuse();
  expect(told()).toEqual([expect.stringContaining("refused besom's credential")]);

  await world.ask("hello", { user: GUEST });
  await refuse();
  await until(() => told().length === 2);
});

test("a chat that floods a model which hangs takes one call, and holds up no other chat", async () => {
  const world = await startWorld();
  world.bend = (_, { body }) => wordsOf(body.messages.at(-1)).includes("flood") && never();
  for (let count = 0; count < 3000; count++) world.telegram.say(GUEST, `flood ${count}`);
  await world.ask("still there?");
  await world.sees(/faster than I can answer/);

  const waiting = await Promise.all(
    (await world.store.chatIds()).map((id) => world.redis.xlen(`besom:chat:${id}:inbox`)),
  );
  expect(Math.max(...waiting)).toBeLessThanOrEqual(LIMITS.unansweredPerMinute);
  expect(world.requests("turn")).toHaveLength(2);
  expect(world.telegram.textsIn(GUEST)).toEqual([REFUSALS.rate]);
});
