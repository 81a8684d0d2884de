import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gate, toolResults, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { GUEST, MEMBER, OWNER, startWorld } from "../support/world.js";
import {
  answer,
  askUntilQuestion,
  inGroup,
  lastResult,
  MINUTE,
  mention,
  openQuestion,
  resultOf,
  stored,
  turnRequests,
} from "./helpers.js";

const RUN = use("exec", { command: "echo ran >> ran.txt" });
const hasRun = (world) => existsSync(join(world.workspace, "ran.txt"));

describe("a command's approval", () => {
  test("shows it exactly, holds no worker, outlasts a restart, and runs it once without secrets", async () => {
    const world = await startWorld();
    const command = "env >> ran.txt # <b>*as typed*</b>";
    const question = await askUntilQuestion(world, [use("exec", { command })]);
    const asked = structuredClone(question);
    expect(question.text.endsWith(`\n\n${command}`)).toBe(true);
    await world.idle();
    expect(await world.status()).toContain("Waiting for an approval");
    await world.restart();
    expect(hasRun(world)).toBe(false);

    await answer(world, question, "Approve");
    expect(question).toMatchObject({ buttons: [], text: expect.stringContaining("Approved by User100") });
    world.telegram.press(OWNER, asked, "Approve");
    await world.sees(/no longer open/);
    expect(world.read("ran.txt").match(/^PATH=/gm)).toHaveLength(1);
    expect(world.read("ran.txt")).not.toMatch(/sk-ant|FAKE-token/);
  });

  test.each([
    ["a new message", (world) => world.ask("never mind"), "Withdrawn."],
    ["/stop", (world) => world.send("/stop"), "Withdrawn."],
    ["/new", (world) => world.send("/new", { awaits: /New session/ }), "Withdrawn."],
    ["a quarter of an hour", (world) => world.skip(16 * MINUTE), "Expired."],
  ])("ends with %s, and its button then does nothing", async (_name, end, verdict) => {
    const world = await startWorld();
    const question = await askUntilQuestion(world, [RUN]);
    const asked = structuredClone(question);
    await end(world);
    await until(() => question.text.endsWith(verdict));
    world.telegram.press(OWNER, asked, "Approve");
    await world.sees(/no longer open/);
    await world.ask("hello");
    expect(hasRun(world)).toBe(false);
  });

  test("that someone else presses leaves the owner's chat in the main workspace", async () => {
    const world = await startWorld();
    const question = await askUntilQuestion(world, [RUN]);
    world.telegram.press(GUEST, question, "Approve");
    await world.sees(/Only an owner can decide/);
    await answer(world, question, "Approve");
    await world.idle();
    expect(world.read("ran.txt")).toBe("ran\n");
  });

  test("in a group is the owners' alone, and others' messages neither withdraw it nor wait unexplained", async () => {
    const world = await startWorld();
    const question = await askUntilQuestion(world, [use("exec", { command: "echo hi" })], { extra: mention });
    for (const user of [GUEST, MEMBER]) world.telegram.press(user, question, "Always");
    world.telegram.say(OWNER, "just chatting", inGroup);
    await world.send("@besom_bot me too", { user: MEMBER, extra: mention, awaits: /That comes next/ });
    expect(world.shown(/Only an owner can decide/)).toHaveLength(2);
    expect(world.requests("turn")).toHaveLength(1);

    await answer(world, question, "Approve");
    await world.idle();
    expect(lastResult(world.requests("turn")[1])).toContain("hi\n[Exit code 0]");
    expect(world.requests("turn")[2].raw).toContain("me too");
  });

  test("for good covers that whole command in that chat, until it is revoked", async () => {
    const world = await startWorld();
    await answer(world, await askUntilQuestion(world, [RUN]), "Always");
    await world.ask("twice more", { steps: [RUN, RUN] });
    expect(world.read("ran.txt")).toBe("ran\n".repeat(3));
    for (const command of ["echo ran >> ran.txt; echo more", "echo ran"]) {
      const question = await askUntilQuestion(world, [use("exec", { command })]);
      expect(lastResult(await answer(world, question, "Deny"))).toContain("denied");
    }
    await answer(world, await askUntilQuestion(world, [RUN], { extra: mention }), "Deny");

    expect((await world.send("/allowed")).text).toMatch(/^1\. .*echo ran >> ran\.txt/);
    expect((await world.send("/allowed revoke 2")).text).toContain("Send /allowed revoke");
    expect((await world.send("/allowed revoke 1")).text).toContain("Revoked");
    await askUntilQuestion(world, [RUN]);
    expect(world.read("ran.txt")).toBe("ran\n".repeat(3));
  });

  test("is asked for each of parallel calls in turn, and every call gets its result", async () => {
    const world = await startWorld();
    const content = [
      toolUse("exec", { command: "echo one > one.txt" }),
      toolUse("read", { path: "one.txt" }),
      toolUse("exec", { command: "echo ran > ran.txt" }),
    ];
    const first = await askUntilQuestion(world, [{ content }]);
    world.telegram.press(OWNER, first, "Approve");
    await until(() => !first.buttons.length);
    const results = toolResults(await answer(world, await openQuestion(world), "Deny")).map(wordsOf);
    expect(results).toEqual(["Exit code 0", "one", "denied"].map((words) => expect.stringContaining(words)));
    expect(hasRun(world)).toBe(false);
  });

  test("is never asked for a guest", async () => {
    const world = await startWorld();
    expect(await resultOf(world, "exec", { command: "id" }, { user: GUEST })).toContain("only for owners");
    expect(world.telegram.messages).toHaveLength(1);
  });
});

test.each([
  ["came while the model was still thinking", true],
  ["was held up on its way", false],
])("a message from before the question that %s leaves it open", async (_, isEarly) => {
  const world = await startWorld();
  const thinking = gate();
  world.bend = () => thinking.opened;
  const asked = askUntilQuestion(world, [RUN]);
  await turnRequests(world, 1);
  const please = () => world.telegram.say(OWNER, "please", isEarly ? {} : { date: Math.floor(Date.now() / 1000) - 30 });
  if (isEarly) please();
  await stored(world);
  thinking.open();
  const question = await asked;
  if (!isEarly) please();
  await world.sees(/That comes next/);
  await answer(world, question, "Approve");
  expect(hasRun(world)).toBe(true);
});
