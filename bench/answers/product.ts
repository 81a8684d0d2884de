// A build of besom as a process of its own, in an empty home, with a fake Telegram and a clock that can be moved.
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HOUR_MS } from "../../common/dates.js";
import { startTelegram } from "../../test/fakes/telegram.js";
import { copyProduct, startProcess } from "../../test/support/process.js";
import { startRedis } from "../../test/support/redis.js";
import { until } from "../../test/support/until.js";
import type { Setup } from "./setup.js";

const USER = 100;
const DIGEST_BUTTON = "Go on without a summary";
/** What besom says itself, which is no part of the model's answer. */
const NOTICE = /^(⚠️|🧹|⏳|The answer was cut short|The model declined)|Your message is kept/;
const STATUS = /Compactions: \d/;
/** BullMQ's lists of jobs, which exist only while they hold one. */
const COUNT_BUSY_LANES = `return #redis.call("keys", "besom:*:wait") + #redis.call("keys", "besom:*:active")`;

const stringsIn = (value: unknown): string[] =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(stringsIn) : [String(value)];

/** Not a flush, a summary or a consolidation, and no call that only fills or renews a cache. */
function isForReply({ messages, input, max_tokens, options }): boolean {
  const last = (messages ?? input).findLast(({ role }) => role === "user");
  return (max_tokens ?? options?.num_predict ?? 2) > 1 && !stringsIn(last).join().includes("<housekeeping kind=");
}

export async function startProduct({ settings, env }: Setup, startAt: number, program?: string) {
  const home = mkdtempSync(join(tmpdir(), "besom-answers-"));
  const main = program ?? copyProduct(mkdtempSync(join(home, "build-")));
  const [telegram, server] = await Promise.all([startTelegram(), startRedis()]);
  const channels = { telegram: { apiRoot: telegram.url, owners: [USER], sendsPerSecond: 0 } };
  writeFileSync(join(home, "config.json5"), JSON.stringify({ ...settings, channels }));

  let aheadMs = 0;
  const now = () => Date.now() + aheadMs;
  function setClock(at: number): void {
    aheadMs = Math.max(aheadMs, at - Date.now());
    // A rename, so that besom never reads half of the file.
    writeFileSync(join(home, "clock.next"), String(aheadMs));
    renameSync(join(home, "clock.next"), join(home, "clock"));
  }
  setClock(startAt);

  const preload = new URL(`preload.mjs?${new URLSearchParams({ folder: home })}`, import.meta.url);
  const own = { BESOM_HOME: home, BESOM_LOG_LEVEL: "info", TELEGRAM_BOT_TOKEN: telegram.token, REDIS_URL: server.url };
  const besom = startProcess(process.execPath, ["--import", preload.href, main, "start"], { env: { ...env, ...own } });

  function wait<Value>(probe: () => Value | Promise<Value>, what: string) {
    const ended = () => Promise.reject(new Error(`besom has ended:\n${besom.output.slice(-20).join("\n")}`));
    return until(() => (besom.isRunning() ? probe() : ended()), what, HOUR_MS);
  }

  /** Resolves, with the messages that came, once all that `act` set off is over, background work included. */
  async function settle(act: () => unknown) {
    const began = performance.now();
    act();
    await wait(() => telegram.unconfirmed.length === 0, "besom to take a message");
    await wait(async () => (await server.redis.eval(COUNT_BUSY_LANES, 0)) === 0, "besom to finish its work");
    return telegram.messages.filter(({ at }) => at > began);
  }

  const send = (text: string) => telegram.say(USER, text, { date: Math.floor(now() / 1000) });
  const command = async (text: string) => (await settle(() => send(text))).map(({ text }) => text).join("\n");

  const product = {
    now,
    setClock,
    command,
    stop: () => void besom.stop(),
    digests: 0,
    forcedSessions: 0,
    logged: (pattern: RegExp) => besom.lines.filter(({ msg }) => pattern.test(msg)).length,

    /** `request` is the text of the turn's last request, and so includes what tools have found. */
    async say(text: string): Promise<{ answer: string; notices: string[]; request?: string }> {
      writeFileSync(join(home, "requests"), "");
      const began = performance.now();
      const offer = (await settle(() => send(text))).find(({ buttons }) =>
        buttons.some((button) => button.text === DIGEST_BUTTON),
      );
      if (offer) {
        product.digests++;
        await settle(() => telegram.press(USER, offer, DIGEST_BUTTON));
      }
      // A turn that waits out a rate limit or an outage is in no lane.
      for (let tries = 0; (await command("/status")).includes("⏳"); tries++) {
        if (tries === 60) throw new Error(`The model does not answer:\n${await command("/status")}`);
        await sleep(5000);
      }
      const shown = telegram.messages.filter(({ at, text }) => at > began && !STATUS.test(text));
      const lines = shown.flatMap((message) => message.text.split("\n"));
      const bodies = readFileSync(join(home, "requests"), "utf8").split("\n").filter(Boolean);
      const request = bodies.map((body) => JSON.parse(body)).findLast(isForReply);
      return {
        answer: lines
          .filter((line) => !NOTICE.test(line))
          .join("\n")
          .trim(),
        notices: lines.filter((line) => NOTICE.test(line)),
        request: request && stringsIn(request).join("\n"),
      };
    },

    async close() {
      await besom.stop("SIGTERM");
      await Promise.all([telegram.close(), server.close()]);
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  return product;
}

export type Product = Awaited<ReturnType<typeof startProduct>>;
