// The built product with very long chats and two years of notes, with meaning on: delays, restarts and memory.
// Usage, on Linux: BESOM_MODELS=<folder> npx tsx bench/recall-scale.ts <data folder> [messages for the search]
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { loadEmbedder } from "../src/memory/embedding/embedder.js";
import { modelFolder } from "../src/memory/embedding/model.js";
import { IndexFile } from "../src/memory/search/index-file.js";
import { meanOf, unit } from "../src/memory/search/vectors.js";
import { use } from "../test/support/script.js";
import { quantile, startProduct } from "./load/product.js";
import { seedChat } from "./load/seed.js";
import { conversations, models } from "./recall-data.js";

if (!models) throw new Error("Set BESOM_MODELS.");
const CHATS = {
  reply: { user: 1, messages: 100_000 },
  search: { user: 2, messages: Number(process.argv[3] ?? 1_000_000) },
};
const NOTE_DAYS = 730;
const SAMPLES = 100;
const OLDEST = "The zeppelin hangar code is 7315.";

const turns = conversations.flatMap(({ turns }) => turns.map(({ text }) => text));
const sentences = [...new Set(turns.flatMap((text) => text.split(/(?<=[.!?])\s+/)))].filter((each) => each.length > 30);
const questions = conversations.flatMap(({ questions }) => questions.map(({ question }) => question));

/** Two sentences, in a pairing that no other message has. Every fifth has a word of its own, as vocabularies grow. */
function messageAt(index: number): string {
  if (index === 0) return OLDEST;
  const second = index * 31 + Math.floor(index / sentences.length) * 97;
  const lines = [index, second].map((at) => sentences[at % sentences.length]);
  return [...lines, ...(index % 5 ? [] : [`w${index.toString(36)}x`])].join("\n");
}

function writeNotes(workspace: string): void {
  mkdirSync(join(workspace, "memory"), { recursive: true });
  for (let day = 0; day < NOTE_DAYS; day++) {
    const name = `${new Date(Date.UTC(2024, 0, day + 1)).toISOString().slice(0, 10)}.md`;
    const lines = [0, 1, 2].map((line) => `- ${sentences[day * 3 + line]}\n`);
    writeFileSync(join(workspace, "memory", name), lines.join(""));
  }
}

/** Embedding a million messages takes hours, so each gets the mean of its two sentences' real vectors. */
async function fillVectors(paths: string[], folder: string): Promise<void> {
  const embed = await loadEmbedder(folder);
  const known = new Map<string, Float32Array>();
  for (const sentence of sentences) known.set(sentence, unit(await embed(sentence)));
  for (const path of paths) {
    const index = new IndexFile(path);
    for (let batch = index.unembedded(5000); batch.length > 0; batch = index.unembedded(5000)) {
      const embedded: { id: number; text: string; vector: Float32Array }[] = [];
      for (const [id, text] of batch) {
        const parts = text.split("\n").flatMap((line) => known.get(line) ?? []);
        embedded.push({ id, text, vector: parts.length > 0 ? meanOf(parts) : await embed(text) });
      }
      index.transaction(() => index.setVectors(embedded));
      await sleep(0);
    }
    index.close();
  }
}

// The model is linked into this folder once the words are indexed.
const linked = mkdtempSync(join(tmpdir(), "besom-bench-"));
const defaults = { economy: { enabled: false }, compaction: { keepRecentTokens: 2000 } };
const product = await startProduct(defaults, [], {}, { BESOM_MODELS: linked });
const { home } = product.base;
const report = (name: string, value: unknown) => console.log(`${name}: ${value}`);
const spread = (times: number[]) => [0.5, 0.95].map((share) => quantile(times, share).toFixed(0)).join(" / ");

async function totalMb(): Promise<number> {
  const { besomMb, searchMb, redisMb } = await product.memory();
  return besomMb + searchMb + redisMb;
}

async function withPeak(name: string, work: () => Promise<unknown>): Promise<void> {
  let peak = 0;
  const working = work().then(() => true);
  while (!(await Promise.race([working, sleep(500, false)]))) peak = Math.max(peak, await totalMb());
  report(`peak MB, ${name}`, Math.max(peak, await totalMb()));
}

/** From the model's call of `recall` to the request that holds its result. */
async function recall(user: number, query: string): Promise<{ ms: number; text: string }> {
  let [calledAt, outcome] = [0, { ms: 0, text: "" }];
  product.reply = ({ body }) => {
    if (calledAt) outcome = { ms: performance.now() - calledAt, text: JSON.stringify(body.messages.at(-1)) };
    const answer = calledAt ? { content: [{ type: "text", text: "Done." }] } : use("recall", { query });
    calledAt = performance.now();
    return answer;
  };
  await product.ask(user, "ok");
  return outcome;
}

/** From the message to the reply, with a model that answers at once. */
async function reply(user: number, text: string): Promise<{ ms: number; isAttached: boolean }> {
  let isAttached = false;
  product.reply = ({ body }) => {
    isAttached = JSON.stringify(body.messages.at(-1)).includes("<besom-recalled");
    return { content: [{ type: "text", text: "Done." }] };
  };
  return { ms: await product.ask(user, text), isAttached };
}

/** The pauses let the last exchange be indexed, as a person's would. Compactions keep the context small. */
async function timed(user: number, measure: typeof reply | typeof recall): Promise<string> {
  const times: number[] = [];
  for (let at = 0; at < SAMPLES; at++) {
    await sleep(150);
    times.push((await measure(user, questions[at * 7] ?? "")).ms);
    if (at % 20 === 19) await product.ask(user, "/compact", /complete/);
  }
  return spread(times);
}

try {
  await product.ask(3, "hello");
  report("MB, before the model is needed", await totalMb());
  for (const { user, messages } of Object.values(CHATS)) await seedChat(product, user, messages, messageAt);
  await withPeak("indexing the words", async () => {
    for (const { user, messages } of Object.values(CHATS)) {
      const began = performance.now();
      while ((await recall(user, "zeppelin")).text.includes("still being built"));
      report(`seconds to index the words of ${messages}`, Math.round((performance.now() - began) / 1000));
    }
  });
  const files = readdirSync(home.root, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".sqlite"))
    .map((name) => join(home.root, name));
  await fillVectors(files, modelFolder(models));
  symlinkSync(modelFolder(models), modelFolder(linked));
  report(
    "MB of the largest index on disk",
    Math.round(Math.max(...files.map((path) => statSync(path).size)) / 2 ** 20),
  );

  await product.restart();
  const first = await reply(CHATS.reply.user, questions[0] ?? "");
  report("ms, first reply after a restart", `${Math.round(first.ms)}, ${first.isAttached ? "with" : "without"} recall`);
  await product.restart();
  const oldest = await recall(CHATS.search.user, "zeppelin");
  report("ms, first search after a restart", Math.round(oldest.ms));
  report("it was complete", !oldest.text.includes("still being built"));
  report("it found the oldest message", oldest.text.includes("7315"));

  await withPeak("replying and searching", async () => {
    const { reply: small, search: large } = CHATS;
    report(`ms p50 / p95, a reply with ${small.messages}`, await timed(small.user, reply));
    report(`ms p50 / p95, recall with ${large.messages}`, await timed(large.user, recall));
    writeNotes(home.mainWorkspace);
    await recall(small.user, "zeppelin");
    report(`ms p50 / p95, a reply with ${NOTE_DAYS} days of notes too`, await timed(small.user, reply));
  });

  await seedChat(product, 4, 20_000, messageAt);
  await withPeak("embedding for 30 s", () => recall(4, "zeppelin"));
} finally {
  await product.close();
  rmSync(linked, { recursive: true });
}
