import { once } from "node:events";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { isStorageFull } from "../../common/errors.js";
import { Bus } from "../../queue/bus.js";
import { serveLane } from "../../queue/drain.js";
import { Lane } from "../../queue/lane.js";
import { ChatLease, FenceLostError } from "../../queue/lease.js";
import { recordingLog, silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";
import { killServer } from "./servers.js";

let server;
let redis;
let lanesOpened = 0;
const cleanUps = [];

beforeAll(async () => {
  server = await startRedis();
  redis = server.redis;
});
afterEach(async () => {
  await server.revive();
  await redis.config("SET", "maxmemory", 0);
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  await redis.flushall();
});
afterAll(() => server.close());

function openLane(log = silentLog) {
  const lane = new Lane(redis, `lane${++lanesOpened}`, log);
  cleanUps.push(() => lane.close());
  return lane;
}

function serve(lane, drain) {
  const drainer = serveLane(lane, drain, { concurrency: 8 });
  cleanUps.push(() => drainer.close(0));
  return drainer;
}

/** A drain that moves each item to its chat's list. */
async function record(lease) {
  for (const item of lease.items) await lease.commit([["RPUSH", `done:${lease.chatId}`, item.value]], [item]);
}
const done = (chatId) => redis.lrange(`done:${chatId}`, 0, -1);
const untilDone = (chatId, count) => until(async () => (await done(chatId)).length >= count);
const numbered = (count) => Array.from({ length: count }, (_, index) => `m${index}`);

async function take(lane, chatId) {
  const lease = new ChatLease(lane, chatId, "job", new AbortController().signal);
  await lease.take();
  return lease;
}

/** A drain that never ends by itself. `holds` gains each one that starts. */
function stuck() {
  const holds = [];
  async function drain(lease) {
    holds.push(lease);
    await once(lease.signal, "abort");
    lease.signal.throwIfAborted();
  }
  return { holds, drain };
}

test("two workers handle each chat's items once and in order, past the size of a page", async () => {
  const lane = openLane();
  const items = numbered(230);
  await Promise.all(items.map((item) => lane.push("backlog", item, item)));
  serve(lane, record);
  serve(lane, record);
  for (const item of items.slice(0, 30)) await Promise.all(["a", "b"].map((chat) => lane.push(chat, item, item)));

  await until(async () => (await redis.zcard(lane.dueKey)) === 0);
  expect(await done("backlog")).toEqual(items);
  expect(await done("a")).toEqual(items.slice(0, 30));
  expect(await done("b")).toEqual(items.slice(0, 30));
  expect(await lane.backlog("backlog")).toBe(0);
});

test("with a backlog, drains start while jobs are still being taken, and every slot fills", async () => {
  const lane = openLane();
  await Promise.all(numbered(100).map((chatId) => lane.push(chatId, "1", "hello")));
  const { holds, drain } = stuck();
  let takenAtFirstStart;
  function watched(lease) {
    takenAtFirstStart ??= redis.llen(lane.queue.toKey("active"));
    return drain(lease);
  }
  const drainer = serveLane(lane, watched, { concurrency: 90 });
  cleanUps.push(() => drainer.close(0));
  await until(() => holds.length === 90);
  expect(await takenAtFirstStart).toBeLessThan(20);
});

test("a busy chat holds up no other, and gets no second drain", async () => {
  const lane = openLane();
  const slow = stuck();
  serve(lane, (lease) => (lease.chatId === "slow" ? slow.drain(lease) : record(lease)));
  await lane.push("slow", "1", "first");
  await until(() => slow.holds.length);
  await lane.push("slow", "2", "second");
  await lane.push("quick", "1", "hello");

  await untilDone("quick", 1);
  expect(slow.holds).toHaveLength(1);
});

test("an id that comes again is ignored, even after its item was handled, but not in another chat", async () => {
  const lane = openLane();
  expect(await lane.push("a", "7", "hello")).toBe("stored");
  expect(await lane.push("a", "7", "hello")).toBe("duplicate");
  await record(await take(lane, "a"));
  expect(await lane.push("a", "7", "hello")).toBe("duplicate");
  expect(await lane.push("b", "7", "hello")).toBe("stored");
  expect(await lane.backlog("a")).toBe(0);
});

test("a full backlog refuses an item, and takes the same one once there is room", async () => {
  const lane = openLane();
  const outcomes = await Promise.all(numbered(3).map((item) => lane.push("a", item, item, 2)));
  expect(outcomes).toEqual(["stored", "stored", "full"]);
  await record(await take(lane, "a"));
  expect(await lane.push("a", "m2", "m2", 2)).toBe("stored");
});

test("a hold that was taken over can neither write nor let the chat go", async () => {
  const lane = openLane();
  await lane.push("a", "1", "hello");
  const old = await take(lane, "a");
  const current = await take(lane, "a");

  await expect(record(old)).rejects.toThrow(FenceLostError);
  await old.release(undefined);
  expect(await redis.zrange(lane.dueKey, 0, -1)).toEqual(["a"]);
  await record(current);
  expect(await done("a")).toEqual(["hello"]);
});

test("a request to take a chat that arrives after its job has moved on leaves the present hold alone", async () => {
  const lane = openLane();
  const { holds, drain } = stuck();
  serve(lane, drain);
  await lane.push("a", "1", "hello");
  const current = await until(() => holds[0]);

  const late = new ChatLease(lane, "a", current.jobId, new AbortController().signal);
  await expect(late.take("an earlier lock")).rejects.toThrow(FenceLostError);
  await record(current);
  expect(await done("a")).toEqual(["hello"]);
});

test("a batch is judged item by item, and refused whole once its guard is passed", async () => {
  const lane = openLane();
  const batch = (...ids) => ids.map((id) => ({ id, item: id, backlogLimit: 2 }));
  const guard = { key: "term", ceiling: 1 };
  await redis.set("term", 2);
  await expect(lane.pushAll("a", batch("1"), guard)).rejects.toThrow(FenceLostError);
  await redis.set("term", 1);
  expect(await lane.pushAll("a", batch("1", "1", "2", "3"), guard)).toEqual(["stored", "duplicate", "stored", "full"]);
});

test("a guard refuses a whole commit once a later push has passed it, and the hold stays good", async () => {
  const lane = openLane();
  await lane.push("a", "1", "hello");
  const lease = await take(lane, "a");
  const guard = { key: "stopped-at", ceiling: lease.items[0].order };
  await redis.set(guard.key, guard.ceiling);
  expect(await lease.commit([["RPUSH", "done:a", "early"]], [], guard)).toBe(true);

  await redis.incr(guard.key);
  expect(await lease.commit([["RPUSH", "done:a", "late"]], lease.items, guard)).toBe(false);
  expect(await lane.backlog("a")).toBe(1);
  await record(lease);
  expect(await done("a")).toEqual(["early", "hello"]);
});

test("an item that comes in as a drain ends is not left behind", async () => {
  const lane = openLane();
  await lane.push("a", "1", "first");
  const lease = await take(lane, "a");
  await record(lease);
  await lane.push("a", "2", "second");
  expect(await lease.release(undefined)).toBe(false);
  await lease.readMore();
  expect(lease.items.map(({ value }) => value)).toEqual(["second"]);
});

test("the sweep finds an item that was staged by another lane's commit and whose job was lost", async () => {
  const [inbox, outbox] = [openLane(), openLane()];
  serve(outbox, record);
  await (await take(inbox, "a")).commit(outbox.stage("a", "reply"));
  await untilDone("a", 1);
  expect(await done("a")).toEqual(["reply"]);
});

test("a drain that asks to be woken is run again, not before its time, with what it left", async () => {
  const lane = openLane();
  let wakeAt;
  let wokenAt;
  serve(lane, async (lease) => {
    if (!wakeAt) {
      wakeAt = Date.now() + 300;
      return wakeAt;
    }
    wokenAt = Date.now();
    await record(lease);
  });
  await lane.push("a", "1", "later");
  await untilDone("a", 1);
  expect(wokenAt).toBeGreaterThanOrEqual(wakeAt);
});

test("a drain that throws is logged, and leaves its items and its chat due", async () => {
  const log = recordingLog();
  const lane = openLane(log);
  serve(lane, () => Promise.reject(new Error("broken")));
  await lane.push("a", "1", "hello");
  expect(await until(() => log.lines.find(({ level }) => level === 50))).toMatchObject({ chat: "a" });
  expect(await lane.backlog("a")).toBe(1);
  expect(await redis.zrange(lane.dueKey, 0, -1)).toEqual(["a"]);
});

test("closing lets a running drain finish within the grace period", async () => {
  const lane = openLane();
  let finish;
  const drainer = serve(lane, async (lease) => {
    await new Promise((resolve) => {
      finish = resolve;
    });
    lease.signal.throwIfAborted();
    await record(lease);
  });
  await lane.push("a", "1", "hello");
  await until(() => finish);
  const closed = drainer.close(60_000);
  await redis.ping();
  finish();
  await closed;
  expect(await done("a")).toEqual(["hello"]);
});

test.each([
  ["throws", (lease) => lease.signal.throwIfAborted()],
  ["just returns", () => {}],
])("closing hands a chat over to the next worker when its aborted drain %s", async (_, end) => {
  const lane = openLane();
  let isRunning = false;
  const drainer = serve(lane, async (lease) => {
    isRunning = true;
    await once(lease.signal, "abort");
    end(lease);
  });
  await lane.push("a", "1", "hello");
  await until(() => isRunning);
  await drainer.close(0);

  await until(() => lane.queue.getWaitingCount());
  serve(lane, record);
  await untilDone("a", 1);
  expect(await done("a")).toEqual(["hello"]);
});

test("closing ends while Redis is down, and nothing is lost", async () => {
  const lane = openLane();
  const { holds, drain } = stuck();
  const drainer = serve(lane, drain);
  await lane.push("a", "1", "hello");
  await until(() => holds.length);
  await killServer(redis);
  const bornInTheOutage = serve(openLane(), record);

  await Promise.all([drainer.close(0), bornInTheOutage.close(0), lane.close()]);
  expect(holds[0].signal.aborted).toBe(true);
  await server.revive();
  expect(await lane.backlog("a")).toBe(1);
});

test("items pushed before and during a restart of Redis are handled in order", async () => {
  const lane = openLane();
  const items = numbered(40);
  serve(lane, record);
  await lane.push("a", "warm", "warm");
  await until(async () => (await redis.zcard(lane.dueKey)) === 0 && !(await lane.queue.getActiveCount()));
  await killServer(redis);
  const pushed = Promise.all(items.map((item) => lane.push("a", item, item)));
  await server.revive();
  await pushed;

  await untilDone("a", 41);
  expect(await done("a")).toEqual(["warm", ...items]);
});

test("a full Redis refuses a push whole, lets a running drain finish, and goes on once there is room", async () => {
  const lane = openLane();
  await lane.push("a", "1", "before");
  const lease = await take(lane, "a");
  await redis.config("SET", "maxmemory", 1);

  await expect(lane.push("a", "2", "during")).rejects.toSatisfy(isStorageFull);
  await lease.commit([["RPUSH", "done:a", "a step"]]);
  await record(lease);
  expect(await lease.release(undefined)).toBe(true);

  await redis.config("SET", "maxmemory", 0);
  serve(lane, record);
  expect(await lane.push("a", "2", "during")).toBe("stored");
  await untilDone("a", 3);
  expect(await done("a")).toEqual(["a step", "before", "during"]);
});

test("a worker does not spin on a job that a full Redis will not let it take", async () => {
  const log = recordingLog();
  const lane = openLane(log);
  await lane.push("a", "1", "hello");
  await until(() => lane.queue.getWaitingCount());
  await redis.config("SET", "maxmemory", 1);
  serve(lane, record);
  const refusals = () => log.lines.filter(({ msg, err }) => msg === "worker error" && /OOM/.test(err.message)).length;
  await until(refusals);
  for (let trip = 0; trip < 100; trip++) await redis.ping();
  expect(refusals()).toBeLessThan(30);

  await redis.config("SET", "maxmemory", 0);
  await untilDone("a", 1);
});

test("a signal reaches the listeners of its channel until they stop", async () => {
  const bus = new Bus(redis, silentLog);
  cleanUps.push(() => bus.close());
  const [early, late] = [[], []];
  const stop = await bus.live("telegram").listen((signal) => early.push(signal));
  await bus.live("telegram").listen((signal) => late.push(signal));
  bus.live("discord").send("elsewhere");
  bus.live("telegram").send("one");
  await until(() => early.length);
  stop();
  bus.live("telegram").send("two");
  await until(() => late.length === 2);
  expect([early, late]).toEqual([["one"], ["one", "two"]]);
});
