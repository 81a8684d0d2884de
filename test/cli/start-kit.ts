// besom's command line as a child process, with a fake for every service that it could reach.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startAnthropic } from "../fakes/anthropic.js";
import { startDiscord } from "../fakes/discord.js";
import { startTelegram } from "../fakes/telegram.js";
import { tempFolder } from "../support/folder.js";
import { FLUSHED_NOTE, kindOf, summaryFor, use } from "../support/script.js";
import { until } from "../support/until.js";

export const KEY = "sk-ant-api03-the-right-key";
export const WRONG_KEY = "sk-ant-api03-a-wrong-key";
export const WRONG_TOKEN = "999999:WRONG-token_WRONG-token_WRONG-token";

/** util-linux's `script` gives a command a terminal. */
export const hasTerminals = process.platform === "linux";

/** `program` comes from `useCommandLine`. */
export async function startKit(program: string) {
  const root = tempFolder();
  const [telegram, discord, anthropic] = await Promise.all([
    startTelegram(),
    startDiscord(),
    startAnthropic({ key: KEY }),
  ]);
  onTestFinished(() => Promise.all([telegram.close(), discord.close(), anthropic.close()]));
  anthropic.respond = (request) =>
    ({ flush: use("remember", { note: FLUSHED_NOTE }), summary: kindOf(request) === "summary" && summaryFor(request) })[
      kindOf(request)
    ] || "Noted.";

  /** With `input`, that is all the input. Without, `type` gives it bit by bit. */
  function launch(words: string[], { env = {}, input = undefined, onTerminal = false } = {}) {
    const command = [process.execPath, program, ...words];
    const [file, ...args] = onTerminal
      ? ["script", "-qec", `exec ${command.map((word) => `'${word}'`).join(" ")}`, "/dev/null"]
      : command;
    const environment = {
      PATH: process.env.PATH,
      BESOM_HOME: root,
      HF_HUB_OFFLINE: "1",
      ANTHROPIC_BASE_URL: anthropic.url,
      ...env,
    };
    const child = spawn(file, args, { env: environment });
    const printed = { out: "", err: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (printed.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (printed.err += text));
    child.stdin.on("error", () => {});
    if (input !== undefined) child.stdin.end(input);
    const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
    function stop() {
      child.kill();
      return ended;
    }
    onTestFinished(stop);
    return {
      ended,
      stop,
      type: (text: string) => child.stdin.write(text),
      shows: (pattern: RegExp) => until(() => (printed.out + printed.err).match(pattern), `output like ${pattern}`),
    };
  }

  const kit = {
    ...{ root, telegram, discord, anthropic, launch },
    run: (words: string[], env = {}, input = "") => launch(words, { env, input }).ended,
    read: (name: string) => readFileSync(join(root, name), "utf8"),
    write: (name: string, text: string) => writeFileSync(join(root, name), text),
    configure({ telegram: ofTelegram = {}, discord: ofDiscord = {}, defaults = {}, ...rest } = {}) {
      const channels = {
        telegram: { apiRoot: telegram.url, ...ofTelegram },
        discord: { apiRoot: discord.url, ...ofDiscord },
      };
      kit.write("config.json5", JSON.stringify({ agents: { defaults }, channels, ...rest }));
    },
  };
  kit.configure();
  return kit;
}
