// A request that is refused as too long, beside tools that have settled and tools that have not.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolResults, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, smallTail, startWorld } from "../support/world.js";
import { answer, askUntilQuestion, lastResult, MINUTE } from "./helpers.js";

const TOO_LONG = { status: 400, message: "prompt is too long: 300000 tokens > 200000 maximum" };
const COUNT = "echo ran >> ran.txt";

async function filledWorld() {
  const world = await startWorld(smallTail());
  await world.fill(3);
  return world;
}

async function startWaitingCommand(world) {
  const command = `${COUNT}; until [ -e go ]; do sleep 0.02; done; echo finished`;
  world.telegram.press(OWNER, await askUntilQuestion(world, [use("exec", { command })]), "Approve");
  await until(() => existsSync(join(world.workspace, "ran.txt")) && world.read("ran.txt"));
}

test("after an approved command has run, the turn goes on from its result, and neither asks nor runs again", async () => {
  const world = await filledWorld();
  const request = await answer(
    world,
    await askUntilQuestion(world, [use("exec", { command: COUNT }), TOO_LONG]),
    "Approve",
  );
  expect(await world.compactions()).toBe(1);
  expect(request.raw).toContain("do it");
  expect(lastResult(request)).toContain("Exit code 0");
  expect(world.read("ran.txt")).toBe("ran\n");
  expect(world.shown(/Run this command/)).toHaveLength(1);
});

test("a running command is not compacted around: /compact waits for its result", async () => {
  const world = await filledWorld();
  await startWaitingCommand(world);
  const compacted = world.compact();
  await world.status();
  expect(world.requests("summary")).toEqual([]);
  world.file("go", "");
  expect(await compacted).toContain("complete");
  expect(lastResult(world.requests("turn").at(-1))).toContain("finished");
});

test("a command that a restart cut off is not run again by the recovery", async () => {
  const world = await filledWorld();
  await startWaitingCommand(world);
  world.script.push(TOO_LONG, "Recovered.");
  await world.restart();
  await world.sees(/Recovered/);
  expect(lastResult(world.requests("turn").at(-1))).toContain("may or may not have taken effect");
  expect(world.read("ran.txt")).toBe("ran\n");
});

test("a call that awaits approval stays open beside a settled one, and nothing compacts until it is decided", async () => {
  const world = await filledWorld();
  const content = [toolUse("write", { path: "done.txt", content: "done" }), toolUse("exec", { command: COUNT })];
  const question = await askUntilQuestion(world, [{ content }, TOO_LONG]);
  await world.send("/compact", { awaits: /That comes next/ });
  expect(world.requests("summary")).toEqual([]);
  const results = toolResults(await answer(world, question, "Deny")).map(wordsOf);
  expect(results).toEqual([expect.stringContaining("Saved"), expect.stringContaining("denied")]);
  expect(existsSync(join(world.workspace, "ran.txt"))).toBe(false);
});

test("a cancelled command is not taken up by a later recovery", async () => {
  const world = await filledWorld();
  await startWaitingCommand(world);
  await world.send("/stop", { awaits: /Stopped/ });
  const { raw } = await world.ask("something else", { steps: [TOO_LONG] });
  expect(await world.compactions()).toBe(1);
  expect(raw).not.toContain("besom-open-request");
  expect(world.read("ran.txt")).toBe("ran\n");
});

test("a turn that an expired approval ended makes no further call, and a later recovery leaves it ended", async () => {
  const world = await filledWorld();
  await askUntilQuestion(world, [use("exec", { command: COUNT })]);
  const calls = world.anthropic.requests.length;
  world.skip(16 * MINUTE);
  await world.sees(/Expired/);
  await world.idle();
  expect(world.anthropic.requests).toHaveLength(calls);
  await world.ask("something else", { steps: [TOO_LONG] });
  expect(await world.compactions()).toBe(1);
  expect(existsSync(join(world.workspace, "ran.txt"))).toBe(false);
});
