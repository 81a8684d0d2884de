// Recall in a chat of 100,000 messages and two years of notes: speed, the longest hold of the event loop, and memory.
// Usage: node --expose-gc --import tsx bench/recall-scale.ts <data folder>
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { FACTS } from "./recall-chats.js";
import { archive, attached, conversations, finish, korean, memory, recall, workspace } from "./recall-setup.js";

const MESSAGES = Number(process.argv[3] ?? 100_000);
const NOTE_DAYS = 730;
const facts = [...FACTS.Japanese, ...FACTS.Chinese];
const corpora = {
  English: {
    texts: conversations.flatMap(({ turns }) => turns.map(({ text }) => text)),
    queries: conversations.flatMap(({ questions }) => questions.map(({ question }) => question)),
  },
  Korean: { texts: korean.map(({ q, a }) => `${q} ${a}`), queries: korean.slice(0, 500).map(({ q }) => q) },
  "Japanese and Chinese": {
    texts: facts.map(([fact = ""]) => fact),
    queries: facts.flatMap(([, question = ""]) => Array(10).fill(question)),
  },
};

async function heapMb(): Promise<number> {
  // Array buffers are given back some time after the collection that finds them.
  for (let round = 0; round < 3; round++) await sleep(50, globalThis.gc?.());
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

/** Every fifth message gets a word of its own, since a real chat's vocabulary goes on growing. */
function fill(chatId: string, texts: string[], count: number): void {
  const log = archive.log(chatId);
  for (let at = 0; at < count; at++) {
    const text = `${texts[at % texts.length]}${at % 5 ? "" : ` ${(at * 2654435761).toString(36)}`}`;
    const time = Date.UTC(2023, 0) + at * 300_000;
    if (at % 2) log.assistant(text, time);
    else log.user(text, "Ana", time);
  }
}

function writeNotes(texts: string[]): void {
  mkdirSync(join(workspace, "memory"), { recursive: true });
  for (let day = 0; day < NOTE_DAYS; day++) {
    const name = `${new Date(Date.UTC(2023, 0, day + 1)).toISOString().slice(0, 10)}.md`;
    const lines = [0, 1, 2].map((line) => `- ${texts[(day * 3 + line) % texts.length]}\n`);
    writeFileSync(join(workspace, "memory", name), lines.join(""));
  }
}

async function timed(queries: string[], run: (query: string) => Promise<unknown>): Promise<string> {
  const times: number[] = [];
  for (const query of queries) {
    const start = performance.now();
    await run(query);
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return [0.5, 0.95].map((share) => times[Math.floor(times.length * share)]?.toFixed(1)).join(" / ");
}

const rows: Record<string, object> = {};
for (const [name, { texts, queries }] of Object.entries(corpora)) {
  fill("large", texts, MESSAGES);
  fill("small", texts, 100);
  archive.log("large").user("The zeppelin hangar code is 7315", "Ana", Date.UTC(2024, 0));
  writeNotes(texts);
  await recall("small", "notes");
  const before = await heapMb();
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await sleep(5);
  const start = performance.now();
  await memory.warm("large");
  const seconds = (performance.now() - start) / 1000;
  delay.disable();
  rows[name] = {
    "build s": seconds.toFixed(1),
    "hold ms p99 / max": `${(delay.percentile(99) / 1e6).toFixed(0)} / ${(delay.max / 1e6).toFixed(0)}`,
    "index MB": ((await heapMb()) - before).toFixed(0),
    "recall ms p50 / p95": await timed(queries, (query) => recall("large", query)),
    "attach ms": await timed(queries, (query) => attached("large", query)),
    "attach ms at 100": await timed(queries, (query) => attached("small", query)),
    "forget ms": await timed(["zeppelin", "hangar", "hangar code"], (words) =>
      memory.forgetting.survey({ chatId: "large", workspace, words }),
    ),
    "is whole": !(await recall("large", "x")).includes("too large"),
  };
  archive.chats.clear();
  archive.stamp = name;
  await memory.warm("large");
}
console.table(rows);
await finish();
