// Times the verbs that read stored data, and how long a backup holds up Redis and the event loop.
// Usage: npx tsx bench/cli/data.ts [chats messages]
import { cpSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { createLedger } from "../../src/cli/wiring/base.js";
import { writeBackup } from "../../src/ops/backup/write.js";
import { filler } from "../../test/support/script.js";
import { ADA, chatOf, said, seedChat, writeChat } from "../../test/support/seed.js";
import { closeFakes, KEY, newFolder, newHome, REPLY, report, time, timeStatus, withRedis } from "./harness.js";

const given = process.argv.slice(2).map(Number);
const SIZES = given.length
  ? [given]
  : [
      [1, 100],
      [1, 100_000],
      [1000, 100],
    ];
const usage = { input: 10, cacheRead: 900, cacheWrite5m: 90, cacheWrite1h: 0, output: 50 };

const VERBS = [
  ["sessions list"],
  ["sessions list telegram-0"],
  ["sessions show telegram-0 1"],
  ["sessions export telegram-0"],
  ["sessions export telegram-0 --format markdown"],
  ["usage"],
  ["pair"],
  ["dashboard", { until: /token=/ }],
  ["chat", { env: { ANTHROPIC_API_KEY: KEY }, input: "hello\n", until: new RegExp(REPLY) }],
  ["backup all.tar.gz"],
  ["restore all.tar.gz --yes"],
  ["sessions delete telegram-0 1 --yes"],
  ["sessions delete telegram-0 --yes"],
] as const;

/** `messages` in session 1, which lies in files, and one in session 2. */
async function seed(home, chatId: string, messages: number): Promise<void> {
  for (let stored = 0; stored < messages; stored += 500) {
    await writeChat(home, chatOf(chatId), (chat) => {
      chat.activateFrom(stored + 1);
      for (let at = stored; at < Math.min(messages, stored + 500); at++) chat.append(said(filler(300, at)));
    });
  }
  await seedChat(home, chatOf(chatId), ["hello"]);
  const account = { chatId, session: 1, purpose: "reply", payer: ADA } as const;
  await createLedger(home).book({ ...account, model: "m", usage, dollars: 0.001, at: Date.now() });
}

async function pausesOfBackup(store): Promise<string> {
  await store.redis.config("SET", "slowlog-log-slower-than", 500);
  await store.redis.slowlog("RESET");
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await writeBackup(store, join(newFolder(), "backup.tar.gz"));
  delays.disable();
  const slowest = Math.max(500, ...(await store.redis.slowlog("GET", 128)).map((row) => row[2]));
  return `A backup holds up the event loop for at most ${Math.round(delays.max / 1e6)} ms, and Redis for ${Math.ceil(slowest / 1000)} ms.`;
}

for (const [chats, messages] of SIZES) {
  const seeded = newHome([100]);
  const pauses = await withRedis(seeded, async (store, base) => {
    for (let chat = 0; chat < chats; chat++) await seed({ ...base, store }, `telegram-${chat}`, messages);
    return pausesOfBackup(store);
  });
  function copy(): string {
    const root = newFolder();
    cpSync(seeded, root, { recursive: true, filter: (path) => !/redis\/(?!appendonly)/.test(path) });
    return root;
  }
  await report(`${chats} chats of ${messages} messages. ${pauses}`, copy, async (root) => {
    const rows = { status: await timeStatus(root) };
    for (const [line, run] of VERBS) rows[line] = await time(root, line.split(" "), run);
    return rows;
  });
}
await closeFakes();
