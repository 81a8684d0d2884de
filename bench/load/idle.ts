// What an idle besom writes to disk in a minute. It needs strace.
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../../common/compute.js";
import { dmOf, startDiscord } from "../../test/fakes/discord.js";
import { use } from "../../test/support/script.js";
import { until } from "../../test/support/until.js";
import { type Scenario, startProduct } from "./product.js";
import { seedChat } from "./seed.js";

const DISCORD_OWNER = "100000000000000001";
const SETTLE_MS = 5000;

const writtenBytes = (pid: number) =>
  Number(readFileSync(`/proc/${pid}/io`, "utf8").match(/^write_bytes: (\d+)/m)?.[1]);

async function countSyncs(pids: number[], ms: number): Promise<number> {
  const strace = spawn("strace", ["-f", "-e", "trace=fsync,fdatasync", ...pids.flatMap((pid) => ["-p", String(pid)])]);
  const output = text(strace.stderr);
  await sleep(ms);
  strace.kill();
  const calls = await output;
  if (!pids.every((pid) => calls.includes(`Process ${pid} attached`))) throw new Error(`strace failed: ${calls}`);
  return calls.match(/\bf(?:data)?sync\(/g)?.length ?? 0;
}

/** Both platforms are connected, and there are chats with a history, a recurring task and a heartbeat. */
export const idle: Scenario = {
  async start() {
    const discord = await startDiscord();
    const channels = { discord: { apiRoot: discord.url, owners: [DISCORD_OWNER] } };
    const product = await startProduct({}, [], { channels }, { DISCORD_BOT_TOKEN: discord.token });
    await until(discord.isListening);
    discord.say(DISCORD_OWNER, "hello");
    await until(() => discord.shown(dmOf(DISCORD_OWNER)).length);
    const { close } = product;
    return Object.assign(product, { close: () => close().then(discord.close) });
  },

  async run(product) {
    for (const user of [1, 2, 3]) await seedChat(product, user, 1000);
    writeFileSync(join(product.base.home.mainWorkspace, "HEARTBEAT.md"), "- Check the hives.\n");
    const { reply } = product;
    product.reply = () => {
      product.reply = reply;
      return use("schedule", { action: "add", cron: "0 9 * * 1", text: "Feed the bees." });
    };
    await product.ask(1, "Remind me on Mondays to feed the bees.");
    await product.ask(1, "/tasks", /Feed the bees/);
    await sleep(SETTLE_MS);

    const pids = await product.pids();
    const before = sum(pids, writtenBytes);
    const syncsPerMinute = await countSyncs(pids, 60_000);
    return { syncsPerMinute, kbPerMinute: Math.round((sum(pids, writtenBytes) - before) / 1024) };
  },
};
