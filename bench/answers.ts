// Lives a made-up year through the built product, then asks 60 questions and scores the answers by code.
// answers/README.md has the method.
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError, program } from "commander";
import { DAY_MS, MINUTE_MS } from "../common/dates.js";
import { counted } from "../common/format.js";
import { describeCost } from "./answers/cost.js";
import { type Product, startProduct } from "./answers/product.js";
import { type Result, resultLine, totals } from "./answers/report.js";
import { valuesIn, verdictOf } from "./answers/score.js";
import { type ModelOptions, setUp } from "./answers/setup.js";
import { type Message, makeYear, type Question } from "./answers/year.js";

type Options = ModelOptions & { program?: string; seed: number; json?: string; yes?: boolean };

/** In the future, since Redis keeps the real time and would drop at once whatever expires in the past. */
const START = Date.UTC(new Date().getUTCFullYear() + 1, 0, 1, 9);

async function say(besom: Product, text: string) {
  besom.setClock(besom.now() + MINUTE_MS);
  let turn = await besom.say(text);
  // A full chat that can be neither summarised nor shortened leaves a user only this way on.
  if (!turn.answer && turn.notices.some((notice) => /^⚠️.*\/new/.test(notice))) {
    besom.forcedSessions++;
    await besom.command("/new");
    turn = await besom.say(text);
  }
  // A spent budget or a refused key would otherwise be scored as a bad memory.
  const failure =
    !turn.answer && turn.notices.find((notice) => /^(?!The model gave no answer).*message is kept/.test(notice));
  if (failure) throw new Error(failure);
  return turn;
}

async function live(besom: Product, messages: Message[]): Promise<void> {
  for (const [index, { day, text }] of messages.entries()) {
    if (index % 20 === 0) console.error(`Day ${day + 1}, message ${index + 1} of ${messages.length}`);
    besom.setClock(START + day * DAY_MS);
    await (text === "/new" ? besom.command(text) : say(besom, text));
  }
  // It waits for the index, which in a real year would have had days to catch up.
  await besom.command("/search diary");
}

async function ask(besom: Product, questions: Question[]): Promise<Result[]> {
  const results: Result[] = [];
  for (const question of questions) {
    const { answer, request } = await say(besom, question.text);
    const inRequest = request === undefined ? undefined : valuesIn(request, question);
    const result = { ...question, answer, verdict: verdictOf(answer, question), inRequest };
    console.log(resultLine(result));
    results.push(result);
  }
  return results;
}

async function run(options: Options): Promise<void> {
  if (options.program && !existsSync(options.program)) throw new Error(`There is no ${options.program}.`);
  const year = makeYear(options.seed);
  const setup = await setUp(options);
  console.log(describeCost(year, setup));
  if (setup.model.prices(setup.window) && !options.yes) throw new Error("This model is paid. Add --yes to start.");

  const began = performance.now();
  const besom = await startProduct(setup, START, options.program && resolve(options.program));
  // The run then fails at its next wait, and removes its home and its Redis.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, besom.stop);
  try {
    await live(besom, year.messages);
    const results = await ask(besom, year.questions);
    if (options.json) writeFileSync(options.json, JSON.stringify(results, null, 2));
    const [done, failed] = [besom.logged(/compaction complete$/), besom.logged(/^compaction failed$/)];
    console.log(`\n${totals(results)}\n`);
    console.log(`Compactions: ${done}, of which ${besom.digests} went on without a summary. Failed: ${failed}.`);
    console.log(`A full chat forced a /new ${counted(besom.forcedSessions, "time")}.`);
    console.log((await besom.command("/usage 400")).split("\n\n")[0]);
    console.log(`It took ${((performance.now() - began) / MINUTE_MS).toFixed(1)} minutes.`);
  } finally {
    await besom.close();
  }
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

await program
  .name("npx tsx bench/answers.ts")
  .option("--model <provider/model-id>", "by default the one in your settings")
  .option("--url <address>", "the address of the model's provider")
  .option("--window <tokens>", "small, so that the year outgrows it", wholeNumber, 8192)
  .option("--max-tokens <tokens>", "the longest reply, flush or summary", wholeNumber)
  .option("--no-early-compaction", "compact only a full chat, for a slow model whose summaries keep failing")
  .option("--program <path>", "the main.js of another build of besom")
  .option("--seed <number>", "chooses the values, the dates and the order", wholeNumber, 1)
  .option("--json <path>", "also write each question and its whole answer there")
  .option("--yes", "start although the model is paid")
  .action(run)
  .parseAsync()
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
