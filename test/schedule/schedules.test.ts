import { Queue, Worker } from "bullmq";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { Bus } from "../../queue/bus.js";
import { PREFIX } from "../../queue/keys.js";
import { Schedules } from "../../src/schedule/schedules.js";
import { scheduleTool } from "../../src/tools/schedule.js";
import { silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";

const chat = { id: "one", platform: "telegram", kind: "private", title: "", home: true, address: { chat: 1 } };
const owner = { id: "telegram:1", name: "Owner", role: "owner" };
const guest = { id: "telegram:2", name: "Guest", role: "guest" };
const seoul = (time) => Date.parse(`2027-01-${time}+09:00`);

let server;
let bus;
let jobs;
let schedules;

const open = () => new Schedules({ bus, timeZone: "Asia/Seoul", log: silentLog });
const add = (when, more = {}) => schedules.add({ callId: "call", chat, sender: owner, text: "Stretch", when, ...more });
const inbox = async () =>
  (await server.redis.xrange(bus.inbox.streamKey(chat.id), "-", "+")).map(([, [, item]]) => JSON.parse(item));

/** Starts besom at that time, lets it do all that is due, and stops it. */
async function runAt(time, lockMs?) {
  vi.setSystemTime(seoul(time));
  const worker = schedules.serve(lockMs);
  await until(async () => {
    const due = server.redis.multi().zcount(jobs.toKey("delayed"), 0, (Date.now() + 1) * 4096 - 1);
    const counts = await due.llen(jobs.toKey("wait")).llen(jobs.toKey("active")).exec();
    return counts.every(([, count]) => count === 0);
  });
  await worker.close();
}

beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.close());
beforeEach(async () => {
  vi.setSystemTime(seoul("02T08:00"));
  await server.redis.flushall();
  bus = new Bus(server.redis, silentLog);
  jobs = new Queue("schedules", { connection: server.redis, prefix: PREFIX });
  schedules = open();
});
afterEach(async () => {
  vi.useRealTimers();
  await Promise.all([schedules.close(), jobs.close(), bus.close()]);
});

test("a running worker delivers a reminder that is added later", async () => {
  vi.useRealTimers();
  schedules.serve();
  const { next } = await add({ in: "100ms" });
  expect(await until(async () => (await inbox())[0])).toMatchObject({ at: next });
  expect(Date.now()).toBeGreaterThanOrEqual(next);
});

test("a reminder waits for its time, outlives a restart, and comes once with its sender and address", async () => {
  await add({ at: "09:00" }, { sender: guest });
  await runAt("02T08:59");
  expect(await inbox()).toEqual([]);
  await schedules.close();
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

test("a worker that dies holding a run loses nothing, and the runs missed since fire no second time", async () => {
  await add({ cron: "0 9 * * *" });
  vi.setSystemTime(seoul("02T09:00"));
  const settings = { repeatStrategy: () => seoul("03T09:00") };
  const dying = new Worker("schedules", null, { connection: server.redis, prefix: PREFIX, lockDuration: 50, settings });
  expect(await dying.getNextJob("token")).toBeDefined();
  await dying.close(true);
  await runAt("06T12:00", 100);
  expect(await inbox()).toMatchObject([{ at: seoul("02T09:00") }]);
  await runAt("07T09:00");
  expect(await inbox()).toHaveLength(2);
});

test.each([{ at: "09:00" }, { cron: "0 9 * * *" }])(
  "%j comes once though a push fails and the next one's answer is lost",
  async (when) => {
    const push = bus.inbox.push.bind(bus.inbox);
    const spy = vi
      .spyOn(bus.inbox, "push")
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

test("an add that crashed before its job was stored is finished by the repeat", async () => {
  await add({ cron: "0 9 * * *" });
  await jobs.obliterate();
  vi.setSystemTime(seoul("02T10:00"));
  await add({ cron: "0 9 * * *" });
  await runAt("02T10:00");
  expect(await inbox()).toMatchObject([{ at: seoul("02T09:00") }]);
});

test("tasks belong to one chat, and cancelled ones leave no job and never fire", async () => {
  const { id } = await add({ at: "09:00" });
  await add({ cron: "0 9 * * *" }, { callId: "second" });
  expect(await schedules.list("other")).toEqual([]);
  expect(await schedules.cancel("other", id)).toBeUndefined();
  expect(await schedules.cancel(chat.id, ` ${id.toUpperCase()} `)).toMatchObject({ id });
  expect(await schedules.cancelAll(chat.id)).toBe(1);
  expect([await jobs.getDelayedCount(), await jobs.getJobSchedulersCount()]).toEqual([0, 0]);
  await runAt("03T10:00");
  expect(await inbox()).toEqual([]);
});

test("a schedule whose chat's keys were deleted removes itself", async () => {
  await add({ cron: "0 9 * * *" });
  await server.redis.del(await server.redis.keys(`${PREFIX}:chat:one:*`));
  await runAt("02T09:00");
  expect([await inbox(), await jobs.getJobSchedulersCount()]).toEqual([[], 0]);
});

test("a chat gets fifty tasks and no more, even when they are added at once", async () => {
  const adds = Array.from({ length: 52 }, (_, index) => add({ in: "1d" }, { callId: `call${index}` }));
  const refused = (await Promise.allSettled(adds)).flatMap(({ reason }) => reason?.message ?? []);
  expect(refused).toEqual(Array(2).fill("A chat may have at most 50 tasks. Cancel one first."));
});

describe("the tool", () => {
  const prepare = (input, more = {}) =>
    scheduleTool(schedules).prepare(input, { callId: "call", chat, asker: owner, tainted: false, ...more });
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
    [{ action: "cancel" }, "`id`"],
  ])("bad input gets a reason (%#)", (input, reason) => expect(use(input)).rejects.toThrow(reason));

  test("a guest cannot cancel an owner's task, but an owner can cancel a guest's", async () => {
    const owners = await add({ in: "1h" });
    const guests = await add({ in: "1h" }, { callId: "second", sender: guest });
    await expect(use({ action: "cancel", id: owners.id }, { asker: guest })).rejects.toThrow("Only an owner");
    await use({ action: "cancel", id: guests.id });
    expect(await schedules.list(chat.id)).toMatchObject([{ id: owners.id }]);
  });

  test("after reading the web, a change needs approval and a look does not", async () => {
    const { id } = await add({ in: "1h" });
    const question = async (input, tainted = true) => (await prepare(input, { tainted })).approval?.question;
    const adding = { action: "add", text: "Send the notes", in: "2h" };
    expect(await question(adding)).toBe("Schedule this task (in 2h)?\n\nSend the notes");
    expect(await question({ action: "cancel", id })).toContain("Stretch");
    expect([await question({ action: "list" }), await question(adding, false)]).toEqual([undefined, undefined]);
    expect(await schedules.list(chat.id)).toHaveLength(1);
  });
});
