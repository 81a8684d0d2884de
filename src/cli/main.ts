#!/usr/bin/env node
import { SetupError } from "../../common/errors.js";
import { config, program } from "./program.js";

async function run(): Promise<void> {
  const words = process.argv.slice(2);
  if (!words.length) words.push((await import("./wiring/channels.js")).hasBotToken(await config()) ? "start" : "chat");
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
