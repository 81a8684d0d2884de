import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withoutLostGrants } from "../../src/chat/grants.js";
import { examine } from "../../src/cli/verbs/status.js";
import { healthOf } from "../../src/cli/wiring/health.js";
import { reloadOnChange } from "../../src/cli/wiring/reload.js";
import { planReload } from "../../src/ops/settings/changes.js";
import { settingsSchema } from "../../src/ops/settings/schema.js";
import { watchFile } from "../../src/ops/settings/watch.js";
import { answerStatus } from "../../src/ops/status.js";
import { tempFolder } from "../support/folder.js";
import { until } from "../support/until.js";
import { GUEST, MEMBER, OWNER, startWorld } from "../support/world.js";
import { serveEverything } from "../tools/serve-everything.js";

test("saved settings apply under a running turn, broken ones are refused, and `status` says which", async () => {
  const world = await startWorld();
  const { base, serving, shell } = world.running;
  const secrets: string[] = [];
  const reloader = reloadOnChange(base, serving, { shell, secrets });
  onTestFinished(reloader.stop);
  await answerStatus(base.bus, secrets, () => healthOf(serving, reloader));
  const file = join(world.root, "config.json5");
  const written = JSON.parse(readFileSync(file, "utf8"));
  const save = () => writeFileSync(file, JSON.stringify(written));

  let finish: (reply: string) => void;
  world.bend = () => new Promise((resolve) => (finish = resolve));
  const running = world.send("take your time", { awaits: /Done at last/ });
  await until(() => finish);
  world.bend = undefined;
  Object.assign(written.agents.defaults, { model: "anthropic/claude-haiku-5-5", userTimezone: "Asia/Seoul" });
  written.channels.telegram.allowFrom = [MEMBER];
  written.mcpServers = { web: { url: (await serveEverything()).url, tools: ["echo"], headers: { key: "hush-hush" } } };
  save();
  await until(() => world.logged("settings reloaded").length);
  finish("Done at last.");
  await running;
  await world.idle();
  const { body, raw } = await world.ask("and now?");
  expect(body.model).toBe("claude-haiku-5-5");
  expect(raw).toMatch(/Asia\/Seoul/);
  expect(body.tools.at(-1).name).toBe("web__echo");
  expect(secrets).toContain("hush-hush");
  await world.ask("let in", { user: MEMBER });
  expect((await world.send("shut out", { user: GUEST })).text).toContain(String(GUEST));
  expect(await examine(shell)).toMatchObject({ state: "well", processes: [{ roles: ["bots", "worker"] }] });

  written.channels.telegram.allowFrom = [];
  written.agents.defaults.model = "nowhere/none";
  save();
  await world.sees(/were refused, and besom goes on with the old ones.*nowhere/s);
  await world.ask("still let in", { user: MEMBER });
  expect(await examine(shell)).toMatchObject({ state: "troubled", problems: [expect.stringContaining("nowhere")] });

  delete written.agents.defaults.model;
  written.channels.telegram.sendsPerSecond = 5;
  save();
  await world.sees(/Restart besom for the change to channels.telegram.sendsPerSecond/);
  expect((await examine(shell)).problems).toEqual([expect.stringMatching(/^Restart/)]);
  writeFileSync(file, "// My settin");
  await world.sees(/config.json5 is empty or gone/);

  // Someone who is no longer the first owner loses the main workspace at once, without writing a message first.
  mkdirSync(join(world.root, "workspace/memory"), { recursive: true });
  writeFileSync(join(world.root, "workspace/memory/2026-01-01.md"), "- The safe opens with 7315.\n");
  expect((await world.send("/memory")).text).toContain("7315");
  Object.assign(written.channels.telegram, { owners: [], allowFrom: [OWNER] });
  save();
  await expect.poll(async () => (await examine(shell)).problems.join()).toContain("Telegram has no owner");
  expect((await world.send("/memory")).text).not.toContain("7315");
});

test("a stored group loses its members' tools as soon as the settings take them away", () => {
  const group = { platform: "telegram", kind: "group", groupIds: ["-5"], memberTools: true };
  const now = (entry) =>
    withoutLostGrants({ chat: group }, settingsSchema.parse({ channels: { telegram: { groups: [entry] } } }));
  expect(now({ id: -5, memberTools: true }).memberTools).toBe(true);
  expect(now(-5).memberTools).toBeUndefined();
});

test("`status` starts nothing in a home where besom does not run, and names what would keep it from starting", async () => {
  const root = tempFolder();
  writeFileSync(join(root, "config.json5"), "{ agnets: {} }");
  expect(await examine({ BESOM_HOME: root })).toMatchObject({
    state: "stopped",
    problems: [expect.stringContaining("agents")],
  });
  expect(readdirSync(root)).toEqual(["config.json5"]);
});

test("a variable that is read at the start keeps its value, and any other changes", () => {
  const config = (env) => ({ settings: settingsSchema.parse({}), env });
  const started = config({ REDIS_URL: "a", OPENAI_API_KEY: "a" });
  expect(planReload(started, started, config({ https_proxy: "b", OPENAI_API_KEY: "b" }))).toEqual({
    config: config({ REDIS_URL: "a", OPENAI_API_KEY: "b" }),
    changed: ["OPENAI_API_KEY"],
    needRestart: ["REDIS_URL", "https_proxy"],
  });
});

test("a file behind a link is still watched after an editor has replaced it", async () => {
  const [link, real] = [join(tempFolder(), "config.json5"), join(tempFolder(), "real")];
  writeFileSync(real, "");
  symlinkSync(real, link);
  let changes = 0;
  onTestFinished(watchFile(link, () => changes++, expect.unreachable));
  for (const count of [1, 2]) {
    writeFileSync(`${real}.new`, `${count}`);
    renameSync(`${real}.new`, real);
    await until(() => changes === count);
  }
});
