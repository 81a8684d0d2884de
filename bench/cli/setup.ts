// Times the verbs that set besom up and start it, in a new home. Each figure is from the median of five runs.

import { discord } from "../../bots/discord/descriptor.js";
import { telegram } from "../../bots/telegram/descriptor.js";
import { closeFakes, KEY, newHome, REPLY, report, time } from "./harness.js";

const RUNS = 5;
const model = { ANTHROPIC_API_KEY: KEY };
const oneBot = { ...model, TELEGRAM_BOT_TOKEN: telegram.token };
const twoBots = { ...oneBot, DISCORD_BOT_TOKEN: discord.token };

const VERBS = {
  "--version": [["--version"]],
  "--help": [["--help"]],
  "start, Telegram": [["start"], { env: oneBot, until: /besom is running/ }],
  "start, both platforms": [["start"], { env: twoBots, until: /besom is running/ }],
  "chat, opening and leaving": [["chat"], { env: model }],
  "chat, to the first answer": [["chat"], { env: model, input: "hello\n", until: new RegExp(REPLY) }],
  "chat --offline, one message": [["chat", "--offline"], { input: "hello\n" }],
  "dashboard, to its address": [["dashboard"], { until: /token=/ }],
  doctor: [["doctor"], { env: twoBots }],
  "doctor --live": [["doctor", "--live"], { env: twoBots }],
  // Last, since it leaves the secrets in the home.
  "init, with both tokens and a key": [["init"], { input: `${telegram.token}\n${discord.token}\n${KEY}\n` }],
};

await report(
  "A new home",
  () => newHome([100]),
  async (root) => {
    const rows = {};
    for (const [name, [words, run]] of Object.entries(VERBS)) {
      const runs = [];
      while (runs.length < RUNS) runs.push(await time(root, words, run));
      rows[name] = runs.sort((a, b) => a.ms - b.ms)[RUNS >> 1];
    }
    return rows;
  },
);
await closeFakes();
