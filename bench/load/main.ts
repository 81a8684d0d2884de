// Speed and memory under load. Usage, on Linux: npx tsx bench/load/main.ts <scenario>…
import { setTimeout as sleep } from "node:timers/promises";
import { ChatStore } from "../../src/chat/store/store.js";
import { MAX_JOBS } from "../../src/jobs/jobs.js";
import { filler, never, use } from "../../test/support/script.js";
import { idle } from "./idle.js";
import { type Product, quantile, type Scenario, startProduct, USERS } from "./product.js";
import { pruned } from "./pruned.js";
import { seedChat, seedNotes, words } from "./seed.js";

const round = (value: number) => Number(value.toFixed(1));
const answer = (text: string) => ({ content: [{ type: "text", text }] });

/** Each of `chats` users writes again as soon as they are answered. Resolves to turns a second. */
async function converse(product: Product, chats: number, turns: number): Promise<number> {
  product.reply = () => answer(`${filler(300)} Done.`);
  const began = performance.now();
  await Promise.all(
    USERS.slice(0, chats).map(async (user) => {
      for (let turn = 0; turn < turns; turn++) await product.ask(user, words(user + turn));
    }),
  );
  return Math.round((chats * turns * 1000) / (performance.now() - began));
}

async function median(count: number, measure: (index: number) => Promise<number>): Promise<number> {
  const times: number[] = [];
  for (let index = 0; index < count; index++) times.push(await measure(index));
  return round(quantile(times, 0.5));
}

/** So many turns in 50 chats, whose small window makes them compact all the time. */
const soak = (total: number): Scenario => ({
  defaults: { contextTokens: 16_000, compaction: { notifyUser: false } },
  async run(product) {
    for (let turns = 10_000; turns <= total; turns += 10_000) {
      const turnsPerSecond = await converse(product, 50, 200);
      await sleep(1000);
      console.log({ turns, turnsPerSecond, ...(await product.memory()) });
    }
    return {};
  },
});

const scenarios: Record<string, Scenario> = {
  /** 200 chats of 50 turns each, from a cold start. */
  throughput: {
    run: async (product) => ({
      turnsPerSecond: await converse(product, 200, 50),
      cpuMsPerTurn: round(product.cpuMs() / 10_000),
      ...(await product.memory()),
    }),
  },

  /** 1,000 chats write at once, and the model takes a second. */
  crowd: {
    async run(product) {
      await product.ask(1, "hello");
      product.reply = () => sleep(1000, answer("Done."));
      let peakMb = 0;
      const watch = async () => {
        const { besomMb, searchMb, redisMb } = await product.memory();
        peakMb = Math.max(peakMb, besomMb + searchMb + redisMb);
      };
      const watching = setInterval(watch, 250);
      const times = await Promise.all(USERS.map((user) => product.ask(user, words(user))));
      clearInterval(watching);
      await watch();
      return { allAnsweredMs: Math.round(quantile(times, 1)), peakMb };
    },
  },

  /** The same turns, alternately in a chat with 100 archived messages and in one with 100,000. */
  archive: {
    defaults: { economy: { enabled: false } },
    async run(product) {
      await seedChat(product, 1, 100);
      await seedChat(product, 2, 100_000);
      const firstTurnMs = round(await product.ask(2, words(1)));
      await product.ask(1, words(1));
      for (const user of [1, 2]) await product.ask(user, "/search honey", /honey/);
      const times: [number[], number[]] = [[], []];
      for (let turn = 0; turn < 200; turn++) {
        for (const [index, own] of times.entries()) {
          await sleep(20);
          own.push(await product.ask(index + 1, filler(120, 6000 + turn)));
        }
      }
      const [small, large] = times.map((own) => quantile(own, 0.5)) as [number, number];
      return { smallMs: round(small), largeMs: round(large), ratio: Number((large / small).toFixed(2)), firstTurnMs };
    },
  },

  soak: soak(100_000),

  idle,

  pruned: pruned(1, 200_000),
  prunedTenfold: pruned(10, 1_000_000),

  /** From the model's first text to the first preview at the platform. */
  streaming: {
    async run(product) {
      let firstTextAt = 0;
      async function* deltas() {
        firstTextAt = performance.now();
        yield "Let me see. ";
        yield await sleep(400, "Done.");
      }
      const times: number[] = [];
      for (let turn = 0; turn < 20; turn++) {
        // The model thinks for a while that differs from turn to turn.
        product.reply = () => sleep(turn * 25, { deltas: deltas() });
        await product.ask(1, "hello");
        const shown = product.telegram.calls.find(({ at, params }) => at > firstTextAt && /Let me/.test(params.text));
        times.push((shown?.at ?? Number.NaN) - firstTextAt);
        await sleep(1100);
      }
      return { p50Ms: round(quantile(times, 0.5)), maxMs: round(quantile(times, 1)) };
    },
  },

  /** Each chat command through Telegram, with 100 archived messages and 50 notes, and with 100,000 and 10,000. Medians of five. */
  commands: {
    defaults: { economy: { enabled: false }, compaction: { keepRecentTokens: 1000 } },
    async run(product) {
      const commands = ["/status", "/context", "/summary", "/help", "/stop", "/pin tea at four", "/pins", "/memory"];
      commands.push(
        "/search w5x honey",
        "/forget w5x",
        "/sessions",
        "/tasks",
        "/usage",
        "/budget",
        "/verbose on",
        "/model",
        "/allowed",
        "/pair",
        "/think high",
      );
      const { bus, home } = product.base;
      const store = new ChatStore(bus.redis, home);
      const table: Record<string, Record<string, number>> = {};
      for (const [index, archived] of [100, 100_000].entries()) {
        const user = index + 1;
        const { chat } = await store.state(await seedChat(product, user, archived));
        seedNotes(home.workspace(chat), index ? 200 : 1);
        const note = (name: string, ms: number) =>
          Object.assign(table, { [name]: { ...table[name], [archived]: round(ms) } });
        const timed = (text: string, pattern = /./) => sleep(30).then(() => product.ask(user, text, pattern));
        note("first /search, with no index", await timed("/search meadow"));
        await product.restart();
        await sleep(3000);
        note("first /search, 3 s after a restart", await timed("/search meadow"));
        for (const text of commands) note(text, await median(5, () => timed(text)));
        const row = async (name: string, measure: (run: number) => Promise<number>) =>
          note(name, await median(5, measure));
        const pressed = (label: string | RegExp, pattern: RegExp) =>
          sleep(30).then(() => product.press(user, label, pattern));
        await row("/memory, a later page", () => timed("/memory 3", /note\d+x/));
        await row("/memory retire", (run) => timed(`/memory retire note${run}x`, /Retired/));
        await row("/memory correct", (run) => timed(`/memory correct note1${run}x => Hive ${run} is new`, /Corrected/));
        await row("/forget, its button", async (run) => {
          await timed(`/forget note2${run}x`, /Forget "/);
          return pressed("Forget", /Forgotten:/);
        });
        await row("/forget, the list", () => timed("/forget", /What was forgotten/));
        await row("/forget, restoring", () => timed("/forget", /What was/).then(() => pressed(/Restore/, /Restored/)));
        note("first /timezone by a city", await timed("/timezone Portland, Oregon", /Los_Angeles/));
        await row("/timezone", () => timed("/timezone Busan", /Seoul/));
        await row("/model list", () => timed("/model list sonnet", /sonnet/));
        await row("/allowed add", (run) => timed(`/allowed add site${run}.example`, /site\d/));
        await timed("hello", /Done/);
        await row("/retry, to the new answer", () => timed("/retry", /Done/));
        await row("/undo", () => timed("hello", /Done/).then(() => timed("/undo", /Taken back/)));
        const calls = Array.from({ length: MAX_JOBS }, (_, job) => use("delegate", { task: filler(2000, job) }));
        product.reply = ({ raw }) => (raw.includes("<besom-task") ? never() : (calls.pop() ?? answer("Done.")));
        await timed("Look into these", /Done/);
        await row("/jobs, with ten", () => timed("/jobs", /shows its output/));
        await row("/jobs cancel", (run) => timed(`/jobs cancel ${run + 1}`, /Cancelled/));
        await timed("/jobs cancel all", /Cancelled/);
        note("/compact", await timed("/compact", /complete/));
        for (const text of ["/uncompact", "/unpin 1", "/new", "/resume"]) note(text, await timed(text));
      }
      console.table(table);
      return {};
    },
  },
};

const names = process.argv.slice(2);
if (!names.length || names.some((name) => !scenarios[name])) {
  throw new Error(`Name one or more of: ${Object.keys(scenarios).join(", ")}`);
}
for (const name of names) {
  const { defaults, start, run } = scenarios[name] as Scenario;
  const product = await (start?.() ?? startProduct(defaults));
  try {
    console.log(name, await run(product));
  } finally {
    await product.close();
  }
}
