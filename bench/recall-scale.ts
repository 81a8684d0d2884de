// The built product with very long chats and two years of notes, with meaning on: delays, restarts and memory.
// Usage, on Linux: BESOM_MODELS=<folder> npx tsx bench/recall-scale.ts <data folder> [--messages N]... [--keep <folder>]
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { syncPath } from "../common/files.js";
import { modelFolder } from "../src/memory/embedding/model.js";
import { FORMAT } from "../src/memory/search/location.js";
import { use } from "../test/support/script.js";
import { type Product, quantile, startProduct } from "./load/product.js";
import { seedChat } from "./load/seed.js";
import { conversations, models } from "./recall-data.js";
import { filesIn, fillVectors, indexesIn, messageAt, NOTE_DAYS, writeNotes } from "./recall-scale-home.js";

if (!models) throw new Error("Set BESOM_MODELS.");
const { values: options } = parseArgs({
  allowPositionals: true,
  options: { messages: { type: "string", multiple: true, default: ["100000", "1000000"] }, keep: { type: "string" } },
});
const sizes = options.messages.map(Number);
if (!sizes.every((size) => Number.isInteger(size) && size > 0)) throw new Error("--messages takes a whole number.");

const SAMPLES = 100;
const USER = { archived: 1, fresh: 2, unembedded: 3 };
const DEFAULTS = { economy: { enabled: false }, compaction: { keepRecentTokens: 2000 } };
const questions = conversations.flatMap(({ questions }) => questions.map(({ question }) => question));

const report = (name: string, value: unknown) => console.log(`  ${name}: ${value}`);
const spread = (times: number[]) => [0.5, 0.95].map((share) => quantile(times, share).toFixed(0)).join(" / ");

async function withProduct(home: string, modelsIn: string, work: (product: Product) => Promise<void>): Promise<void> {
  const product = await startProduct(DEFAULTS, [], {}, { BESOM_HOME: home, BESOM_MODELS: modelsIn });
  await work(product).finally(product.close);
}

async function totalMb(product: Product): Promise<number> {
  const { besomMb, searchMb, redisMb } = await product.memory();
  return besomMb + searchMb + redisMb;
}

async function withPeak(product: Product, name: string, work: () => Promise<unknown>): Promise<void> {
  let peak = 0;
  const working = work().then(() => true);
  while (!(await Promise.race([working, sleep(500, false)]))) peak = Math.max(peak, await totalMb(product));
  report(`peak MB, ${name}`, Math.max(peak, await totalMb(product)));
}

/** From the model's call of `recall` to the request that holds its result. */
async function recall(product: Product, query: string, user = USER.archived): Promise<{ ms: number; text: string }> {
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

async function untilIndexed(product: Product): Promise<void> {
  while ((await recall(product, "zeppelin")).text.includes("still being built"));
}

/** From the message to the reply, with a model that answers at once. */
async function reply(product: Product, text: string): Promise<{ ms: number; isAttached: boolean }> {
  let isAttached = false;
  product.reply = ({ body }) => {
    isAttached = JSON.stringify(body.messages.at(-1)).includes("<besom-recalled");
    return { content: [{ type: "text", text: "Done." }] };
  };
  return { ms: await product.ask(USER.archived, text), isAttached };
}

/** The pauses let the last exchange be indexed, as a person's would. Compactions keep the context small. */
async function timed(product: Product, measure: typeof reply | typeof recall): Promise<string> {
  const [times, busy]: [number[], number[]] = [[], []];
  for (let at = 0; at < SAMPLES; at++) {
    await sleep(150);
    const before = product.busyMs();
    times.push((await measure(product, questions[at * 7] ?? "")).ms);
    busy.push(product.busyMs() - before);
    if (at % 20 === 19) await product.ask(USER.archived, "/compact", /complete/);
  }
  return `${spread(times)} (processor time of the whole turn: ${spread(busy)})`;
}

/** The product indexes the words without the model, and the vectors are filled in afterwards. */
async function build(home: string, messages: number, modelsIn: string): Promise<void> {
  const draft = `${home}.unfinished`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  await withProduct(draft, join(draft, "no-models"), async (product) => {
    await seedChat(product, USER.archived, messages, messageAt);
    const began = performance.now();
    await withPeak(product, "indexing the words", () => untilIndexed(product));
    report("seconds to index the words", Math.round((performance.now() - began) / 1000));
    // Seeding puts all messages into Redis at once, which no chat does, and each start would replay that.
    const { redis } = product.base.bus;
    await redis.bgrewriteaof();
    while (/aof_rewrite_(?:in_progress|scheduled):1/.test(await redis.info("persistence"))) await sleep(100);
  });
  await fillVectors(draft, modelFolder(modelsIn));
  renameSync(draft, home);
}

async function measure(product: Product): Promise<void> {
  const { home } = product.base;
  await product.ask(USER.fresh, "hello");
  report("MB, before the model is needed", await totalMb(product));
  report("MB of the index on disk", Math.max(...indexesIn(home.root).map((path) => statSync(path).size >> 20)));
  const first = await reply(product, questions[0] ?? "");
  report("ms, first reply after a restart", `${Math.round(first.ms)}, ${first.isAttached ? "with" : "without"} recall`);
  await product.restart();
  const oldest = await recall(product, "zeppelin");
  report("ms, first search after a restart", Math.round(oldest.ms));
  report("it was complete", !oldest.text.includes("still being built"));
  report("it found the oldest message", oldest.text.includes("7315"));

  async function timeBoth(beside: string): Promise<void> {
    report(`ms p50 / p95, a reply${beside}`, await timed(product, reply));
    report(`ms p50 / p95, recall${beside}`, await timed(product, recall));
  }
  await withPeak(product, "replying and searching", async () => {
    await timeBoth("");
    writeNotes(home.mainWorkspace);
    await untilIndexed(product);
    await timeBoth(`, with ${NOTE_DAYS} days of notes`);
  });

  await seedChat(product, USER.unembedded, 20_000, messageAt);
  await withPeak(product, "embedding for 30 s", () => recall(product, "zeppelin", USER.unembedded));
}

const scratch = mkdtempSync(join(tmpdir(), "besom-bench-"));
try {
  for (const messages of sizes) {
    console.log(`${messages} messages`);
    const built = resolve(options.keep ?? scratch, `${messages}.${FORMAT}`);
    if (!existsSync(built)) await build(built, messages, models);
    // A run adds messages and notes, so it gets a copy. While that is written back, it would hold up Redis's syncs.
    const home = join(scratch, `${messages}`);
    cpSync(built, home, { recursive: true, filter: (path) => !statSync(path).isFIFO() });
    for (const path of filesIn(home)) await syncPath(path);
    await withProduct(home, models, measure);
  }
} finally {
  rmSync(scratch, { recursive: true, maxRetries: 5 });
}
