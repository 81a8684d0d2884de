// Times every page of the dashboard over HTTP, beside one long session and many short chats, all made up.
// Usage: npx tsx bench/dashboard.ts [entries] [chats]
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeArchive } from "../src/chat/archive.js";
import { newChatState } from "../src/chat/state.js";
import { CHATS_KEY, deadLettersKey, logKey, stateKey } from "../src/chat/store/keys.js";
import { OVERHEARD } from "../src/chat/transcripts.js";
import { createLedger, openBase } from "../src/cli/wiring/base.js";
import type { Entry } from "../src/context/entries.js";
import { EMPTY_PREFIX } from "../src/context/view.js";
import { loadConfig } from "../src/ops/settings/load.js";
import { silentLog } from "../test/support/log.js";
import { filler } from "../test/support/script.js";
import { closeFakes, newHome, time } from "./cli/harness.js";
import { seedNotes } from "./load/seed.js";

const [entryCount = 100_000, chatCount = 1000] = process.argv.slice(2).map(Number);
const COMPACTS_EVERY = 400;
const KEPT = 39;
const OVERHEARD_MESSAGES = 200;
const DAYS = 70;
const REPEATS = 5;

const root = newHome();
const base = await openBase(loadConfig({ PATH: process.env.PATH, BESOM_HOME: root }), silentLog);
const { redis } = base.bus;
const sender = { id: "telegram:1", name: "Owner", role: "owner" } as const;
const texts = [200, 700, 4000].map((length) => `${filler(length, length)} — 끝`);
const keptFrom = (seq) => Math.max(1, seq - (seq % COMPACTS_EVERY) - KEPT);

function bodyAt(seq) {
  const parts = (text) => [{ type: "text", text }];
  const tokens = 20_000 + (seq % COMPACTS_EVERY) * 380;
  const usage = { input: 4, cacheRead: tokens - 804, cacheWrite5m: 800, cacheWrite1h: 0, output: 200 };
  const call = { model: "anthropic/model", usage, dollars: tokens / 3e6, promptTokens: tokens, estimate: tokens };
  if (seq % COMPACTS_EVERY === 0) {
    const range = { previousFrom: keptFrom(seq - 1), keepFrom: keptFrom(seq) };
    const written = { summary: texts[2], text: texts[2], request: "", media: [], identifiers: [] };
    return { kind: "compaction", reason: "limit", tokensBefore: 172_000, tokensAfter: 20_000, ...range, ...written };
  }
  if (seq % COMPACTS_EVERY === 1) return { ...EMPTY_PREFIX, system: texts[2] };
  return [
    { kind: "assistant", content: parts(texts[1]), call },
    { kind: "user", sender, text: texts[0], parts: parts(texts[0]) },
    { kind: "assistant", content: [{ type: "call", id: `c${seq}`, name: "read", input: { path: "log.txt" } }], call },
    { kind: "result", callId: `c${seq - 1}`, tool: "read", parts: parts(texts[2]), isError: false },
  ][seq % 4];
}

const entries = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, index) => from + index).map(
    (seq) => ({ ...bodyAt(seq), seq, at: Date.now() - (entryCount - seq) * 60_000 }) as Entry,
  );

const ledger = createLedger(base);
const dayAgo = (days) => Date.now() - days * 86_400_000;

async function spend(chatId, days, dollars) {
  const { usage, model } = bodyAt(4).call;
  for (let day = 0; day < days; day++)
    await ledger.book({ chatId, session: 1, purpose: "reply", payer: sender, model, usage, dollars, at: dayAgo(day) });
}

async function addChat(id, lastSeq) {
  const chat = { id, platform: "telegram", kind: "private", title: id, home: false, address: {} } as const;
  const state = newChatState(chat, Date.now());
  const activeFrom = keptFrom(lastSeq);
  const compactions = Math.floor(lastSeq / COMPACTS_EVERY);
  Object.assign(state.session, { lastSeq, activeFrom, archivedSeq: activeFrom - 1, compactions });
  for (let from = 1; from < activeFrom; from += COMPACTS_EVERY)
    await writeArchive(base.home.archive(id), 1, entries(from, Math.min(activeFrom, from + COMPACTS_EVERY) - 1));
  state.overheard.lastSeq = Math.min(lastSeq, OVERHEARD_MESSAGES);
  const writes = redis.multi().set(stateKey(id), JSON.stringify(state)).sadd(CHATS_KEY, id);
  for (const entry of entries(activeFrom, lastSeq))
    writes.xadd(logKey(id, 1), `${entry.seq}-0`, "entry", JSON.stringify(entry));
  for (let seq = 1; seq <= state.overheard.lastSeq; seq++)
    writes.xadd(logKey(id, OVERHEARD), `${seq}-0`, "entry", JSON.stringify({ ...bodyAt(5), seq, at: Date.now() }));
  writes.lpush(deadLettersKey(id), JSON.stringify({ at: Date.now(), from: sender.name, text: texts[0] }));
  await writes.exec();
  await (id === "long" ? spend(id, DAYS, 10) : spend(id, 3, 0.01));
  const message = { id, chat, sender, address: {}, at: Date.now(), text: texts[0], attachments: [], addressed: true };
  await base.bus.lane("inbox").push(id, id, { kind: "message", ...message });
}

/** Each page gets a process of its own, so its first load finds nothing in besom's caches. */
async function timePage(path) {
  const times = [];
  let size = 0;
  async function visit(url) {
    const { headers } = await fetch(url, { redirect: "manual" });
    for (let load = 0; load <= REPEATS; load++) {
      const startedAt = performance.now();
      const address = new URL(headers.get("location") + path, url);
      const response = await fetch(address, { headers: { cookie: headers.get("set-cookie") } });
      size = (await response.arrayBuffer()).byteLength;
      times.push(Math.round(performance.now() - startedAt));
      if (!response.ok) throw new Error(`${path} answered ${response.status}`);
    }
  }
  const { peakMB } = await time(root, ["dashboard"], { until: /http:\S+(?=\n)/, visit });
  const [first, ...rest] = times;
  return { "first, ms": first, "again, median ms": rest.sort((a, b) => a - b)[REPEATS >> 1], kB: size >> 10, peakMB };
}

try {
  // The active part is as long as it gets: the next entry would be a compaction.
  const lastSeq = entryCount - 1;
  await addChat("long", lastSeq);
  await Promise.all(Array.from({ length: chatCount - 1 }, (_, index) => addChat(`short-${index}`, 8)));
  seedNotes(base.home.workspace({ id: "long", home: false }), DAYS);
  mkdirSync(base.home.media("long"), { recursive: true });
  writeFileSync(join(base.home.media("long"), "large.png"), Buffer.alloc(5 * 2 ** 20));
  const session = "/chats/long/1";
  const pages = {
    chats: "",
    "chats, a search": "?find=short-7",
    waiting: "/waiting",
    "waiting, one chat": "/waiting?chat=long",
    costs: "/costs",
    "costs, a year": "/costs?days=365",
    overview: session,
    "overview, whole session": `${session}?count=${lastSeq}`,
    "transcript, newest": `${session}/transcript`,
    "transcript, middle": `${session}/transcript?from=${lastSeq >> 1}`,
    summaries: `${session}/summaries`,
    "an old summary": `${session}/summaries/${2 * COMPACTS_EVERY}`,
    prompt: `${session}/prompt`,
    memory: `${session}/memory`,
    "search, a common word": `${session}/search?q=끝`,
    "search, no hit": `${session}/search?q=nowhere`,
    "overheard talk": `/chats/long/${OVERHEARD}`,
    "a file of 5 MB": "/media/long/large.png",
  };
  const rows = {};
  for (const [name, path] of Object.entries(pages)) rows[name] = await timePage(path);
  console.log(
    `${lastSeq} entries in one session, and ${chatCount} chats, each with a message waiting and one set aside`,
  );
  console.table(rows);
} finally {
  await base.close();
  await closeFakes();
}
