// The built product as a process of its own, between a fake Telegram and a real model server.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import { program } from "../../scripts/setup.mjs";
import { startTelegram } from "../fakes/telegram.js";
import { tempFolder } from "../support/folder.js";
import { startProcess } from "../support/process.js";
import { until } from "../support/until.js";
import { IS_SHORT } from "./paths.js";
import { startRecorder } from "./recorder.js";

const OWNER = 100;
const STEP_LIMIT_MS = IS_SHORT ? 120_000 : 3_600_000;

export async function startProduct(serverUrl, { provider, id, api, maxTokens }) {
  const [{ url, calls }, telegram] = await Promise.all([startRecorder(serverUrl), startTelegram()]);
  const home = tempFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    BESOM_HOME: home,
    HF_HUB_OFFLINE: "1",
    TELEGRAM_BOT_TOKEN: telegram.token,
  };

  function start(defaults = {}) {
    const models = maxTokens && [{ id, maxTokens }];
    const settings = {
      agents: { defaults: { model: `${provider}/${id}`, ...defaults } },
      models: { providers: { [provider]: { baseUrl: url, api, models } } },
      channels: { telegram: { apiRoot: telegram.url, owners: [OWNER] } },
    };
    writeFileSync(join(home, "config.json5"), JSON.stringify(settings));
    return startProcess(process.execPath, [program, "start"], { env });
  }
  let besom = start();
  onTestFinished(async () => {
    await besom.stop("SIGTERM");
    await telegram.close();
  });
  onTestFailed(() => {
    console.error([...besom.output, ...telegram.messages.map(({ text }) => `> ${text.slice(0, 300)}`)].join("\n"));
  });

  const wait = (probe, what) =>
    until(() => (besom.isRunning() ? probe() : Promise.reject(new Error("besom has ended."))), what, STEP_LIMIT_MS);
  const count = (pattern) => besom.lines.filter(({ msg }) => pattern.test(msg)).length;
  const shown = (pattern, since = 0) => telegram.messages.find(({ at, text }) => at > since && pattern.test(text));

  async function command(text, pattern) {
    const at = performance.now();
    telegram.say(OWNER, text);
    return (await wait(() => shown(pattern, at), `an answer to ${text}`)).text;
  }

  /** Resolves once the turn is over, with the call that answered, or else the offer to go on without a summary. */
  async function turn(act) {
    const [at, from] = [performance.now(), calls.length];
    act();
    // This command waits behind the turn, and so also behind the turn's decision to compact.
    await command("/verbose", /^Verbose/);
    const call = calls.slice(from).findLast(({ kind, status }) => kind === "turn" && status === 200);
    const messages = telegram.messages.filter((each) => each.at > at && !each.text.startsWith("Verbose"));
    const offer = messages.find(({ buttons }) => buttons.length > 0);
    return { call, messages, offer, firstTokenMs: Math.round(call?.firstTokenAt - at) };
  }

  const product = {
    ...{ calls, wait, count, shown, command },
    say: (text) => turn(() => telegram.say(OWNER, text)),
    press: (message, label) => turn(() => telegram.press(OWNER, message, label)),
    status: () => command("/status", /Compactions/),
    size: async () => Number((await product.status()).match(/Context: ([\d,]+)/)[1].replace(",", "")),
    isCompacting: () => count(/compaction start$/) > count(/compaction (complete|failed)$/),
    compacted: () => wait(() => !product.isCompacting(), "the compaction's end"),
    async doctor() {
      const doctor = startProcess(process.execPath, [program, "doctor"], { env });
      await doctor.exited;
      return doctor.output.join("\n");
    },
    async restart(defaults) {
      await besom.stop("SIGTERM");
      besom = start(defaults);
    },
  };
  return product;
}
