// besom on a Redis that it shares: beside another install, and as an ACL user.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { ACL_RULES } from "../../queue/requirements.js";
import { isServed } from "../../queue/signals.js";
import { tempFolder } from "../support/folder.js";
import { use } from "../support/script.js";
import { until } from "../support/until.js";
import { openHome, useCommandLine } from "../support/verbs.js";
import { smallTail, startWorld } from "../support/world.js";
import { runServer } from "./servers.js";

const besom = useCommandLine();

async function serverWith(rights) {
  const { port } = await runServer(["appendonly yes", `user besom on >secret ${rights}`]);
  return { port, env: (db = 1) => ({ REDIS_URL: `redis://besom:secret@127.0.0.1:${port}/${db}` }) };
}

test("installs in different databases hear none of each other's signals", async () => {
  const { env } = await serverWith(ACL_RULES);
  const installs = await Promise.all([0, 1, 2].map((db) => openHome(tempFolder(), env(db))));
  const heard = [[], [], []];
  for (const [db, { bus, redis }] of installs.entries()) {
    expect(await isServed(redis)).toBe(false);
    await bus.live("telegram").listen(({ preview }) => heard[db].push(preview));
    expect(await isServed(redis)).toBe(true);
  }
  for (const round of ["first", "last"]) {
    for (const [db, { bus }] of installs.entries()) bus.live("telegram").send({ preview: `${round} ${db}` });
    await until(() => heard.every((previews, db) => previews.includes(`${round} ${db}`)));
  }
  expect(heard).toEqual([0, 1, 2].map((db) => [`first ${db}`, `last ${db}`]));
});

test("the documented rights are enough for chats, reminders, backups and deletions", async () => {
  expect(readFileSync(new URL("../../docs/scale.md", import.meta.url), "utf8")).toContain(ACL_RULES);
  const { port, env } = await serverWith(ACL_RULES);
  const world = await startWorld({ ...smallTail(), env: env() });
  await world.fill(4);
  expect(await world.compact()).toMatch(/complete/);
  const steps = [{ cron: "0 9 * * *" }, { in: "1s" }].map((when) =>
    use("schedule", { action: "add", text: "tea", ...when }),
  );
  await world.ask("remind me", { steps });
  await world.sees(/^OK\.$/);
  await world.send("/search topic1", { awaits: /topic1/ });
  const { chat } = await world.state();
  const file = join(tempFolder(), "backup.tar.gz");
  await world.restart(async () => {
    for (const words of [
      ["backup", file],
      ["sessions", "delete", chat.id, "--yes"],
      ["restore", file, "--yes"],
    ]) {
      expect(await besom(world.root, words, env())).toMatchObject({ code: 0, err: "" });
    }
    expect((await besom(world.root, ["doctor"], env())).out).not.toMatch(/[!✗] Redis/);
  });
  await world.ask("still there?");

  const admin = new Redis({ port, host: "127.0.0.1" });
  onTestFinished(() => admin.disconnect());
  expect(await admin.acl("LOG")).toEqual([]);
});

test.each([
  ["~* +@all", "besom's pub/sub channels"],
  ["~other:* &* +@all", "besom's keys"],
  ["~* &* +@all -@dangerous", "INFO"],
  ["~* &* +@all -@scripting", "EVAL"],
  ["~* &* +@all -select", "SELECT"],
  ["~* &* +@all -xadd -bzpopmin", "BZPOPMIN, XADD"],
])("a user with %s is told by doctor, chat and start that it lacks %s", async (rights, lacking) => {
  const { env } = await serverWith(rights);
  const world = await startWorld();
  const services = {
    TELEGRAM_BOT_TOKEN: world.telegram.token,
    ANTHROPIC_API_KEY: "sk-ant-test-key",
    ANTHROPIC_BASE_URL: world.anthropic.url,
  };
  for (const verb of ["doctor", "chat", "start"]) {
    const { code, out, err } = await besom(world.root, [verb], { ...services, ...env() });
    expect(code).toBe(1);
    expect(out + err).toContain(`may not use ${lacking}.`);
    expect(out + err).toContain(ACL_RULES);
    expect(out + err).not.toMatch(/^\s+at |secret@/m);
  }
});

test("doctor only warns of a user who cannot rewrite the log", async () => {
  const { env } = await serverWith(`${ACL_RULES} -bgrewriteaof`);
  expect((await besom(tempFolder(), ["doctor"], env())).out).toMatch(/^! Redis.*BGREWRITEAOF/m);
});
