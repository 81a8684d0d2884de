import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Bus } from "../../queue/bus.js";
import { writeArchive } from "../../src/chat/archive.js";
import { logKey } from "../../src/chat/store/keys.js";
import { ChatStore } from "../../src/chat/store/store.js";
import { silentLog } from "../support/log.js";
import { until } from "../support/until.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

vi.mock("../../src/chat/archive.js", { spy: true });
afterEach(() => void writeArchive.mockReset());

const inRedis = async (world, session) => world.redis.xlen(logKey((await world.state()).chat.id, session));
const archiveOf = async (world) => world.store.home.archive((await world.state()).chat.id);
const failures = (world) => world.logged("drain failed and will be tried again").length;

/** Spares the test the wait until a failed drain is tried again. */
async function retry(world) {
  const bus = new Bus(world.redis, silentLog);
  onTestFinished(() => bus.close());
  bus.lane("inbox").wake((await world.state()).chat.id);
}

/** A chat whose first session is closed. */
async function closeSession(world, user = OWNER) {
  await world.ask("The gate code is 7315.", { user });
  const entries = await world.transcript();
  await world.send("/new", { user, awaits: /New session/ });
  return entries;
}

test("a closed session leaves Redis, and /resume brings it back from its files", async () => {
  const world = await startWorld();
  const entries = await closeSession(world);
  await until(async () => (await inRedis(world, 1)) === 0);
  await world.restart();
  expect(await world.transcript(1)).toEqual(entries);

  await world.send("/resume 1", { awaits: /session 1/ });
  expect((await world.ask("Which code?")).raw).toContain("The gate code is 7315.");
  await world.send("/new", { awaits: /New session/ });
  await until(async () => (await inRedis(world, 1)) === 0);
  const numbers = (await world.transcript(1)).map(({ seq }) => seq);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
});

test("a compacted stretch leaves Redis, and /uncompact brings it back from its files", async () => {
  const world = await startWorld(smallTail());
  const [first] = await world.fill(4);
  await world.compact();
  await world.idle();
  const { session } = await world.state();
  expect(await inRedis(world, 1)).toBe(session.lastSeq - session.activeFrom + 1);
  expect(session.activeFrom).toBeGreaterThan(3);

  await world.restart();
  await world.send("/uncompact", { awaits: /taken back/ });
  await world.restart();
  expect((await world.ask("Go on.")).raw).toContain(first);
});

test("a crash between the file and the trim, or within the file, loses nothing and leaves nothing", async () => {
  const world = await startWorld();
  const original = await vi.importActual("../../src/chat/archive.js");
  writeArchive.mockImplementationOnce(async (archive, session, entries) => {
    await original.writeArchive(archive, session, entries);
    writeFileSync(join(archive, "1", "torn.tmp"), '{"kind":"us');
    await new Promise(() => {});
  });
  const entries = await closeSession(world);
  const folder = join(await archiveOf(world), "1");
  await until(() => existsSync(join(folder, "torn.tmp")));
  expect(await world.transcript(1)).toEqual(entries);

  await world.redis.del(await world.redis.keys("besom:inbox:*:lock"));
  await world.restart();
  await until(async () => (await inRedis(world, 1)) === 0);
  expect(await world.transcript(1)).toEqual(entries);
  expect(readdirSync(folder)).toEqual([`1-${entries.length}.jsonl`]);
});

test("while the disk is full entries stay in Redis, chats go on, and owners are told once each time", async () => {
  const world = await startWorld();
  const fill = () => writeArchive.mockRejectedValue(Object.assign(new Error("no space"), { code: "ENOSPC" }));
  fill();
  const entries = await closeSession(world, GUEST);
  await until(() => failures(world) && world.telegram.textsIn(OWNER).length);
  for (let count = 0; count < 7; count++) await world.ask("Still there?", { user: GUEST });
  expect(world.requests("turn")).toHaveLength(8);
  expect(await inRedis(world, 1)).toBe(entries.length);
  expect(world.telegram.textsIn(OWNER)).toEqual([expect.stringContaining("is full")]);

  await world.restart(() => void writeArchive.mockReset());
  await retry(world);
  await world.idle();
  expect(await inRedis(world, 1)).toBe(0);
  fill();
  await world.send("/new", { user: GUEST });
  await until(() => world.telegram.textsIn(OWNER).length === 2);
});

test("tidying that fails is not tried again until the next message, which is answered", async () => {
  const world = await startWorld();
  writeArchive.mockRejectedValue(new Error("permission denied"));
  const entries = await closeSession(world);
  await world.idle();
  expect(failures(world)).toBe(0);
  expect(await inRedis(world, 1)).toBe(entries.length);

  writeArchive.mockReset();
  await world.ask("Still there?");
  await until(async () => (await inRedis(world, 1)) === 0);
});

test("a chat whose archive cannot be opened says so and goes on, and returns once they are back", async () => {
  const world = await startWorld();
  await closeSession(world);
  await until(async () => (await inRedis(world, 1)) === 0);
  await world.send("/resume 1", { awaits: /session 1/ });
  await world.idle();
  const archive = await archiveOf(world);
  await world.restart(() => {
    renameSync(archive, `${archive}-away`);
    writeFileSync(archive, "not a folder");
  });

  world.script.push("Still here.");
  world.telegram.say(OWNER, "Hello?");
  for (let count = 1; count <= 5; count++) {
    await until(() => failures(world) >= count);
    await retry(world);
  }
  await world.sees(/Still here/);
  await world.sees(/history of chat .* cannot be used/);
  expect(world.shown(/cannot read this conversation.*\/resume 1/)).toHaveLength(1);

  await world.idle();
  rmSync(archive);
  renameSync(`${archive}-away`, archive);
  await world.send("/resume 1", { awaits: /Back in session 1/ });
  expect((await world.ask("Which code?")).raw).toContain("The gate code is 7315.");
});

test("entries that were read before a reconnection are read again, since a failover may have replaced them", async () => {
  const world = await startWorld();
  await world.ask("Hello.", { reply: "Lost in the failover." });
  await world.idle();
  const redis = world.redis.duplicate();
  onTestFinished(() => redis.disconnect());
  const store = new ChatStore(redis, world.store.home);
  const { id } = (await world.state()).chat;
  const { entries } = await store.load(id);

  const replaced = entries.map((entry) => ({ ...entry, at: 1 }));
  await redis.del(logKey(id, 1));
  for (const entry of replaced) await redis.xadd(logKey(id, 1), `${entry.seq}-0`, "entry", JSON.stringify(entry));
  expect((await store.load(id)).entries).toEqual(entries);
  redis.disconnect(true);
  expect((await store.load(id)).entries).toEqual(replaced);
});
