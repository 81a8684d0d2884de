import { Queue } from "bullmq";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { PeopleStore } from "../../bots/store/people.js";
import { Bus } from "../../queue/bus.js";
import { dueKey, PREFIX } from "../../queue/keys.js";
import { Schedules } from "../../src/schedule/schedules.js";
import { scheduleTool } from "../../src/tools/schedule.js";
import { silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";

const chat = { id: "one", platform: "telegram", kind: "private", title: "", home: true, address: { chat: 1 } };
const owner = { id: "telegram:1", name: "Owner", role: "owner" };
const guest = { id: "telegram:2", name: "Guest", role: "guest" };
const seoul = (time) => Date.parse(`2027-01-${time}+09:00`);

const DUE = dueKey("schedule");
let server;
let bus;
let schedules;

const open = (timeZone = "Asia/Seoul") => new Schedules({ bus, timeZone, log: silentLog });
const add = (when, more = {}) => schedules.add({ callId: "call", chat, sender: owner, text: "Stretch", when, ...more });
const inbox = async () =>
  (await server.redis.xrange(bus.lane("inbox").streamKey(chat.id), "-", "+")).map(([, [, item]]) => JSON.parse(item));

/** Starts besom at that time, lets it do all that is due, and stops it. */
async function runAt(time) {
  vi.setSystemTime(time.length > 8 ? `${time}+09:00` : seoul(time));
  const lane = bus.lane("schedule");
  const worker = schedules.serve();
  await schedules.arm(chat.id);
  await until(async () => {
    const waiting = server.redis.multi().xlen(lane.streamKey(chat.id));
    const counts = await waiting.llen(lane.queue.toKey("wait")).llen(lane.queue.toKey("active")).exec();
    return counts.every(([, count]) => count === 0);
  });
  await worker.close(1000);
}

const runs = async () => (await inbox()).map(({ at }) => at);

beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.close());
beforeEach(async () => {
  vi.setSystemTime(seoul("02T08:00"));
  await server.redis.flushall();
  bus = new Bus(server.redis, silentLog);
  schedules = open();
});
afterEach(async () => {
  vi.useRealTimers();
  await bus.close();
});

test("a running worker delivers a reminder that is added later", async () => {
  vi.useRealTimers();
  const worker = schedules.serve();
  const { next } = await add({ in: "100ms" });
  expect(await until(async () => (await inbox())[0])).toMatchObject({ at: next });
  expect(Date.now()).toBeGreaterThanOrEqual(next);
  await worker.close(1000);
});

test("a reminder waits for its time, outlives a restart, and comes once with its sender and address", async () => {
  await add({ at: "09:00" }, { sender: guest });
  await runAt("02T08:59");
  expect(await inbox()).toEqual([]);
  schedules = open();
  await runAt("05T00:00");
  expect(await inbox()).toMatchObject([
    { kind: "task", text: "Stretch", chat, sender: guest, address: chat.address, at: seoul("02T09:00") },
  ]);
  expect(await schedules.list(chat.id)).toEqual([]);
});

test("a schedule that missed many runs fires once and then goes on", async () => {
  await add({ cron: "0 9 * * *" });
  await runAt("09T12:00");
  expect(await schedules.list(chat.id)).toMatchObject([{ next: seoul("10T09:00") }]);
  await runAt("10T09:00");
  await runAt("11T09:00");
  expect((await inbox()).map(({ at }) => at)).toEqual(["02T09:00", "10T09:00", "11T09:00"].map(seoul));
});

test.each([
  ["America/Los_Angeles", "2027-01-03T09:00-08:00"],
  ["Pacific/Auckland", "2027-01-03T09:00+13:00"],
])("after a move to %s a daily task runs once on each day, at its time there", async (zone, expected) => {
  await add({ cron: "0 9 * * *" });
  await runAt("02T09:00");
  schedules = open(zone);
  expect(await schedules.list(chat.id)).toMatchObject([{ next: Date.parse(expected) }]);
  for (const time of ["02T10:00", "03T02:00", "03T05:00", "03T09:00", "04T02:00"]) await runAt(time);
  expect(await runs()).toEqual([seoul("02T09:00"), Date.parse(expected)]);
});

test("after a move west a task for every few minutes goes on without a pause", async () => {
  await add({ cron: "*/10 * * * *" });
  expect(await open("UTC").list(chat.id)).toMatchObject([{ next: seoul("02T08:10") }]);
});

test("a recurring task that format 1 stored as exposed stays untrusted, and moves on to its next run", async () => {
  const task = {
    next: seoul("02T09:00"),
    cron: "0 9 * * *",
    exposed: true,
    id: "old",
    chat,
    sender: owner,
    text: "Go",
  };
  await server.redis.hset(`${PREFIX}:chat:one:tasks`, "old", JSON.stringify(task));
  await runAt("02T09:00");
  expect(await inbox()).toMatchObject([{ untrusted: true }]);
  expect(await schedules.find(chat.id, "old")).toMatchObject({ untrusted: true, next: seoul("03T09:00") });
});

test("a damaged task is reported with its key and field", async () => {
  await server.redis.hset(
    `${PREFIX}:chat:one:tasks`,
    "bad",
    JSON.stringify({ id: "bad", chat, sender: owner, text: "Go" }),
  );
  await expect(schedules.list(chat.id)).rejects.toThrow(/chat:one:tasks.*next/s);
});

test.each([
  ["as it was", seoul("02T09:00"), "02T09:00"],
  ["in another zone", seoul("02T18:00"), "02T09:00"],
  ["put off by a clock that was ahead", Date.parse("2028-02-06T09:00+09:00"), "02T09:00"],
])("a task that an older besom stored %s runs at its time, and its old jobs are removed", async (_, next, expected) => {
  const task = { id: "old", chat, sender: owner, text: "Stretch", cron: "0 9 * * *", next };
  await server.redis
    .multi()
    .hset(`${PREFIX}:chat:one:tasks`, "old", JSON.stringify(task))
    .sadd(`${PREFIX}:chats`, chat.id)
    .exec();
  const jobs = new Queue("schedules", { connection: server.redis, prefix: PREFIX });
  await jobs.upsertJobScheduler("one-old", { pattern: task.cron });
  await jobs.close();
  const worker = schedules.serve();
  await until(async () => Number(await server.redis.zscore(DUE, chat.id)) === seoul(expected));
  await until(async () => (await server.redis.keys(`${PREFIX}:schedules:*`)).length === 0);
  await worker.close(1000);
  await runAt(expected);
  expect(await runs()).toEqual([seoul(expected)]);
});

test.each([{ cron: "0 9 * * *" }, { at: "09:00" }, { in: "1h" }])(
  "%j still comes at its time after a clock that was 400 days ahead has set it off",
  async (when) => {
    await add(when);
    for (const time of ["2028-02-06T08:01", "02T08:02"]) await runAt(time);
    expect(await schedules.list(chat.id)).toMatchObject([{ next: seoul("02T09:00") }]);
    for (const time of ["02T08:59", "02T09:00", "02T09:01"]) await runAt(time);
    expect(await inbox()).toHaveLength(2);
  },
);

test.each([{ cron: "0 9 * * *" }, { at: "09:00" }])(
  "%j is not repeated for a clock that is behind for a while, and is then put right",
  async (when) => {
    await add(when);
    for (const time of ["02T10:00", "2020-01-01T00:00", "02T10:05", "02T23:00"]) await runAt(time);
    expect(await runs()).toEqual([seoul("02T09:00")]);
  },
);

test("a clock that is set back over a run does not repeat it", async () => {
  await add({ cron: "0 9 * * *" });
  for (const time of ["02T09:00", "02T08:30", "02T09:00", "02T09:30", "03T09:00"]) await runAt(time);
  expect(await runs()).toEqual(["02T09:00", "03T09:00"].map(seoul));
});

test("a delay that was asked for while the clock was ahead is still waited from now", async () => {
  vi.setSystemTime("2028-02-06T08:00Z");
  await add({ in: "20m" });
  for (const time of ["02T08:00", "02T08:10", "02T08:20"]) await runAt(time);
  expect(await runs()).toEqual([seoul("02T08:20")]);
});

test.each([{ at: "09:00" }, { cron: "0 9 * * *" }])(
  "%j comes once though a push fails and the next one's answer is lost",
  async (when) => {
    const push = bus.lane("inbox").push.bind(bus.lane("inbox"));
    const spy = vi
      .spyOn(bus.lane("inbox"), "push")
      .mockRejectedValueOnce(new Error("refused"))
      .mockImplementationOnce((...words) => push(...words).then(() => Promise.reject(new Error("cut"))));
    await add(when);
    for (const time of ["02T09:00", "02T09:01", "02T09:02", "02T09:03"]) await runAt(time);
    expect(spy).toHaveBeenCalledTimes(3);
    expect(await inbox()).toHaveLength(1);
  },
);

test.each([{ in: "1h" }, { at: "2027-01-02 09:00" }, { cron: "0 9 * * *" }])(
  "adding %j again for the same call changes nothing, before or after it has run",
  async (when) => {
    const added = await add(when);
    vi.setSystemTime(seoul("02T09:30"));
    expect(await add(when)).toEqual(added);
    await runAt("02T09:30");
    expect((await add(when)).id).toBe(added.id);
    await runAt("02T23:00");
    expect(await inbox()).toHaveLength(1);
  },
);

test("an add that crashed before its timer was set is finished by the repeat", async () => {
  await add({ cron: "0 9 * * *" });
  await server.redis.del(DUE, bus.lane("schedule").streamKey(chat.id));
  vi.setSystemTime(seoul("02T10:00"));
  await add({ cron: "0 9 * * *" });
  await runAt("02T10:00");
  expect(await inbox()).toMatchObject([{ at: seoul("02T09:00") }]);
});

test("tasks belong to one chat, and cancelled ones never fire", async () => {
  const { id } = await add({ at: "09:00" });
  await add({ cron: "0 9 * * *" }, { callId: "second" });
  expect(await schedules.list("other")).toEqual([]);
  expect(await schedules.cancel("other", id)).toBeUndefined();
  expect(await schedules.cancel(chat.id, ` ${id.toUpperCase()} `)).toMatchObject({ id });
  expect(await schedules.cancelAll(chat.id)).toBe(1);
  await runAt("03T10:00");
  expect(await inbox()).toEqual([]);
});

test("a schedule whose chat's keys were deleted removes itself", async () => {
  await add({ cron: "0 9 * * *" });
  await server.redis.del(await server.redis.keys(`${PREFIX}:chat:one:*`));
  await runAt("02T09:00");
  expect([await inbox(), await server.redis.zcard(DUE)]).toEqual([[], 0]);
});

test("a chat gets fifty tasks and no more, even when they are added at once", async () => {
  const adds = Array.from({ length: 52 }, (_, index) => add({ in: "1d" }, { callId: `call${index}` }));
  const refused = (await Promise.allSettled(adds)).flatMap(({ reason }) => reason?.message ?? []);
  expect(refused).toEqual(Array(2).fill("A chat may have at most 50 tasks. Cancel one first."));
});

describe("the tool", () => {
  const prepare = (input, more = {}) =>
    scheduleTool(schedules).prepare(input, { callId: "call", chat, asker: owner, readUntrusted: false, ...more });
  const use = async (input, more = {}) => (await (await prepare(input, more)).run()).parts[0].text;

  test("its definition stays under 170 tokens", () => {
    expect(JSON.stringify(scheduleTool(schedules).definition).length / 4).toBeLessThan(170);
  });

  test("it adds, lists and cancels, in local time", async () => {
    const answer = await use({ action: "add", text: "Check\nthe page", cron: "0 9 * * 1", at: "" });
    const [{ id }] = await schedules.list(chat.id);
    expect(answer).toBe(`Task ${id} is set. Next run: Mon 2027-01-04 09:00 (Asia/Seoul).`);
    expect(await use({ action: "list" })).toBe(
      `Next runs, in Asia/Seoul time:\n${id}: Mon 2027-01-04 09:00, repeats "0 9 * * 1": Check the page`,
    );
    expect(await use({ action: "cancel", id })).toContain("cancelled");
    expect(await use({ action: "cancel", id })).toContain("no such task");
    expect(await use({ action: "list" })).toBe("This chat has no reminders or schedules.");
  });

  test.each([
    [{ action: "add", text: "x" }, "exactly one"],
    [{ action: "add", text: "x", in: "1h", at: "09:00" }, "exactly one"],
    [{ action: "add", in: "1h" }, "needs a text"],
    [{ action: "add", in: "1h", text: "x".repeat(2001) }, "at most 2000"],
    [{ action: "add", text: "x", in: "1h", until: "2027-02-01" }, "goes with `cron`"],
    [{ action: "add", text: "x", cron: "0 9 * * 1", until: "2027-01-03" }, "end before its first run"],
    [{ action: "add", text: "x", cron: "0 9 * * 1", until: "March" }, "not a real time"],
    [{ action: "add", text: "x", at: "09:00", zone: "IST" }, "several time zones"],
    [{ action: "cancel" }, "`id`"],
  ])("bad input gets a reason (%#)", (input, reason) => expect(use(input)).rejects.toThrow(reason));

  test("a task keeps a zone of its own when the chat's changes, and runs for the last time on its last day", async () => {
    const answer = await use({ action: "add", text: "Call", cron: "0 9 * * *", zone: "paris", until: "2027-01-03" });
    expect(answer).toMatch(/until Sun 2027-01-03\. Next run: Sat 2027-01-02 09:00 \(Europe\/Paris\)/);
    schedules = open("America/New_York");
    for (const time of ["02T17:00", "03T17:00"]) await runAt(time);
    expect(await runs()).toEqual([seoul("02T17:00"), seoul("03T17:00")]);
    expect(await server.redis.zcard(DUE)).toBe(0);
    expect(await schedules.list(chat.id)).toEqual([]);
  });

  test("in a group it is for those who are named, or else for whoever sets it", async () => {
    const group = { ...chat, kind: "group" };
    const people = [
      { id: "7", name: "Ann Lee", username: "annlee" },
      { id: "8", name: "Ann Roe" },
    ];
    await new PeopleStore(server.redis).add(group, people);
    const set = (more) =>
      use({ action: "add", text: "Bins", in: "1h", ...more }, { chat: group, callId: JSON.stringify(more) });
    expect(await set({})).toContain("set, for Owner.");
    expect(await set({ text: "Tell @annlee and @everyone, at ann@example.org" })).toContain("set, for Ann Lee.");
    expect(await set({ for: ["roe", "me", "telegram:8"] })).toContain("set, for Ann Roe and Owner.");
    for (const none of [{ for: [] }, { text: "Tell @stranger" }])
      expect(await set(none)).toContain("is set, and pings nobody. ");
    await expect(set({ for: ["Ann"] })).rejects.toThrow(/can mean .*telegram:7/);
    await expect(set({ for: ["everyone"] })).rejects.toThrow("nobody called");
  });

  test("a member has ten tasks, and cancels only their own", async () => {
    const [member, other] = ["3", "4"].map((id) => ({ id, name: "Member", role: "member" }));
    const set = (callId, sender) => add({ in: "1h" }, { callId, sender });
    for (let count = 0; count < 10; count++) await set(`call${count}`, member);
    await expect(set("more", member)).rejects.toThrow("at most 10");
    const { id } = await set("other", other);
    await expect(use({ action: "cancel", id }, { asker: member })).rejects.toThrow("only their own");
    expect(await use({ action: "cancel", id }, { asker: other })).toContain("cancelled");
  });

  test("a guest cannot cancel an owner's task, but an owner can cancel a guest's", async () => {
    const owners = await add({ in: "1h" });
    const guests = await add({ in: "1h" }, { callId: "second", sender: guest });
    await expect(use({ action: "cancel", id: owners.id }, { asker: guest })).rejects.toThrow("Only an owner");
    await use({ action: "cancel", id: guests.id });
    expect(await schedules.list(chat.id)).toMatchObject([{ id: owners.id }]);
  });

  test("after reading the web, a change needs approval and a look does not", async () => {
    const { id } = await add({ in: "1h" });
    const question = async (input, readUntrusted = true) =>
      (await prepare(input, { readUntrusted })).approval?.question;
    const adding = { action: "add", text: "Send the notes", in: "2h" };
    expect(await question(adding)).toBe("Schedule this task (in 2h)?\n\nSend the notes");
    expect(await question({ action: "cancel", id })).toContain("Stretch");
    expect([await question({ action: "list" }), await question(adding, false)]).toEqual([undefined, undefined]);
    expect(await schedules.list(chat.id)).toHaveLength(1);
  });
});
