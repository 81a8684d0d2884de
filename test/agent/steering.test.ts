import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf, gate, never, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, startWorld } from "../support/world.js";
import {
  askUntilQuestion,
  fetchOf,
  lastResult,
  loopbackWeb,
  MINUTE,
  resultOf,
  stored,
  turnRequests,
} from "./helpers.js";

const write = (path) => toolUse("write", { path, content: "x" });
const withoutMarks = (value) => JSON.stringify(value, (key, each) => (key === "cache_control" ? undefined : each));

test("a correction joins the turn after the step's results, and the request only grows", async () => {
  const world = await startWorld({ thinking: true, settings: loopbackWeb });
  const { content: fetch } = await fetchOf("A page.");
  const thinking = gate();
  world.bend = () => thinking.opened;
  world.script.push({ content: [...fetch, write("a.go")] }, "Python it is.");
  world.telegram.say(OWNER, "write it in Go");
  const first = await turnRequests(world, 1);
  world.telegram.say(OWNER, "Wait, no! Use Python.");
  await stored(world);
  thinking.open();
  await world.sees(/Python it is/);
  await world.idle();

  const [, second, ...more] = world.requests("turn");
  expect(more).toEqual([]);
  expect(world.read("a.go")).toBe("x");
  const { messages } = second.body;
  expect(blocksOf(messages.at(-1).content).map(({ type }) => type)).toEqual([
    "tool_result",
    "tool_result",
    "text",
    "text",
  ]);
  expect(wordsOf(messages.at(-1))).toMatch(/while you worked.*Use Python/s);
  expect(withoutMarks(messages.slice(0, -2))).toBe(withoutMarks(first.body.messages));
  // The page belongs to the same turn as the answer, which may repeat it.
  expect((await world.transcript()).at(-1)).toMatchObject({ kind: "assistant", untrusted: true });
});

test("a forward starts the call for its comment again, and both get one answer", async () => {
  const world = await startWorld();
  world.bend = (_kind, { raw }) => (raw.includes("parcel") ? "It is a scam." : never());
  world.telegram.say(OWNER, "is this real?");
  await turnRequests(world, 1);
  const forward_origin = { type: "hidden_user", sender_user_name: "Courier", date: 1 };
  await world.send("Your parcel is held", { extra: { forward_origin }, awaits: /scam/ });
  await world.idle();
  expect(wordsOf(world.requests("turn")[1].body.messages.at(-1))).toMatch(/is this real.*parcel/s);
  expect([world.requests("turn").length, world.telegram.messages.length]).toEqual([2, 1]);
});

test("a reminder passes an open question, which a typed yes then answers, and a typed no the next", async () => {
  const world = await startWorld();
  await resultOf(world, "schedule", { action: "add", text: "Leave for the airport", in: "5m" });
  const question = await askUntilQuestion(world, [use("exec", { command: "echo ran > ran.txt" })]);
  await world.idle();
  world.skip(6 * MINUTE);
  await world.sees(/^⏰ Due now: Leave for the airport$/);
  await world.send("ok", { awaits: /still open/ });
  expect(question.buttons).not.toEqual([]);

  world.script.push("It ran.", "NO_REPLY");
  await world.send("yes go ahead", { awaits: /It ran/ });
  await world.idle();
  expect(question.text).toContain("Approved by");
  expect(world.read("ran.txt")).toBe("ran\n");
  expect(wordsOf(world.requests("turn").at(-1).body.messages.at(-1))).toMatch(/airport.*was shown its text/s);
  expect(world.shown(/airport/)).toHaveLength(1);

  await askUntilQuestion(world, [use("exec", { command: "echo > other.txt" })]);
  expect(lastResult(await world.ask("no"))).toContain("denied");
  expect(existsSync(join(world.workspace, "other.txt"))).toBe(false);
  await until(async () => !(await world.state()).shownTasks.length);
});

test("a reminder that was shown is not sent again if its turn fails", async () => {
  const world = await startWorld();
  await resultOf(world, "schedule", { action: "add", text: "Take the pill", in: "5m" });
  await askUntilQuestion(world, [use("exec", { command: "true" })]);
  await world.idle();
  world.skip(6 * MINUTE);
  await world.sees(/Due now/);
  world.script.push({ status: 400 });
  await world.send("/stop", { awaits: /could not work on what fell due/ });
  expect(world.shown(/Take the pill/)).toHaveLength(1);
});

test("a reminder's text is still sent if a message has joined its turn, and that fails", async () => {
  const world = await startWorld();
  await resultOf(world, "schedule", { action: "add", text: "Take the pills", in: "5m" });
  await world.idle();
  const thinking = gate();
  world.bend = () => thinking.opened;
  world.script.push(use("list", {}), { status: 401 });
  world.skip(6 * MINUTE);
  await turnRequests(world, 3);
  world.telegram.say(OWNER, "hello");
  await stored(world);
  thinking.open();
  await world.sees(/^⏰ Due now: Take the pills.*ANTHROPIC_API_KEY/s);
  expect(world.requests("turn")[3].raw).toContain("hello");
});
