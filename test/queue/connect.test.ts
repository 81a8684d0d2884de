import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isStorageFull, SetupError } from "../../common/errors.js";
import { connectRedis } from "../../queue/connect.js";
import { serveLane } from "../../queue/drain.js";
import { Lane } from "../../queue/lane.js";
import { findOnPath } from "../../queue/local/program.js";
import { checkServer } from "../../queue/requirements.js";
import { parseRedisUrl } from "../../queue/url.js";
import { tempFolder } from "../support/folder.js";
import { recordingLog, silentLog } from "../support/log.js";
import { startRedis } from "../support/redis.js";
import { until } from "../support/until.js";
import { freePort, killServer, listen, runServer } from "./servers.js";

const PASSWORD = "s3cret-horse";

async function connect(url, log = silentLog) {
  const connection = await connectRedis({ url, folder: tempFolder(), log });
  onTestFinished(connection.close);
  return connection;
}

async function refusal(url) {
  const error = await connect(url).catch((error) => error);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).not.toMatch(/s3cret|horse/);
  return error.message;
}

/** Returns a function that sends a word through a lane and a BullMQ worker. */
function openLane(redis) {
  const lane = new Lane(redis, "trial", silentLog);
  const heard = [];
  async function drain(lease) {
    const words = lease.items.map(({ value }) => value);
    await lease.commit([], lease.items);
    heard.push(...words);
  }
  const drainer = serveLane(lane, drain, { concurrency: 1 });
  onTestFinished(() => drainer.close(0));
  return async (word) => {
    await lane.push(word, word, word);
    await until(() => heard.includes(word));
    return heard;
  };
}

test.each([
  ["redis://cache", { host: "cache", port: 6379, db: 0, password: undefined, tls: undefined }],
  ["REDIS://ann:p%2Fw@d@[::1]:7000/2", { host: "::1", port: 7000, db: 2, username: "ann", password: "p/w@d" }],
  ["redis://word@cache/", { username: undefined, password: "word" }],
  ["redis://:@cache:6379", { username: undefined, password: undefined }],
  ["rediss://cache.example:6380", { tls: { servername: "cache.example" } }],
  ["/run/redis.sock", { path: "/run/redis.sock" }],
  ["unix:///run/my%20redis.sock?db=3&password=a+b", { path: "/run/my redis.sock", db: 3, password: "a+b" }],
  [
    "rediss+sentinel://:pw@one,two:5000/main/1?sentinelPassword=other",
    {
      sentinels: [
        { host: "one", port: 26379 },
        { host: "two", port: 5000 },
      ],
      name: "main",
      db: 1,
      password: "pw",
      sentinelPassword: "other",
      enableTLSForSentinelMode: true,
    },
  ],
])("the address %s is understood", (url, options) => {
  expect(parseRedisUrl(url)).toMatchObject(options);
});

test.each([
  "s3cret:6379",
  "https://:s3cret@cache",
  "redis://s3cret:123/horse@cache",
  "redis://s3cret:123#horse@cache",
  "redis://s3cret:123?horse@cache",
  "redis://:s3cret%horse@cache",
  "redis://:s3cret@cache:99999",
  "redis://:s3cret@cache?ca=/ca.pem",
  "redis+sentinel://:s3cret@one,two",
  "rediss://:s3cret@cache?ca=/no/such/horse.pem",
])("the address %s is refused without being quoted", (url) => {
  expect(() => parseRedisUrl(url)).toThrow(SetupError);
  expect(() => parseRedisUrl(url)).toThrow(/^(?!.*(s3cret|horse)).*REDIS_URL/);
});

test("a Redis that is not there, or hangs up, is named with its place", async () => {
  const port = await freePort();
  expect(await refusal(`redis://:${PASSWORD}@127.0.0.1:${port}`)).toContain(`(127.0.0.1:${port}) cannot be reached`);
  expect(await refusal(`unix://${tempFolder()}/redis.sock`)).toContain("cannot be reached (ENOENT)");
  expect(await refusal(`redis+sentinel://:${PASSWORD}@127.0.0.1:${port}/main`)).toContain("no sentinel");
  const rude = await listen((socket) => socket.on("error", () => {}).end());
  expect(await refusal(`redis://127.0.0.1:${rude.port}`)).toContain("cannot be reached");
});

test("a wrong or missing password is refused, and a server without persistence is reported", async () => {
  const { port } = await runServer([`requirepass ${PASSWORD}`]);
  expect(await refusal(`redis://:wrong-horse@127.0.0.1:${port}`)).toContain("refused the password");
  expect(await refusal(`redis://127.0.0.1:${port}`)).toContain("refused the password");
  expect(await refusal(`redis://:${PASSWORD}@127.0.0.1:${port}/99`)).toContain("DB index is out of range");
  const { warnings } = await connect(`redis://:${PASSWORD}@127.0.0.1:${port}`);
  expect(warnings).toEqual([expect.stringContaining("appendonly yes")]);
});

test("a Redis that may evict keys is refused", async () => {
  const { port } = await runServer(["maxmemory-policy allkeys-lru"]);
  expect(await refusal(`redis://127.0.0.1:${port}`)).toContain("maxmemory-policy noeviction");
});

test.each([
  ["redis_version:6.2.14", "needs 7 or later"],
  ["redis_version:10.0.0\r\ncluster_enabled:1", "is a cluster"],
  ["redis_version:7.2.4\r\nrole:slave", "read-only replica"],
])("a server that says %j is unfit", (info, why) => {
  expect(() => checkServer(info)).toThrow(why);
});

test.skipIf(findOnPath("openssl").length === 0)(
  "TLS works with a password, a CA file and a client certificate",
  async () => {
    const folder = tempFolder();
    const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=trial -addext subjectAltName=IP:127.0.0.1".split(" ");
    execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
    const files = [`tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${cert}`];
    const { port } = await runServer([
      "port 0",
      "tls-port PORT",
      `requirepass ${PASSWORD}`,
      "appendonly yes",
      ...files,
    ]);
    const place = `:${PASSWORD}@127.0.0.1:${port}`;

    expect(await refusal(`rediss://${place}`)).toContain("check of certificates");
    expect(await refusal(`redis://${place}`)).toContain("use rediss://");
    const { redis, warnings } = await connect(`rediss://${place}?ca=${cert}&cert=${cert}&key=${key}`);
    expect(warnings).toEqual([]);
    expect(await openLane(redis)("hello")).toEqual(["hello"]);
  },
);

test("work goes on after a Sentinel failover, with what had reached the replica", async () => {
  const shared = [`requirepass ${PASSWORD}`, `masterauth ${PASSWORD}`, "repl-diskless-sync-delay 0"];
  const master = await runServer(shared);
  const replica = await runServer([...shared, `replicaof 127.0.0.1 ${master.port}`]);
  await until(() => replica.output.includes("sync: Finished with success"));
  const watching = [
    `monitor main 127.0.0.1 ${master.port} 1`,
    `auth-pass main ${PASSWORD}`,
    "down-after-milliseconds main 1000",
  ];
  const sentinel = await runServer(["requirepass other", ...watching.map((line) => `sentinel ${line}`)], "--sentinel");
  const url = `redis+sentinel://:${PASSWORD}@127.0.0.1:${await freePort()},127.0.0.1:${sentinel.port}/main`;
  expect(await refusal(url)).toContain("sentinelPassword");
  expect(await refusal(`redis://:other@127.0.0.1:${sentinel.port}`)).toContain("is a Sentinel");

  const { redis } = await connect(`${url}?sentinelPassword=other`);
  const send = openLane(redis);
  await send("before");
  await redis.set("kept", "yes");
  await until(async () => (await redis.wait(1, 100)) === 1 && sentinel.output.includes("+slave"));
  master.kill();

  expect(await send("after")).toEqual(["before", "after"]);
  expect(await redis.get("kept")).toBe("yes");
  expect(await redis.info("server")).toContain(`tcp_port:${replica.port}`);
});

test("a write that meets a read-only server waits until it is a master again", async () => {
  const { port } = await runServer([]);
  const [{ redis }, admin] = await Promise.all([1, 2].map(() => connect(`redis://127.0.0.1:${port}`)));
  const lane = new Lane(redis, "trial", silentLog);
  await admin.redis.replicaof("127.0.0.1", await freePort());
  const pushed = lane.push("a", "1", "hello");
  await once(redis, "reconnecting");
  await admin.redis.replicaof("NO", "ONE");
  expect(await pushed).toBe("stored");
});

test("an outage is logged once, however many attempts it takes, and commands wait for its end", async () => {
  const server = await startRedis();
  onTestFinished(server.close);
  const log = recordingLog();
  const { redis } = await connect(server.url, log);
  let attempts = 0;
  redis.on("reconnecting", () => attempts++);
  await killServer(redis);
  const written = redis.incr("count");
  await until(() => attempts >= 3);
  await server.revive();

  expect(await written).toBe(1);
  expect(log.lines.filter(({ level }) => level >= 30).map(({ msg }) => msg)).toEqual([
    "Redis is unreachable; work waits until it is back",
    "Redis is back",
  ]);
});

test("full storage is told from other failures, also inside a transaction or a cause", async () => {
  const { redis, close } = await startRedis();
  onTestFinished(close);
  await redis.config("SET", "maxmemory", 1);
  await expect(redis.multi().set("a", 1).exec()).rejects.toSatisfy(isStorageFull);
  await expect(redis.call("NO-SUCH-COMMAND", "OOM MISCONF ")).rejects.not.toSatisfy(isStorageFull);
  const noSpace = Object.assign(new Error("write failed"), { code: "ENOSPC" });
  expect(isStorageFull(new Error("not saved", { cause: noSpace }))).toBe(true);
  expect(isStorageFull(new Error("OOM is a word"))).toBe(false);
});
