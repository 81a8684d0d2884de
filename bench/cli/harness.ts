// Times the built command line as child processes, with a fake for every service that it could reach.
// BENCH_PROGRAM names another build's main.js, to compare with.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withStore } from "../../src/cli/wiring/base.js";
import { loadConfig } from "../../src/ops/settings/load.js";
import { startAnthropic } from "../../test/fakes/anthropic.js";
import { startDiscord } from "../../test/fakes/discord.js";
import { startTelegram } from "../../test/fakes/telegram.js";
import { copyProduct } from "../../test/support/process.js";
import { FLUSHED_NOTE, kindOf, summaryFor, use } from "../../test/support/script.js";

export const KEY = "sk-ant-bench-key";
export const REPLY = "Noted.";

const folder = mkdtempSync(join(tmpdir(), "besom-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
export const newFolder = () => mkdtempSync(join(folder, "part-"));

const program = process.env.BENCH_PROGRAM ?? copyProduct(newFolder());
const [probe, usageFile] = [join(folder, "probe.cjs"), join(folder, "usage.json")];
writeFileSync(
  probe,
  `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify({
    ...process.cpuUsage(), status: require("fs").readFileSync("/proc/self/status", "utf8") })))`,
);

export const [telegram, discord, anthropic] = await Promise.all([startTelegram(), startDiscord(), startAnthropic()]);
export const closeFakes = () => Promise.all([telegram.close(), discord.close(), anthropic.close()]);
anthropic.respond = (request) => {
  const kind = kindOf(request);
  return kind === "flush" ? use("remember", { note: FLUSHED_NOTE }) : kind === "summary" ? summaryFor(request) : REPLY;
};

export function newHome(owners: number[] = [], sections = {}): string {
  const root = newFolder();
  const channels = { telegram: { apiRoot: telegram.url, owners }, discord: { apiRoot: discord.url, owners } };
  writeFileSync(join(root, "config.json5"), JSON.stringify({ channels, ...sections }));
  return root;
}

/** The home's private Redis runs for as long as `work` does. */
export const withRedis = (root: string, work) => withStore(loadConfig({ BESOM_HOME: root }), work);

/** With `until`, the clock stops when the output matches it, and after `visit` the command is told to stop. */
type Run = {
  env?: object;
  input?: string;
  until?: RegExp;
  visit?(matched: string): Promise<void>;
  onOutput?(text: string): unknown;
  exitCode?: number;
};

/** Processor time and memory are besom's own, without Redis's. */
export async function time(
  root: string,
  words: string[],
  { env, input = "", until, visit, onOutput, exitCode = 0 }: Run = {},
) {
  const began = performance.now();
  const child = spawn(process.execPath, ["--require", probe, program, ...words], {
    env: { PATH: process.env.PATH, BESOM_HOME: root, HF_HUB_OFFLINE: "1", ANTHROPIC_BASE_URL: anthropic.url, ...env },
    cwd: root,
  });
  let ended: number | undefined;
  let last = "";
  child.stdin.end(input);
  for (const output of [child.stdout, child.stderr]) {
    output.on("data", async (chunk: Buffer) => {
      onOutput?.(chunk.toString());
      last = last.slice(-2000) + chunk.subarray(-2000);
      const matched = !ended && until?.exec(last);
      if (!matched) return;
      ended = performance.now();
      try {
        await visit?.(matched[0]);
      } finally {
        child.kill();
      }
    });
  }
  const [code] = await once(child, "close");
  if (code !== exitCode || (until && !ended)) throw new Error(`besom ${words.join(" ")} failed:\n${last}`);
  const ms = Math.round((ended ?? performance.now()) - began);
  const { user, system, status } = JSON.parse(readFileSync(usageFile, "utf8"));
  return { ms, cpuMs: Math.round((user + system) / 1000), peakMB: Number(status.match(/VmHWM:\s*(\d+)/)[1]) >> 10 };
}

/** `besom status`, beside a besom that runs. */
export async function timeStatus(root: string) {
  let timed: Awaited<ReturnType<typeof time>>;
  const env = { ANTHROPIC_API_KEY: KEY, TELEGRAM_BOT_TOKEN: telegram.token };
  async function visit() {
    timed = await time(root, ["status"]);
  }
  await time(root, ["start"], { env, until: /besom is running/, visit });
  return timed;
}

type Rows = Record<string, Awaited<ReturnType<typeof time>>>;

/** Runs `measure` with each command having to start the private Redis, and again with it running. */
export async function report(title: string, home: () => string | Promise<string>, measure: (root) => Promise<Rows>) {
  const cold = await measure(await home());
  const root = await home();
  const warm = (await withRedis(root, () => measure(root))) as Rows;
  console.log(title);
  console.table(
    Object.fromEntries(Object.keys(warm).map((name) => [name, { ...warm[name], "ms, starting Redis": cold[name].ms }])),
  );
}
