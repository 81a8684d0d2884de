import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Lane } from "../../queue/lane.js";
import { ChatLease, FenceLostError } from "../../queue/lease.js";
import { Batch } from "../../src/chat/store/batch.js";
import { withCrashLoopGuard } from "../../src/worker/crash-loop.js";
import { silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { gate } from "../support/script.js";
import { until } from "../support/until.js";
import { startWorld } from "../support/world.js";

let server;
let lane;
beforeAll(async () => {
  server = await startRedis();
  lane = new Lane(server.redis, "trial", silentLog);
});
afterAll(async () => {
  await lane.close();
  await server.close();
});

/** One drain's first step. No hold is ever released, so each but a chat's first finds it interrupted. */
async function drain(chatId, step, giveUp = vi.fn()) {
  const lease = new ChatLease(lane, chatId, "job", new AbortController().signal);
  await lease.take();
  await withCrashLoopGuard(lease, step, () => giveUp(lease)).catch(() => {});
  return giveUp;
}
const fail = () => Promise.reject(new Error("crashed"));
const crash = async (chatId, times) => {
  for (let count = 0; count < times; count++) expect(await drain(chatId, fail)).not.toHaveBeenCalled();
};

test("crashes count only in a row, so a chat that gets on between them is never given up", async () => {
  for (let round = 0; round < 4; round++) {
    await crash("unlucky", 3);
    expect(await drain("unlucky", async () => {})).not.toHaveBeenCalled();
  }
});

test.each([
  ["a hand-over", new FenceLostError()],
  ["a full disk", Object.assign(new Error("write failed"), { code: "ENOSPC" })],
])("%s is no strike", async (name, error) => {
  for (let count = 0; count < 8; count++) {
    expect(await drain(name, () => Promise.reject(error))).not.toHaveBeenCalled();
  }
});

test("a crash just after giving up does not cost the next message", async () => {
  await crash("guilty", 5);
  const giveUp = vi.fn((lease) => lease.commit([]).then(fail));
  await drain("guilty", fail, giveUp);
  expect(giveUp).toHaveBeenCalled();
  await crash("guilty", 1);
});

test("a crash just after a last attempt has worked does not count against a later command", async () => {
  const world = await startWorld();
  await world.ask("hello");
  await world.idle();
  const { id } = (await world.state()).chat;
  const control = `besom:chat:${id}:control`;
  await world.redis.mset(`${control}:fence`, "gone", `${control}:strikes`, 4);
  await world.redis.zadd("besom:due:control", 0, id);
  await world.idle();

  await world.redis.set(`${control}:fence`, "gone");
  expect((await world.send("/status")).text).toContain("Context");
});

test("a step that only has something to log, as when there is no message to give up, is still committed", () => {
  const batch = new Batch(undefined, undefined);
  batch.afterCommit(() => {});
  expect(batch.hasChanges).toBe(true);
});

test.each([
  [2, 5],
  [3, 1],
])("after %i crashes, %i of five suspects run at once", async (crashes, atOnce) => {
  const chats = [1, 2, 3, 4, 5].map((number) => `crowd-${crashes}-${number}`);
  for (const chat of chats) await crash(chat, crashes);
  const { opened, open } = gate();
  let running = 0;
  let most = 0;
  async function step() {
    most = Math.max(most, ++running);
    await opened;
    await server.redis.ping();
    running--;
  }
  const drains = chats.map((chat) => drain(chat, step));
  await until(() => running >= atOnce);
  open();
  await Promise.all(drains);
  expect(most).toBe(atOnce);
});
