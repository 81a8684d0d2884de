import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { isStorageFull, SetupError } from "../../common/errors.js";
import { connectRedis } from "../../queue/connect.js";
import { countClaims } from "../../queue/local/pipes.js";
import { tempFolder } from "../support/folder.js";
import { recordingLog, silentLog } from "../support/log.js";
import { until } from "../support/until.js";
import { killServer, listen, pidOf } from "./servers.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, statfs: vi.fn(real.statfs) };
});

const deepFolder = () => join(tempFolder(), "a folder with a long name ".repeat(5));
const dataFile = (folder) => join(folder, "appendonlydir", "appendonly.aof.1.incr.aof");
const untilStopped = (folder) => until(() => countClaims(folder) === 0);

async function connect(folder, log = silentLog) {
  const connection = await connectRedis({ url: undefined, folder, log });
  onTestFinished(connection.close);
  return connection;
}

async function folderHolding(values) {
  const folder = tempFolder();
  const { redis, close } = await connect(folder);
  for (const [key, value] of Object.entries(values)) await redis.set(key, value);
  await close();
  await untilStopped(folder);
  return folder;
}

/** Starts a process in a group of its own, as a shell does. */
async function startUser(folder) {
  const script = fileURLToPath(new URL("local-user.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script, folder], {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(child.stdout, "data");
  return { child, serverPid: Number(line) };
}

test("the private server syncs every write, evicts nothing, opens no port, and keeps its files private", async () => {
  const folder = join(tempFolder(), "home", "redis");
  const { redis, warnings } = await connect(folder);
  const setting = async (name) => (await redis.config("GET", name))[1];
  const names = ["appendonly", "appendfsync", "maxmemory-policy", "port", "dir"];
  expect(await Promise.all(names.map(setting))).toEqual(["yes", "always", "noeviction", "0", folder]);
  for (const path of [folder, join(folder, "redis.sock"), dataFile(folder)])
    expect(statSync(path).mode & 0o077).toBe(0);
  expect(warnings).toEqual([]);
});

test.each([
  ["a socket", tempFolder],
  ["loopback", deepFolder],
])("users that start at once share one server on %s, which stops with the last", async (_, makeFolder) => {
  const folder = makeFolder();
  const [last, ...others] = await Promise.all([1, 2, 3, 4].map(() => connect(folder)));
  const pid = await pidOf(last.redis);
  expect(await Promise.all(others.map(({ redis }) => pidOf(redis)))).toEqual([pid, pid, pid]);

  await Promise.all(others.map(({ close }) => close()));
  expect(await pidOf(last.redis)).toBe(pid);
  await last.close();
  await untilStopped(folder);
});

test("on loopback the server wants its password, and moves if its port has been taken", async () => {
  const folder = deepFolder();
  const first = await connect(folder);
  const { port } = first.redis.options;
  await first.redis.set("kept", "yes");
  await expect(connectRedis({ url: `redis://127.0.0.1:${port}`, folder, log: silentLog })).rejects.toThrow("password");
  await first.close();
  await untilStopped(folder);

  await listen((socket) => socket.destroy(), port);
  expect(await (await connect(folder)).redis.get("kept")).toBe("yes");
});

test.each([
  ["a socket", tempFolder],
  ["loopback", deepFolder],
])("a server on %s that is killed comes back once, for every user and every duplicate", async (_, makeFolder) => {
  const folder = makeFolder();
  const [{ redis }, other] = [await connect(folder), await connect(folder)];
  const duplicate = redis.duplicate().on("error", () => {});
  onTestFinished(() => duplicate.disconnect());
  await duplicate.set("kept", "yes");
  const killed = await killServer(redis);

  expect(await redis.get("kept")).toBe("yes");
  const pid = await pidOf(redis);
  expect(pid).not.toBe(killed);
  expect([await pidOf(other.redis), await pidOf(duplicate)]).toEqual([pid, pid]);
});

test("two processes share a server that outlasts Ctrl-C, and stops when the last of them is killed", async () => {
  const folder = tempFolder();
  const users = await Promise.all([startUser(folder), startUser(folder)]);
  expect(users[0].serverPid).toBe(users[1].serverPid);
  users[1].child.kill("SIGKILL");
  process.kill(-users[0].child.pid, "SIGINT");
  expect(await once(users[0].child, "exit")).toEqual([0, null]);
  await untilStopped(folder);

  const alone = await startUser(folder);
  alone.child.kill("SIGKILL");
  await untilStopped(folder);
  expect(await (await connect(folder)).redis.get("last-served-by")).toBe(String(users[0].serverPid));
});

test.each([
  ["half a command", "*3\r\n$3\r\nSET\r\n$4\r\nhalf\r\n$5\r\nab"],
  ["half a transaction", "*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$4\r\nhalf\r\n$1\r\n1\r\n"],
  ["zeros", "\0".repeat(5000)],
  ["half a command and then zeros", `*3\r\n$3\r\nSET\r\n$4\r\nha${"\0".repeat(5000)}`],
])("data that ends in %s opens with every whole write, and again after more", async (_, tail) => {
  const folder = await folderHolding({ kept: "yes" });
  appendFileSync(dataFile(folder), tail);
  const { redis } = await connect(folder);
  await redis.set("later", "yes");
  await killServer(redis);
  expect(await redis.mget("kept", "half", "later")).toEqual(["yes", null, "yes"]);
});

test("data that is damaged in the middle is refused untouched, with the command that mends it", async () => {
  const folder = await folderHolding({ first: 1, second: 2 });
  const damaged = readFileSync(dataFile(folder), "utf8").replace("*3", "??");
  writeFileSync(dataFile(folder), damaged);
  await expect(connect(folder)).rejects.toThrow(/damaged[\s\S]*-check-aof --fix/);
  expect(readFileSync(dataFile(folder), "utf8")).toBe(damaged);
});

test("a folder that cannot be made is a set-up error", async () => {
  const file = join(tempFolder(), "file");
  writeFileSync(file, "");
  await expect(connect(join(file, "redis"))).rejects.toThrow(SetupError);
});

test("on a disk that is nearly full, writes are refused and reads go on until there is room", async () => {
  const folder = await folderHolding({ kept: "yes" });
  const log = recordingLog();
  statfs.mockResolvedValue({ blocks: 1e6, bavail: 100, bsize: 4096 });
  onTestFinished(() => statfs.mockReset());
  const { redis } = await connect(folder, log);
  await expect(redis.set("more", 1)).rejects.toSatisfy(isStorageFull);
  expect(await redis.get("kept")).toBe("yes");

  statfs.mockReset();
  await until(() => redis.set("more", 1).catch(() => false));
  expect(log.lines.map(({ msg }) => msg)).toEqual([expect.stringContaining("is full"), "the disk has room again"]);
});
