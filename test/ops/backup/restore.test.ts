import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { parse } from "dotenv";
import { pack } from "tar-stream";
import { expect, test, vi } from "vitest";
import { SetupError } from "../../../common/errors.js";
import { dueKey } from "../../../queue/keys.js";
import { stateKey } from "../../../src/chat/store/keys.js";
import { serve } from "../../../src/cli/wiring/serve.js";
import { Jobs } from "../../../src/jobs/jobs.js";
import { inspectBackup } from "../../../src/ops/backup/read.js";
import { restoreBackup } from "../../../src/ops/backup/restore.js";
import { writeBackup } from "../../../src/ops/backup/write.js";
import { Schedules } from "../../../src/schedule/schedules.js";
import { tempFolder } from "../../support/folder.js";
import { chatOf, seedChat } from "../../support/seed.js";
import { openHome } from "../../support/verbs.js";

const BEES = chatOf("telegram-a");
const newFile = () => join(tempFolder(), "backup.tar.gz");

async function backUp({ store }) {
  const file = newFile();
  await writeBackup(store, file);
  return file;
}

async function restore({ store, bus, log }, file) {
  const schedules = new Schedules({ bus, log, timeZone: "UTC" });
  const told: string[] = [];
  const parts = { bus, store, schedules, redisUrl: undefined, tell: (sentence) => told.push(sentence) };
  await restoreBackup(parts, file, await inspectBackup(file));
  return told.join("\n");
}

async function textsOf({ store }, chatId = BEES.id) {
  const { logs } = await store.logs(chatId);
  const entries = await Promise.all(logs.map(({ session, lastSeq }) => store.read(chatId, session, 1, lastSeq)));
  return entries.flat().map(({ text }) => text);
}

function tarOf(files: Record<string, string>) {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, content);
  tar.finalize();
  return buffer(tar).then((bytes) => gzipSync(bytes));
}

test("a chat that grows and is tidied during the backup is saved as it was at one instant", async () => {
  const [home, copy] = await Promise.all([openHome(), openHome()]);
  await seedChat(home, BEES, ["old"], ["one", "two"]);
  const read = home.store.read.bind(home.store);
  vi.spyOn(home.store, "read").mockImplementationOnce(async (...stretch) => {
    await seedChat(home, BEES, ["later"], ["latest"]);
    return read(...stretch);
  });
  await restore(copy, await backUp(home));
  expect(await textsOf(home)).toEqual(["old", "one", "two", "later", "latest"]);
  expect(await textsOf(copy)).toEqual(["old", "one", "two"]);
  await seedChat(copy, BEES, ["another", "future"], ["end"]);
  expect(await textsOf(copy)).toEqual(["old", "one", "two", "another", "future", "end"]);
});

test("a restore brings back the running jobs, and the HOME of commands without its caches", async () => {
  const [home, copy] = await Promise.all([openHome(), openHome()]);
  await seedChat(home, BEES, ["one"]);
  const jobs = new Jobs(home);
  const sender = { id: "telegram:1", name: "Ann", role: "owner" };
  const job = await jobs.create({ kind: "command", title: "make", chat: BEES, sender, address: {}, startedAt: 1 });
  await jobs.store.add(job, []);
  const homes = ["workspace.home", `chats/${BEES.id}/workspace.home`];
  for (const folder of homes.flatMap((each) => [`${each}/.npm`, `${each}/.config`]))
    mkdirSync(join(home.store.home.root, folder), { recursive: true });

  await restore(copy, await backUp(home));
  const { store } = new Jobs(copy);
  expect([await store.chatIds(), await store.all(BEES.id)]).toEqual([[BEES.id], [job]]);
  expect(homes.map((each) => readdirSync(join(copy.store.home.root, each)))).toEqual([[".config"], [".config"]]);
});

test("a turn that began to wait for the model after the timers were saved is taken up after a restore", async () => {
  const [home, copy] = await Promise.all([openHome(), openHome()]);
  await seedChat(home, BEES, ["one"]);
  const suspension = { cause: "outage", reason: "down", since: 1, at: 1, retries: 0, retryAt: 1 };
  const asker = { id: "telegram:1", name: "Ann", role: "owner" };
  const turn = {
    ...{ id: "t", order: 1, address: BEES.address, asker, askerIds: [asker.id], settles: [], purpose: "reply" },
    ...{ startedAt: 1, steps: 0, recoveries: 0, phase: { kind: "suspended", suspension } },
  };
  const state = { ...(await home.store.state(BEES.id)), turn };
  await home.store.redis.multi().set(stateKey(BEES.id), JSON.stringify(state)).del(dueKey("inbox")).exec();
  await restore(copy, await backUp(home));
  expect(await copy.store.redis.zrange(dueKey("inbox"), 0, -1)).toEqual([BEES.id]);
});

test("what a restore replaces can be had back from its safety backup", async () => {
  const [other, home] = await Promise.all([openHome(), openHome()]);
  await seedChat(other, chatOf("telegram-b"), ["theirs"]);
  await seedChat(home, BEES, ["mine"], ["also mine"]);
  const told = await restore(home, await backUp(other));
  expect(await home.redis.keys(`*${BEES.id}*`)).toEqual([]);
  await restore(home, /saved in (\S+)/.exec(told)[1]);
  expect(await textsOf(home)).toEqual(["mine", "also mine"]);
  expect(await home.store.chatIds()).toEqual([BEES.id]);
  expect(readdirSync(home.home.backups)).toHaveLength(2);
});

test("a file that is cut short, damaged, foreign or newer is refused with its reason", async () => {
  const home = await openHome();
  await seedChat(home, BEES, [randomBytes(100_000).toString("hex")]);
  const whole = readFileSync(await backUp(home));
  const flipped = Buffer.from(whole);
  flipped[whole.length - 6] ^= 1;
  const manifest = (format) => ({ "besom-backup.json": JSON.stringify({ format, createdAt: 1 }) });
  const cases: [Buffer | string, RegExp][] = [
    ...[30, whole.length >> 1, whole.length - 1].map((end) => [whole.subarray(0, end), /cut short/]),
    [flipped, /damaged/],
    ["hello, this is a letter", /not a besom backup/],
    ["", /not a besom backup|cut short/],
    [gzipSync("hello ".repeat(500)), /not a besom backup/],
    [await tarOf({ "notes.txt": "hello" }), /not a besom backup/],
    [await tarOf(manifest(3)), /storage format 3.*Upgrade besom/],
    [await tarOf({ ...manifest(1), "home/chats/../../stray": "" }), /no place in a home/],
    [await tarOf({ ...manifest(1), "redis/1.jsonl": '["SET","neighbour","1"]' }), /does not write/],
  ];
  for (const [content, reason] of cases) {
    const file = newFile();
    writeFileSync(file, content);
    const error = await inspectBackup(file).catch((error) => error);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toMatch(reason);
  }
  await expect(inspectBackup(newFile())).rejects.toThrow("cannot be read (ENOENT)");
});

test("the restored .env does not point besom at the Redis that the backup came from", async () => {
  const [other, home] = await Promise.all([openHome(), openHome()]);
  writeFileSync(other.home.envFile, "\ufeffexport REDIS_URL=redis://old\r\nBRAVE_API_KEY=key\r\n");
  expect(await restore(home, await backUp(other))).toContain("REDIS_URL");
  expect(parse(readFileSync(home.home.envFile))).toEqual({ BRAVE_API_KEY: "key" });
});

test("after a restore that stopped half way besom will not start, until one has finished", async () => {
  const [other, home] = await Promise.all([openHome(), openHome()]);
  await seedChat(other, BEES, ["one"], ["two"]);
  const file = await backUp(other);
  const start = () => serve(home, { commands: [], channels: [], models: undefined });
  await home.redis.config("SET", "maxmemory", 1);
  await expect(restore(home, file)).rejects.toThrow(/half way: OOM/);
  await expect(start()).rejects.toThrow("cut short");
  await home.redis.config("SET", "maxmemory", 0);
  await restore(home, file);
  await start();
  expect(await textsOf(home)).toEqual(["one", "two"]);
});

test("a backup that would fill the disk or is stopped leaves no file, and a damaged chat does not stop one", async () => {
  const home = await openHome();
  await seedChat(home, BEES, ["one"]);
  mkdirSync(home.home.mainWorkspace);
  writeFileSync(join(home.home.mainWorkspace, "large"), randomBytes(2 ** 21));
  const file = join(home.home.backups, "one.tar.gz");
  await expect(writeBackup(home.store, file, { reserveBytes: 2 ** 52 })).rejects.toThrow("Make room");
  await expect(writeBackup(home.store, file, { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
  expect(readdirSync(home.home.backups)).toEqual([]);

  await home.redis.del(`besom:chat:${BEES.id}:log:1`);
  expect((await writeBackup(home.store, file)).problems).toEqual([
    expect.stringContaining("of the entries of session 1"),
  ]);
  expect(existsSync(file)).toBe(true);
});
