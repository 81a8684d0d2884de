import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKey } from "../../src/chat/store/keys.js";
import { gate, never, toolResults, toolUse, use, wordsOf } from "../support/script.js";
import { until } from "../support/until.js";
import { MEMBER, OWNER, startWorld } from "../support/world.js";
import { serve } from "../tools/serve.js";
import { askUntilQuestion, inGroup, lastResult, loopbackWeb, mention, stored, turnRequests } from "./helpers.js";

const hangOnce = (world) => {
  world.bend = () => {
    world.bend = undefined;
    return never();
  };
};

test("status and stop answer during a model call, which is aborted, and the next message works", async () => {
  const world = await startWorld();
  expect((await world.send("/stop")).text).toBe("Nothing is running.");
  hangOnce(world);
  world.telegram.say(OWNER, "think hard");
  const hanging = await turnRequests(world, 1);
  expect(await world.status()).toContain("Working");
  expect((await world.send("/stop")).text).toBe("⏹ Stopped.");
  await until(() => hanging.aborted);

  const { raw } = await world.ask("still there?");
  expect(raw).toMatch(/think hard.*user stopped the request.*still there/s);
  expect(world.requests("turn")).toHaveLength(2);
});

test("messages that waited before a stop are kept unanswered, commands still run, and one right after is answered", async () => {
  const world = await startWorld();
  hangOnce(world);
  world.telegram.say(OWNER, "first");
  await turnRequests(world, 1);
  for (const text of ["second", "/pin tea at five", "third", "/stop"]) world.telegram.say(OWNER, text);
  const { raw } = await world.ask("fourth");
  await world.idle();
  expect(raw).toMatch(/first.*second.*tea at five.*third.*user stopped.*fourth/s);
  expect(world.requests("turn")).toHaveLength(2);
});

test("a stopped stream leaves nothing in the chat, and its prompt is booked", async () => {
  const world = await startWorld();
  async function* deltas() {
    yield "Half a thought";
    await never();
  }
  world.script.push({ deltas: deltas() });
  world.telegram.say(OWNER, "@besom_bot talk", mention);
  await world.seesPreview(/Half a thought/);
  await world.send("/stop", { extra: inGroup, awaits: /Stopped/ });
  await until(() => !world.shown(/Half a thought/).length);
  await world.idle();
  expect((await world.send("/usage")).text).toContain("1 call ");
});

test("stop ends a command's whole process group, and the model is told that its outcome is unknown", async () => {
  const world = await startWorld({ settings: { tools: { exec: { confine: false } } } });
  const command = "sleep 300 & echo $! > pid.tmp; mv pid.tmp pid; wait";
  world.telegram.press(OWNER, await askUntilQuestion(world, [use("exec", { command })]), "Approve");
  await until(() => existsSync(join(world.workspace, "pid")));
  const pid = Number(world.read("pid"));
  await world.send("/stop", { awaits: /Stopped/ });
  await until(() => !isRunning(pid));
  expect(lastResult(await world.ask("what happened?"))).toContain("may or may not have taken effect");
});

function isRunning(pid) {
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" });
  return /^\s*[^Z\s]/.test(stdout);
}

test("of parallel calls, those that had finished before a stop keep their results", async () => {
  const world = await startWorld({ settings: loopbackWeb });
  const page = await serve(() => {});
  world.script.push({
    content: [toolUse("remember", { note: "Tea at five." }), toolUse("web_fetch", { url: page.url })],
  });
  world.telegram.say(OWNER, "both");
  await until(() => page.seen.requests.length && world.notes().includes("Tea at five"));
  await world.send("/stop", { awaits: /Stopped/ });
  expect(toolResults(await world.ask("well?")).map(wordsOf)).toEqual(["Saved.", "Not run: the user stopped the turn."]);
});

test("a member can stop only their own turn, and not the messages that wait behind it", async () => {
  const world = await startWorld();
  const owners = gate();
  world.bend = (_kind, { raw }) => (raw.includes("from the owner") ? owners.opened : never());
  world.telegram.say(MEMBER, "@besom_bot from the member", mention);
  await turnRequests(world, 1);
  world.telegram.say(OWNER, "@besom_bot from the owner", mention);
  await stored(world);
  await world.send("/stop", { user: MEMBER, extra: inGroup, awaits: /Stopped/ });
  await turnRequests(world, 2);
  await world.send("/stop", { user: MEMBER, extra: inGroup, awaits: /only stop a turn that you asked for/ });
  owners.open();
  await world.sees(/^OK\.$/);
});

test("a stop whose signal never reaches the worker still keeps the reply from being sent or stored", async () => {
  const world = await startWorld();
  const thinking = gate();
  world.bend = () => thinking.opened;
  world.script.push("Too late.");
  world.telegram.say(OWNER, "think hard");
  await turnRequests(world, 1);
  const { chat, turn } = await world.state();
  await world.redis.set(stopKey(chat.id), turn.order + 1);
  thinking.open();
  await world.idle();
  expect(world.telegram.messages).toEqual([]);
  expect((await world.ask("hello")).raw).not.toContain("Too late");
});

test("a stop between two attempts ends the turn at once, and is no error", async () => {
  const world = await startWorld();
  world.script.push({ status: 529, headers: { "retry-after": "14" } });
  world.telegram.say(OWNER, "think hard");
  await until(() => world.logged("model call failed").length);
  await world.send("/stop");
  await until(() => world.logged("turn stopped").length);
  expect(world.log.lines.filter(({ level }) => level >= 50)).toEqual([]);
});
