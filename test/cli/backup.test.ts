import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DeliveryStore } from "../../bots/store/delivery.js";
import { Tombstones } from "../../src/memory/forget/store.js";
import { tempFolder } from "../support/folder.js";
import { startRedis } from "../support/redis.js";
import { never, use } from "../support/script.js";
import { chatOf, seedChat } from "../support/seed.js";
import { until } from "../support/until.js";
import { openHome, useCommandLine } from "../support/verbs.js";
import { GUEST, OWNER, smallTail, startWorld } from "../support/world.js";

const besom = useCommandLine();
const modeOf = (...path: string[]) => statSync(join(...path)).mode & 0o777;

test("a backup of a running besom comes back whole under another home and another Redis", async () => {
  const world = await startWorld(smallTail());
  const steps = [
    use("schedule", { action: "add", text: "water", cron: "0 9 * * *" }),
    use("schedule", { action: "add", text: "call", in: "3d" }),
  ];
  await world.ask("my locker is 88", { steps });
  await world.fill(4);
  await world.compact();
  world.telegram.press(OWNER, await world.send("/forget locker", { awaits: /Forget "/ }), "Forget");
  await world.sees(/Forgotten/);
  await world.refuseReply();
  const longName = world.file(`깊은/${"long-".repeat(40)}.txt`, "안녕");
  writeFileSync(join(world.workspace, "run.sh"), "true", { mode: 0o755 });
  symlinkSync("run.sh", join(world.workspace, "link"));
  writeFileSync(join(world.root, ".env"), "BRAVE_API_KEY=brave-key\n");
  writeFileSync(join(world.root, "imported.txt"), "receipt\n");
  const file = join(tempFolder(), "all.tar.gz");
  expect((await besom(world.root, ["backup", file])).out).toMatch(/^Saved 1 chat /);
  expect(modeOf(file)).toBe(0o600);

  const server = await startRedis();
  onTestFinished(() => server.close());
  await server.redis.set("neighbour", "stays");
  const root = join(tempFolder(), "chats", "besom");
  expect(await besom(root, ["restore", file], { REDIS_URL: server.url })).toMatchObject({ code: 0, err: "" });

  const copy = await openHome(root, { REDIS_URL: server.url });
  const { stamp, ...state } = await world.state();
  const { id } = state.chat;
  expect(state.session.archivedSeq).toBeGreaterThan(0);
  expect(await copy.store.state(id)).toEqual({ ...state, stamp: expect.not.stringContaining(stamp) });
  expect(await copy.store.read(id, 1, 1, state.session.lastSeq)).toEqual(await world.transcript());
  const expiries = async (redis) => {
    const names = (await redis.keys("besom:*")).filter((name) => /^besom:(chat|usage|budget|workspace):/.test(name));
    // A lane with nothing in it needs no key.
    const filled = names.filter((name) => !/:(inbox|upkeep|outbox-telegram)$/.test(name));
    return Promise.all(filled.sort().map(async (name) => [name, await redis.pexpiretime(name)]));
  };
  expect(await expiries(copy.redis)).toEqual(await expiries(world.redis));
  expect(await new DeliveryStore(copy.redis).failureLog(id)).toMatchObject([{ fate: "refused" }]);
  const tasks = (redis) => redis.hgetall(`besom:chat:${id}:tasks`);
  expect(Object.keys(await tasks(copy.redis))).toHaveLength(2);
  expect(await tasks(copy.redis)).toEqual(await tasks(world.redis));
  expect(await copy.redis.zrange("besom:due:schedule", 0, -1)).toEqual([id]);
  expect((await new Tombstones(copy.redis, copy.store).stored(copy.home.mainWorkspace)).hides("my locker")).toBe(true);
  expect(await server.redis.get("neighbour")).toBe("stays");

  for (const name of [".env", "config.json5", "imported.txt", `workspace/${longName}`]) {
    expect(readFileSync(join(root, name))).toEqual(readFileSync(join(world.root, name)));
    expect(modeOf(root, name)).toBe(0o600);
  }
  expect([modeOf(root, "workspace"), modeOf(root, "workspace/run.sh")]).toEqual([0o700, 0o700]);
  expect(readlinkSync(join(root, "workspace/link"))).toBe("run.sh");
  expect(readdirSync(root).sort()).toEqual([
    ".env",
    "chats",
    "config.json5",
    "format",
    "imported.txt",
    "workspace",
    "workspace.forgotten.json",
  ]);
});

test("after a restore the open turn, waiting message and due reminder go on", async () => {
  const world = await startWorld();
  await world.ask("remind me", { steps: [use("schedule", { action: "add", text: "feed the bees", in: "1h" })] });
  world.bend = (_kind, { raw }) => raw.includes("open one") && never();
  world.telegram.say(OWNER, "open one");
  await until(async () => world.requests("turn").at(-1).raw.includes("open one"));
  world.telegram.say(OWNER, "waiting one");
  await until(() => !world.telegram.unconfirmed.length);
  const file = join(tempFolder(), "all.tar.gz");
  await besom(world.root, ["backup", file]);

  world.file("later.txt", "written after the backup");
  await world.restart(async () => {
    expect((await besom(world.root, ["restore", file])).err).toContain("add --yes");
    expect((await besom(world.root, ["restore", file, "--yes"])).out).toMatch(/saved in .*before-restore-/);
    world.bend = undefined;
    world.skip(2 * 3_600_000);
  });
  expect(existsSync(join(world.workspace, "later.txt"))).toBe(false);
  const asked = async () => (await world.transcript()).flatMap((entry) => (entry.kind === "user" ? [entry.text] : []));
  await until(async () => (await asked()).length === 4);
  expect(await asked()).toEqual(["remind me", "open one", "waiting one", "feed the bees"]);
  await until(() => world.shown(/^OK\.$/).length === 3);
});

test("a backup never overwrites a file, or lands where the agent could read its keys", async () => {
  const home = await openHome();
  await seedChat(home, chatOf("telegram-a"), ["hi"]);
  mkdirSync(home.home.mainWorkspace);
  const [existing, inside] = await Promise.all([
    besom(home.root, ["backup", join(home.root, "format")]),
    besom(home.root, ["backup", home.home.mainWorkspace]),
    besom(home.root, ["backup"]),
  ]);
  expect([existing.code, existing.err]).toEqual([1, expect.stringContaining("already exists")]);
  expect([inside.code, inside.err]).toEqual([1, expect.stringContaining("cannot lie in a workspace")]);
  expect(readdirSync(home.home.backups)).toEqual([expect.stringMatching(/^besom-.*Z\.tar\.gz$/)]);
});

test("a backup holds no search index, and a restore leaves none from before it", async () => {
  const world = await startWorld();
  for (const user of [OWNER, GUEST]) {
    await world.ask("my locker is 88", { user });
    await world.send("/search locker", { user, awaits: /88/ });
  }
  const indexes = () => readdirSync(world.root, { recursive: true }).filter((name) => name.endsWith(".sqlite"));
  expect(indexes()).toHaveLength(4);
  const file = join(tempFolder(), "all.tar.gz");
  await besom(world.root, ["backup", file]);
  await world.restart(async () => {
    expect(await besom(world.root, ["restore", file, "--yes"])).toMatchObject({ code: 0 });
    expect(indexes()).toEqual([]);
  });
});
