// What building a request costs the event loop, and how compaction's pure steps grow. Run: npx tsx bench/view.ts

import { tmpdir } from "node:os";
import { newChatState } from "../src/chat/state.js";
import { logKey, stateKey } from "../src/chat/store/keys.js";
import { ChatStore } from "../src/chat/store/store.js";
import { Home } from "../src/config/home.js";
import { chooseCut } from "../src/context/cut.js";
import { carryIdentifiers, identifiersOf } from "../src/context/identifiers.js";
import { planImageCleanup } from "../src/context/media.js";
import { toChunks } from "../src/context/plain-text.js";
import { toPrompt } from "../src/context/prompt.js";
import { planPrune } from "../src/context/prune.js";
import { contextTokens } from "../src/context/size.js";
import { fitSummary } from "../src/context/summary.js";
import { abridge } from "../src/context/tokens.js";
import { buildView } from "../src/context/view.js";
import { prepare } from "../src/model/anthropic/request.js";
import { History, limitsFor, settingsWith } from "../test/context/history.js";
import { startRedis } from "../test/support/redis.js";
import { filler } from "../test/support/script.js";
import { chatOf } from "../test/support/seed.js";

const RUNS = 21;
const cells = (name: string, values: (string | number)[]) =>
  console.log(name.padEnd(38) + values.map((each) => (each.toFixed?.(2) ?? each).padStart(13)).join(""));
const median = (times: number[]) => times.toSorted((a, b) => a - b)[times.length >> 1];

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function contextOf(tokens: number, grow: (history: History) => void): History {
  const history = new History({ system: filler(6000) });
  while (history.view.estimate < tokens) grow(history);
  return history;
}

const CONTEXTS = {
  chat: (history) => history.turns(2, 600),
  tools: (history) =>
    history
      .user("read it")
      .step([filler(4000), filler(2000)])
      .reply(filler(300)),
  "short messages": (history) => history.turns(20, 160),
};

function promptOf(entries) {
  const view = buildView(entries);
  return { ...view.prefix, ...toPrompt(view), promptTokens: contextTokens(view) };
}

async function encode({ marks, ...prompt }) {
  const target = { ref: "m", id: "m", provider: { vendor: "anthropic" } };
  const request = { ...prompt, maxTokens: 1, cache: { ttl: "5m", marks } };
  return JSON.stringify((await prepare(request, target, { cache: "marked", maxOutput: 1 })).body);
}

/** The archived entries are left in the stream, which is the worst that a reader can meet. */
async function store(redis, chatId: string, { all }: History, archived: number): Promise<void> {
  const state = newChatState(chatOf(chatId), 0);
  Object.assign(state.session, { activeFrom: archived + 1, lastSeq: archived + all.length });
  const writes = redis.pipeline().set(stateKey(chatId), JSON.stringify(state));
  for (let seq = 1; seq <= state.session.lastSeq; seq++) {
    writes.xadd(
      logKey(chatId, 1),
      `${seq}-0`,
      "entry",
      JSON.stringify({ ...(all[seq - archived - 1] ?? all[1]), seq }),
    );
  }
  await writes.exec();
}

console.log(`A 200,000-token context: the median of ${RUNS} runs, in ms. Cold is a worker's first sight of the chat.`);
cells("", ["entries", "load, cold", "view, cold", "load, warm", "view, warm", "JSON body"]);
const server = await startRedis();
for (const [name, grow] of Object.entries(CONTEXTS)) {
  const history = contextOf(200_000, grow);
  for (const archived of [0, 100_000]) {
    const chatId = `${name}-${archived}`;
    await store(server.redis, chatId, history, archived);
    const runs: number[][] = [];
    for (let run = 0; run < RUNS; run++) {
      const chats = new ChatStore(server.redis, new Home(tmpdir()));
      let made: unknown;
      const load = () => timed(async () => (made = (await chats.load(chatId)).entries));
      const view = () => timed(() => (made = promptOf(made)));
      runs.push([await load(), await view(), await load(), await view(), await timed(() => encode(made))]);
    }
    const medians = runs[0].map((_, column) => median(runs.map((times) => times[column])));
    cells(`${name}, ${archived} archived`, [String(history.lastSeq), ...medians]);
  }
}
await server.close();

const repeated = (unit: string, chars: number) => unit.repeat(chars / unit.length);
const dense = (chars: number) =>
  Array.from({ length: chars / 20 }, (_, index) => `/srv/a${index}/b.log`.padEnd(19)).join(" ");
const asResult = (text: string) => new History().user("read it").step([text]).turns(3, 20);

/** At a scale of 1: 200 kB in one entry, or 1,000 entries. */
const SHAPES: Record<string, (scale: number) => History> = {
  "prose result": (scale) => asResult(filler(200_000 * scale)),
  "result full of ids": (scale) => asResult(dense(200_000 * scale)),
  "message full of ids": (scale) => new History().user(dense(200_000 * scale)).turns(3, 20),
  "one long word": (scale) => new History().user(repeated("a1", 200_000 * scale)).turns(3, 20),
  "unclosed references": (scale) => new History().user(repeated("[media attached: ", 200_000 * scale)).turns(5, 20),
  "Korean reply": (scale) =>
    new History()
      .user("hi")
      .reply(repeated("꿀벌", 200_000 * scale))
      .turns(3, 20),
  "many turns": (scale) => new History().turns(500 * scale, 400),
  "one turn of many steps": (scale) => {
    const history = new History().user("go");
    for (let step = 0; step < 500 * scale; step++) history.step([filler(800, step)]);
    return history;
  },
};

/** Upkeep pauses between the pieces that the search yields, so the longest piece is what other chats wait. */
function searchIdentifiers({ all }: History): number {
  const found = [];
  let longest = 0;
  let since = performance.now();
  const lap = () => {
    longest = Math.max(longest, performance.now() - since);
    since = performance.now();
  };
  for (const entry of all) for (const some of identifiersOf(entry)) lap(found.push(some));
  lap(carryIdentifiers(found.flat(), 20_000, () => false));
  return longest;
}

const limits = limitsFor(200_000);
const { contextPruning } = settingsWith();
const STEPS: Record<string, (history: History, view) => unknown> = {
  identifiers: searchIdentifiers,
  chunks: (_, view) => toChunks(view.items, 4000),
  cut: (_, view) => chooseCut(view, limits, 20_000),
  prune: (_, view) => planPrune(view, 100_000, contextPruning),
  "clean-up": (_, view) => planImageCleanup(view),
};

/** Each run has entries of its own, so that nothing is remembered from the last. */
async function bestOf(make: () => History, step: (history: History, view) => unknown): Promise<number> {
  const times = [];
  for (let run = 0; run < 3; run++) {
    const history = make();
    const { view } = history;
    times.push(await timed(() => step(history, view)));
  }
  return Math.min(...times);
}

console.log("\nms at the usual size → at ten times that (2 MB in one entry, or 10,000 entries).");
cells(
  "",
  [...Object.keys(STEPS), "longest piece"].map((name) => name.padStart(15)),
);
for (const [name, make] of Object.entries(SHAPES)) {
  const row: string[] = [];
  for (const step of Object.values(STEPS)) {
    const times = [await bestOf(() => make(1), step), await bestOf(() => make(10), step)];
    row.push(times.map((time) => time.toFixed(1)).join(" → "));
  }
  const longest = Math.min(...[1, 2, 3].map(() => searchIdentifiers(make(10))));
  cells(
    name,
    [...row, longest.toFixed(1)].map((cell) => cell.padStart(15)),
  );
}

console.log("\nms to cut a text of 200 kB, and of 2 MB.");
const CUTS: Record<string, [unit: string, cut: (text: string) => unknown]> = {
  "a result to its room": ["word ", (text) => abridge(text, 60_000)],
  "a summary of one line": ["word ", (text) => fitSummary(text, 20_000)],
  "a summary of endless headings": ["## Heading\nSome words under it.\n", (text) => fitSummary(text, 20_000)],
};
for (const [name, [unit, cut]] of Object.entries(CUTS)) {
  const [usual, large] = [200_000, 2_000_000].map((chars) => repeated(unit, chars));
  cells(name, [await timed(() => cut(usual)), await timed(() => cut(large))]);
}
