import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANN, BOB, useProcesses } from "../../faults/setup.js";
import { until } from "../../support/until.js";
import { useCommandLine } from "../../support/verbs.js";

const start = useProcesses();
const besom = useCommandLine();

test("a worker, a leader and a standby pause for a restore, and go on with its chats and settings", async (context) => {
  const { telegram, anthropic, nodes, home, folder, sees, idle } = await start(context, ["worker", "bots", "bots"]);
  const env = { REDIS_URL: `unix://${join(folder, "redis.sock")}` };
  async function ask(user, text) {
    anthropic.respond = () => `Heard ${text}`;
    telegram.say(user, text);
    await sees(user, `Heard ${text}`);
    await idle();
    return anthropic.requests.at(-1);
  }
  await ask(ANN, "before the backup");
  const settings = JSON.parse(readFileSync(home.settingsFile, "utf8"));
  const agents = { defaults: { model: "anthropic/claude-opus-5-6" } };
  writeFileSync(home.settingsFile, JSON.stringify({ ...settings, agents }));
  const file = join(folder, "all.tar.gz");
  expect((await besom(home.root, ["backup", file], env)).code).toBe(0);
  writeFileSync(home.settingsFile, JSON.stringify(settings));
  await expect
    .poll(async () => (await ask(ANN, `after the backup ${anthropic.requests.length}`)).body.model)
    .toBe("claude-sonnet-5-6");

  expect(await besom(home.root, ["restore", file, "--yes"], env)).toMatchObject({ code: 0, err: "" });
  const { raw, body } = await ask(ANN, "after the restore");
  expect(raw).toContain("before the backup");
  expect(raw).not.toContain("after the backup");
  expect(body.model).toBe("claude-opus-5-6");
  await ask(BOB, "a new chat");
  await until(() => nodes.every(({ process }) => process.logged("paused for a restore")));
  expect(await Promise.all(nodes.map(({ process }) => process.stop("SIGTERM")))).toEqual([0, 0, 0]);
}, 60_000);
