// The date is moved in this process alone. What Redis's own clock does when set back is to lengthen every expiry.
import { expect, onTestFinished, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { withLock } from "../../queue/lock.js";
import { startRedis } from "../support/redis.js";
import { use } from "../support/script.js";
import { until } from "../support/until.js";
import { OWNER, startWorld } from "../support/world.js";

test("the lease and the locks of a process that died before Redis's clock went back still run out", async () => {
  const server = await startRedis();
  onTestFinished(server.close);
  const world = await startWorld({ env: { REDIS_URL: server.url } });
  await world.ask("Hello.");
  await world.idle();
  const { id } = (await world.state()).chat;
  const { redis } = server;
  await world.restart(async () => {
    await redis.set("besom:leader:telegram", "dead", "PX", DAY_MS);
    await redis.set("besom:inbox:stalled-check", "0", "PX", DAY_MS);
    await redis.hset("besom:inbox:999", { name: "drain", data: JSON.stringify({ chatId: id }), opts: "{}", deid: id });
    await redis.set(`besom:inbox:de:${id}`, "999");
    await redis.set("besom:inbox:999:lock", "dead", "PX", DAY_MS);
    await redis.lpush("besom:inbox:active", "999");
    await redis.set("besom:lock", "dead", "PX", DAY_MS);
  });
  const taken = withLock(redis, "besom:lock", async () => "taken", Error);
  world.script.push("Still here.");
  world.telegram.say(OWNER, "Anyone?");
  expect(await taken).toBe("taken");
  await world.sees(/Still here/);
}, 60_000);

test("an approval that was asked by a clock that was ahead expires a quarter of an hour after it is put right", async () => {
  const world = await startWorld({ settings: { tools: { exec: { confine: false } } } });
  world.skip(400 * DAY_MS);
  world.script.push(use("exec", { command: "true" }));
  world.telegram.say(OWNER, "Run it.");
  await until(async () => (await world.state())?.turn?.phase.kind === "approval");
  await world.idle();
  world.skip(-400 * DAY_MS);
  await until(async () => (await world.state()).turn.phase.asked.at <= Date.now());
  expect((await world.state()).cacheStats.entry.touchedAt).toBeLessThanOrEqual(Date.now());
  world.skip(16 * MINUTE_MS);
  await world.sees(/Expired/);
});

test("a turn that waits for the model is tried again although the clock was set back between two runs", async () => {
  const world = await startWorld();
  world.bend = () => ({ status: 529, headers: { "retry-after": "60" } });
  world.telegram.say(OWNER, "Hello?");
  await world.sees(/when it is back/);
  await world.restart(() => {
    world.skip(-3 * HOUR_MS);
    world.bend = () => "Back again.";
  });
  await until(async () => (await world.state()).turn.phase.suspension.retryAt <= Date.now() + MINUTE_MS);
  world.skip(MINUTE_MS);
  await world.sees(/Back again/);
});

test("a reply that the platform has put off is sent although the clock goes back meanwhile", async () => {
  const world = await startWorld();
  await world.ask("Hello.");
  world.telegram.fault = (method) => {
    if (method !== "sendMessage") return undefined;
    world.telegram.fault = undefined;
    setTimeout(() => world.skip(-HOUR_MS), 300);
    return { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } };
  };
  expect((await world.send("/help")).text).toContain("/status");
});

test("while the clock is ahead of the platform's, a later message withdraws an approval and an earlier one does not", async () => {
  const world = await startWorld({ settings: { tools: { exec: { confine: false } } } });
  const written = (agoMs) => ({ date: Math.floor((Date.now() - HOUR_MS - agoMs) / 1000) });
  world.script.push(use("exec", { command: "true" }));
  world.telegram.say(OWNER, "Run it.", written(0));
  await until(async () => (await world.state())?.turn?.phase.kind === "approval");
  await world.send("Please.", { extra: written(MINUTE_MS), awaits: /That comes next/ });
  world.telegram.say(OWNER, "Never mind.", written(0));
  await world.sees(/Withdrawn/);
});
