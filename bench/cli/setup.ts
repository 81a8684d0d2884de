// Times the verbs that set besom up and start it, in a new home. Each figure is from the median of five runs.
// With BESOM_MODELS set to a folder that holds the embedding model, it also times `pull` finding it there.

import { startProtectedMcp } from "../../test/fakes/protected-mcp.js";
import { closeFakes, discord, KEY, newHome, REPLY, report, telegram, time, timeStatus } from "./harness.js";

const RUNS = 5;
const { BESOM_MODELS } = process.env;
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
  "status, with besom stopped": [["status"], { exitCode: 3 }],
  ...(BESOM_MODELS && { "pull, with the model there": [["pull"], { env: { BESOM_MODELS } }] }),
  // Last, since it leaves the secrets in the home.
  "init, with both tokens and a key": [["init"], { input: `${telegram.token}\n${discord.token}\n${KEY}\n` }],
};

async function median(measure: () => ReturnType<typeof time>) {
  const runs = [];
  while (runs.length < RUNS) runs.push(await measure());
  return runs.sort((a, b) => a.ms - b.ms)[RUNS >> 1];
}

await report(
  "A new home",
  () => newHome([100]),
  async (root) => {
    const rows = { status: await median(() => timeStatus(root)) };
    for (const [name, [words, run]] of Object.entries(VERBS)) rows[name] = await median(() => time(root, words, run));
    return rows;
  },
);

const hosted = await startProtectedMcp();
const root = newHome([], { tools: { mcp: { servers: { tracker: { url: hosted.url } } } } });
function openPage(output: string) {
  const [page] = /http:\/\/127\S+authorize\S+/.exec(output) ?? [];
  return page && fetch(page);
}
const logIn = () => time(root, ["mcp", "login"], { onOutput: openPage });
console.log("A hosted MCP server, with a user who signs in at once");
console.table({
  "mcp login": await median(logIn),
  "mcp logout": await median(() => logIn().then(() => time(root, ["mcp", "logout", "tracker"]))),
});
await Promise.all([closeFakes(), hosted.close()]);
