import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Bus } from "../../queue/bus.js";
import { JobHolder } from "../../src/jobs/holder.js";
import { Jobs, MAX_JOBS } from "../../src/jobs/jobs.js";
import { Forgotten } from "../../src/memory/forget/forgotten.js";
import { bubblewrapWorks } from "../../src/tools/exec/sandbox.js";
import { FileMarks } from "../../src/workspace/marks.js";
import { silentLog as log } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";
import { openToolbox } from "../tools/open-toolbox.js";
import { sleepers } from "../tools/sleepers.js";

const canConfine = await bubblewrapWorks(true, { PATH: process.env.PATH ?? "" });
const { redis, close } = await startRedis();
afterAll(close);

const WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done";

function openWorker(exec = {}, chatId = `telegram-${randomUUID()}`) {
  const bus = new Bus(redis, log);
  const jobs = new Jobs({ bus, log });
  const jobHolder = new JobHolder({ jobs, signals: bus.signals, log });
  onTestFinished(() => jobHolder.close().then(() => bus.close()));
  const memory = { forgotten: async () => new Forgotten([]) };
  const tools = openToolbox({ exec: { confine: false, ...exec } }, {}, { jobs, jobHolder, memory });
  const { context, workspace } = tools;
  context.chat.id = chatId;
  context.whenChatNeeded = () => until(() => existsSync(join(workspace, "needed")));
  const inbox = async () =>
    (await redis.xrange(bus.lane("inbox").streamKey(chatId), "-", "+")).map(([, [, item]]) => JSON.parse(item));
  return { ...tools, bus, jobs, jobHolder, chatId, inbox, report: () => until(async () => (await inbox())[0]) };
}

describe.each(canConfine ? [false, true] : [false])("with confine: %s", (confine) => {
  test("a command becomes a job when the chat is needed, marks its files, and reports all its output", async () => {
    const { text, put, report, workspace, jobs, chatId } = openWorker({ confine });
    put("mine.txt", "");
    const command = `echo one; echo > early.txt; touch needed; ${WAIT_FOR_GO}; echo > late.txt; echo two; exit 3`;
    expect(await text("exec", { command })).toMatch(/\[Not finished. It goes on as job 1\./);
    const marks = new FileMarks(workspace);
    expect(await marks.have(["early.txt"])).toEqual([true]);

    put("go", "");
    expect(await report()).toMatchObject({
      kind: "ended",
      text: expect.stringMatching(/^Job 1 \(echo one.*\) has ended. Exit code 3.$/),
      output: "one\ntwo\n",
      untrusted: "indirect",
      sender: { role: "owner" },
    });
    expect(await marks.have(["mine.txt", "early.txt", "late.txt"])).toEqual([false, true, true]);
    expect(await jobs.list(chatId)).toEqual([]);
  });

  test("what a command leaves in the background is a job, which another worker shows and cancels", async () => {
    const { sleep, count } = sleepers();
    const holder = openWorker({ confine });
    const other = openWorker({}, holder.chatId);
    const command = `nohup ${sleep} >/dev/null 2>&1 & echo started`;
    expect(await holder.text("exec", { command }, { whenChatNeeded: () => new Promise(() => {}) })).toMatch(
      /^started\n\[Exit code 0. What it left running goes on as job 1\./,
    );
    expect(await other.text("job", { action: "list" })).toMatch(/^Job 1 \(command, \d+s\): nohup sleep/);
    expect(await other.text("job", { action: "output", number: 1 })).toBe("started\n");

    const cancel = { action: "cancel", number: 1 };
    const asker = { id: "telegram:2", name: "Guest", role: "guest" };
    await expect(other.run("job", cancel, { asker })).rejects.toThrow("someone else");
    expect(count()).toBe(1);
    await other.run("job", cancel);
    await until(() => count() === 0);
    await holder.jobHolder.close();
    expect(await holder.inbox()).toEqual([]);
    expect(await redis.keys(`*${holder.chatId}:job*`)).toEqual([expect.stringContaining("job-count")]);
  });
});

test("a job ends at the time limit", async () => {
  const { sleep, count } = sleepers();
  const { text, report } = openWorker({ timeout: "400ms" });
  await text("exec", { command: sleep }, { whenChatNeeded: async () => {} });
  expect((await report()).text).toContain("Stopped at the time limit of 400 ms");
  expect(count()).toBe(0);
});

test.each(["stops", "dies"])("when its worker %s, a command is reported as cut off, once", async (how) => {
  const { sleep, count } = sleepers();
  const holder = openWorker();
  const { jobs, chatId, context } = holder;
  await holder.text("exec", { command: `echo begun; sleep 0.05; touch needed; ${sleep}` });
  const { chat, asker: sender } = context;
  const task = await jobs.create({ kind: "task", title: "read", chat, sender, address: {}, startedAt: 0 });
  await jobs.store.add(task, []);
  for (const { jobHolder } of [openWorker(), openWorker()]) void jobHolder.sweep(5);

  await (how === "stops" ? holder.jobHolder.close() : holder.bus.signals.close());
  expect(await holder.report()).toMatchObject({ text: expect.stringContaining("was cut off"), output: "begun\n" });
  await holder.jobHolder.close();
  expect([count(), (await holder.inbox()).length, await jobs.list(chatId)]).toEqual([0, 1, [task]]);

  await jobs.cancel(task);
  await until(async () => !(await jobs.store.chatIds()).includes(chatId));
});

test("a chat that has the most jobs starts no command", async () => {
  const { jobs, context, prepare } = openWorker();
  const task = { kind: "task", title: "read", chat: context.chat, sender: context.asker, address: {}, startedAt: 0 };
  for (let each = 0; each < MAX_JOBS; each++) await jobs.store.add(await jobs.create(task), []);
  await expect(prepare("exec", { command: "true" })).rejects.toThrow("10 jobs running");
});

test("a task that has ended is not started anew by a request that Redis gets again", async () => {
  const { jobs, context, chatId, inbox } = openWorker();
  const { chat, asker: sender } = context;
  const task = await jobs.create({ kind: "task", title: "read", chat, sender, address: {}, startedAt: 0 });
  await jobs.store.add(task, []);
  await jobs.end(task, { how: "has finished", output: "" });
  await jobs.store.add(task, []);
  expect([await jobs.list(chatId), (await inbox()).length]).toEqual([[], 1]);
});
