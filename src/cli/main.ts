#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { SetupError } from "../../common/errors.js";
import { heapForLoading } from "./heap.js";
import { config } from "./verbs/config.js";
import { addDashboardVerbs } from "./verbs/dashboard.js";
import { addDataVerbs } from "./verbs/data.js";
import { addSetupVerbs } from "./verbs/setup.js";

const manifest = new URL(
  import.meta.url.endsWith(".ts") ? "../../package.json" : "../../../package.json",
  import.meta.url,
);
const { version, description } = JSON.parse(readFileSync(manifest, "utf8"));

// Each verb's code is loaded only when it is used.
const program = new Command("besom").description(description).version(version).showSuggestionAfterError();

program
  .command("start")
  .description("run the bots and a worker")
  .addOption(new Option("--role <role>", "run only one of the two").choices(["bots", "worker"]))
  .action(async ({ role }) => {
    heapForLoading();
    await (await import("./start.js")).start(await config(), role);
  });

program
  .command("chat")
  .description("talk to the agent in this terminal, or through a pipe")
  .option("--offline", "use the built-in stand-in, which is no language model")
  .action(async (options) => (await import("./chat.js")).chat(await config(), options));

addSetupVerbs(program);
addDataVerbs(program);
addDashboardVerbs(program);

program.addHelpText("after", "\nWith no command, besom starts if it has a bot token, and otherwise opens the chat.");

async function run(): Promise<void> {
  const words = process.argv.slice(2);
  if (!words.length) words.push((await import("./channels.js")).hasBotToken(await config()) ? "start" : "chat");
  await program.parseAsync(words, { from: "user" });
}

async function explain(error: unknown): Promise<string> {
  const { redact, secretsOf } = await import("../log/secrets.js");
  const { env, settings, warnings } = await config().catch(() => ({ env: process.env, settings: {}, warnings: [] }));
  const isExpected = error instanceof SetupError || (error instanceof Error && "syscall" in error);
  const text = isExpected ? error.message : error instanceof Error ? (error.stack ?? error.message) : String(error);
  // A variable that seems to be missing may only be mistyped.
  const hints = warnings.filter((warning) => text.match(/[A-Z_]{8,}/g)?.some((name) => warning.endsWith(` ${name}?`)));
  return redact([text, ...hints].join("\n  "), secretsOf(env, settings));
}

// Nothing that besom stores is for the machine's other users.
process.umask(0o077);
try {
  await run();
} catch (error) {
  console.error(`besom: ${await explain(error)}`);
  process.exitCode = 1;
}
// A library's idle connection must not keep a finished command alive, nor may the exit cut its output short.
process.stdout.write("", () => process.exit());
