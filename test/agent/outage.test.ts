import { expect, test } from "vitest";
import { nextRetryAt } from "../../src/agent/suspend.js";
import { toolResults, use } from "../support/script.js";
import { until } from "../support/until.js";
import { MEMBER, OWNER, startWorld } from "../support/world.js";
import { inGroup, mention } from "./helpers.js";

const HOUR = 3_600_000;
/** The wait that it asks for is too long to be spent in the worker. */
const DOWN = { status: 529, headers: { "retry-after": "60" } };
const TOLD = /overloaded.*I will answer when it is back/;

async function startOutage() {
  const world = await startWorld();
  world.bend = (kind) => kind === "turn" && DOWN;
  await world.send("book the table", { awaits: TOLD });
  await world.idle();
  return world;
}

async function failAgain(world, afterMs = 61_000) {
  const tried = world.requests("turn").length;
  world.skip(afterMs);
  await until(() => world.requests("turn").length > tried);
  await world.idle();
}

test("an outage is told of once, holds no worker, outlasts a restart, and ends in the answer", async () => {
  const world = await startOutage();
  await failAgain(world);
  expect(await world.status()).toMatch(/A message is waiting.*overloaded/);
  await world.restart();
  world.bend = undefined;
  world.script.push("Booked.");
  world.skip(61_000);
  await world.sees(/Booked/);
  expect(world.shown(TOLD)).toHaveLength(1);
  expect(world.requests("turn")).toHaveLength(3);
});

test("a message during the outage is answered together with the first, and brings no second notice", async () => {
  const world = await startOutage();
  world.telegram.say(OWNER, "for four");
  await until(() => world.requests("turn").length === 2);
  await world.idle();
  world.bend = undefined;
  world.skip(61_000);
  await world.sees(/OK/);
  await world.idle();
  expect(world.requests("turn").at(-1).raw).toMatch(/book the table.*for four/);
  expect(world.telegram.messages).toHaveLength(2);
});

test("a member's and an owner's message wait out an outage in turns of their own, and commands pass them", async () => {
  const world = await startWorld();
  world.bend = () => DOWN;
  await world.send("@besom_bot write a file", { user: MEMBER, extra: mention, awaits: TOLD });
  world.telegram.say(OWNER, "@besom_bot write another", mention);
  await world.send("/verbose", { extra: inGroup, awaits: /Verbose/ });
  world.bend = undefined;
  world.script.push(
    use("write", { path: "a", content: "a" }),
    "First.",
    use("write", { path: "b", content: "b" }),
    "Second.",
  );
  world.skip(61_000);
  await world.sees(/Second/);
  expect(toolResults(world.requests("turn").at(-1)).map((result) => result.is_error)).toEqual([true, undefined]);
  expect(world.shown(TOLD)).toHaveLength(1);
});

test("an outage in mid-turn goes on from the recorded results", async () => {
  const world = await startWorld();
  world.script.push(use("write", { path: "a.txt", content: "once" }), DOWN, "Written.");
  await world.send("write it", { awaits: TOLD });
  world.skip(61_000);
  await world.sees(/Written/);
  expect(toolResults(world.requests("turn").at(-1))).toHaveLength(1);
});

test.each(["/stop", "/new"])("%s ends the wait, and no late answer follows", async (command) => {
  const world = await startOutage();
  expect((await world.send(command)).text).toMatch(/Stopped|New session/);
  await world.idle();
  expect((await world.state()).turn).toBeUndefined();
  world.bend = undefined;
  world.skip(61_000);
  const { raw } = await world.ask("something else");
  expect(raw).toMatch(command === "/stop" ? /The user stopped the request/ : /^(?!.*book the table)/);
  expect(world.requests("turn")).toHaveLength(2);
});

test("/model is not held up by the wait, and the new model answers at once", async () => {
  const world = await startOutage();
  world.bend = (_, { body }) => !body.model.includes("haiku") && DOWN;
  await world.send("/model haiku", { awaits: /OK/ });
  expect(world.requests("turn").at(-1).raw).toContain("book the table");
});

test("a reminder is sent in its own words, and the message goes on waiting", async () => {
  const world = await startWorld();
  await world.ask("remind me", { steps: [use("schedule", { action: "add", text: "Take the pill", in: "10m" })] });
  world.bend = () => ({ status: 529, headers: { "retry-after": "3600" } });
  await world.send("book the table", { awaits: TOLD });
  world.skip(11 * 60_000);
  await world.sees(/Due now: Take the pill/);
  await world.idle();
  expect((await world.state()).turn.phase.kind).toBe("suspended");
});

test("after a long wait the model is told the time, once", async () => {
  const world = await startOutage();
  await failAgain(world, HOUR);
  world.bend = undefined;
  world.skip(HOUR);
  await world.sees(/OK/);
  const { raw } = await world.ask("thanks");
  expect(raw.match(/It is now/g)).toHaveLength(1);
});

test("a fallback is tried again after its own wait, however long the chat's model asks for", async () => {
  const world = await startWorld({ defaults: { model: { primary: "sonnet", fallbacks: ["haiku"] } } });
  const FOR_A_DAY = { status: 429, headers: { "retry-after": "86400" } };
  world.bend = (_, { body }) => (body.model.includes("haiku") ? DOWN : FOR_A_DAY);
  await world.send("book the table", { awaits: /I will answer/ });
  world.bend = (_, { body }) => !body.model.includes("haiku") && FOR_A_DAY;
  world.skip(61_000);
  await world.sees(/OK/);
});

test("the wait ends after six hours, and says so", async () => {
  const world = await startOutage();
  await failAgain(world, 6 * HOUR);
  await world.sees(/stopped waiting.*Your message is kept/);
  expect((await world.state()).turn).toBeUndefined();
});

test("the chat's own model is waited for when its fallback is refused for good", async () => {
  const world = await startWorld({ defaults: { model: { primary: "sonnet", fallbacks: ["haiku"] } } });
  world.bend = (_, { body }) => (body.model.includes("haiku") ? { status: 403 } : DOWN);
  await world.send("book the table", { awaits: TOLD });
  world.bend = undefined;
  world.skip(61_000);
  await world.sees(/OK/);
  expect(world.requests("turn").at(-1).body.model).toContain("sonnet");
});

test("retries back off to one a minute, and keep to the wait that the provider asks for", () => {
  expect([0, 1, 2, 9].map((retries) => nextRetryAt({ since: 0, retries }, 0))).toEqual([5000, 10_000, 20_000, 60_000]);
  expect(nextRetryAt({ since: 0, retries: 0 }, 0, 39_000)).toBe(39_000);
  expect(nextRetryAt({ since: 0, retries: 0 }, 0, 7 * HOUR)).toBeUndefined();
});
