// The built product as a process of its own, with its private Redis, against the fake servers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sum } from "../../common/compute.js";
import { openBase } from "../../src/cli/wiring/base.js";
import { loadConfig } from "../../src/ops/settings/load.js";
import { type FakeAnswer, type FakeRequest, startAnthropic } from "../../test/fakes/anthropic.js";
import { startTelegram } from "../../test/fakes/telegram.js";
import { silentLog } from "../../test/support/log.js";
import { copyProduct, type Patch } from "../../test/support/process.js";
import { FLUSHED_NOTE, kindOf, summaryFor, use } from "../../test/support/script.js";
import { until } from "../../test/support/until.js";

export const USERS = Array.from({ length: 1000 }, (_, index) => index + 1);

const pssMb = (pid: number | undefined) =>
  Number(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s+(\d+)/m)?.[1]) / 1024;

const mainThreadMs = (pid: number) => Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e6;

function searchProcessOf(parent: number | undefined): number | undefined {
  const children = readFileSync(`/proc/${parent}/task/${parent}/children`, "utf8").match(/\d+/g) ?? [];
  return children.map(Number).find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("engine-main"));
}

export const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] as number;

/**
 * `sections` are further top-level settings, such as `tools`, and `variables` go into the environment. A `BESOM_HOME`
 * among them is used as it is, and outlasts the run.
 */
export async function startProduct(
  defaults = {},
  patches: Patch[] = [],
  sections: { channels?: object; [name: string]: unknown } = {},
  variables: NodeJS.ProcessEnv = {},
) {
  const scratch = mkdtempSync(join(tmpdir(), "besom-bench-"));
  const home = variables.BESOM_HOME ?? scratch;
  const [telegram, anthropic] = await Promise.all([
    // A home that was used before ignores the updates that it has seen.
    startTelegram({ firstUpdate: Date.now() }),
    startAnthropic({ keepRequests: false, validate: false, models: ["claude-sonnet-5-6"] }),
  ]);
  const settings = {
    agents: { defaults: { budget: { dailyUsd: 100_000 }, ...defaults } },
    ...sections,
    channels: { telegram: { apiRoot: telegram.url, owners: USERS, sendsPerSecond: 0 }, ...sections.channels },
  };
  writeFileSync(join(home, "config.json5"), JSON.stringify(settings));
  const env = {
    PATH: process.env.PATH,
    BESOM_HOME: home,
    HF_HUB_OFFLINE: "1",
    BESOM_LOG_LEVEL: "error",
    TELEGRAM_BOT_TOKEN: telegram.token,
    ANTHROPIC_API_KEY: "sk-ant-bench-key",
    ANTHROPIC_BASE_URL: anthropic.url,
    ...variables,
  };
  mkdirSync(join(scratch, "build"));
  const main = copyProduct(join(scratch, "build"), patches);
  async function launch() {
    const polls = telegram.polls;
    const started = spawn(process.execPath, [main, "start"], { env, stdio: "inherit" });
    await until(() => telegram.polls > polls);
    return started;
  }
  let child = await launch();
  const base = await openBase(loadConfig(env), silentLog);
  const { redis } = base.bus;

  const waiting = new Map<number, { pattern: RegExp; resolve(): void }>();
  telegram.fault = (method, { chat_id, text }) => {
    const waiter = waiting.get(Number(chat_id));
    if (/^(sendMessage|editMessageText)$/.test(method) && waiter?.pattern.test(text)) waiter.resolve();
    // The fake keeps what it is sent, which a long run has no use for.
    if (telegram.calls.length > 5000) telegram.calls.length = telegram.messages.length = 0;
    return undefined;
  };

  async function timeAnswer(user: number, pattern: RegExp, act: () => void): Promise<number> {
    const began = performance.now();
    await new Promise<void>((resolve) => {
      waiting.set(user, { pattern, resolve });
      act();
    });
    return performance.now() - began;
  }

  const product = {
    telegram,
    base,
    reply: (_request: FakeRequest): FakeAnswer | Promise<FakeAnswer> => ({
      content: [{ type: "text", text: "Done." }],
    }),

    /** Resolves to the milliseconds until a matching message reached the platform. */
    ask: (user: number, text: string | undefined, pattern = /Done/, extra = {}): Promise<number> =>
      timeAnswer(user, pattern, () => telegram.say(user, text, extra)),

    /** The same for a button, on the user's newest message that has any. */
    press(user: number, label: string | RegExp, pattern: RegExp): Promise<number> {
      const message = telegram.messages.findLast(({ chatId, buttons }) => chatId === user && buttons.length > 0);
      return timeAnswer(user, pattern, () => telegram.press(user, message, label));
    },

    /** The processor time that besom has used so far. Linux counts it in hundredths of a second. */
    cpuMs() {
      const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ");
      return (Number(fields[13]) + Number(fields[14])) * 10;
    },

    /** The same, exactly, for the main threads of besom and of its search process, which are what a reply waits for. */
    busyMs: () => sum([child.pid, searchProcessOf(child.pid)], (pid) => (pid ? mainThreadMs(pid) : 0)),

    /** besom, its Redis, and its search process if that runs. */
    async pids(): Promise<number[]> {
      const server = Number((await redis.info("server")).match(/^process_id:(\d+)/m)?.[1]);
      return [child.pid, server, searchProcessOf(child.pid)].flatMap((pid) => pid ?? []);
    },

    async memory() {
      const info = await redis.info();
      const field = (name: string) => Number(info.match(new RegExp(`^${name}:(\\d+)`, "m"))?.[1]);
      const search = searchProcessOf(child.pid);
      return {
        besomMb: Math.round(pssMb(child.pid)),
        searchMb: search ? Math.round(pssMb(search)) : 0,
        redisMb: Math.round(pssMb(field("process_id"))),
        redisDataMb: Number((field("used_memory") / 2 ** 20).toFixed(1)),
        keys: await redis.dbsize(),
      };
    },

    async restart() {
      child.kill();
      await once(child, "exit");
      child = await launch();
    },

    async close() {
      child.kill();
      await once(child, "exit");
      await Promise.all([base.close(), telegram.close(), anthropic.close()]);
      rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  anthropic.respond = async (request) => {
    const kind = kindOf(request);
    const usage = { input_tokens: 0, cache_read_input_tokens: request.tokens };
    if (kind === "flush") return { ...use("remember", { note: FLUSHED_NOTE }), usage };
    if (kind === "summary") return { content: [{ type: "text", text: summaryFor(request) }], usage };
    return { ...(await product.reply(request)), usage };
  };
  return product;
}

export type Product = Awaited<ReturnType<typeof startProduct>>;

/** `start` replaces the usual start, with `defaults` as the agent's settings. */
export type Scenario = { defaults?: object; start?(): Promise<Product>; run(product: Product): Promise<object> };
