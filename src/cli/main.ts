#!/usr/bin/env node
import { SetupError } from "../../common/errors.js";
import { config, program } from "./program.js";

async function explain(error: unknown): Promise<string> {
  const { redact, secretsOf } = await import("../log/secrets.js");
  const { env, settings, warnings } = await config().catch(() => ({ env: process.env, settings: {}, warnings: [] }));
  const isExpected = error instanceof SetupError || (error instanceof Error && "syscall" in error);
  const text = isExpected ? error.message : error instanceof Error ? (error.stack ?? error.message) : String(error);
  // If the error names a missing variable, add the warning that says it may be mistyped.
  const hints = warnings.filter((warning) => text.match(/[A-Z_]{8,}/g)?.some((name) => warning.endsWith(` ${name}?`)));
  return redact([text, ...hints].join("\n  "), secretsOf(env, settings));
}

// Other users of this machine must not be able to read what besom stores.
process.umask(0o077);
try {
  const words = process.argv.slice(2);
  if (!words.length) words.push((await import("./wiring/channels.js")).hasBotToken(await config()) ? "start" : "chat");
  await program.parseAsync(words, { from: "user" });
} catch (error) {
  console.error(`besom: ${await explain(error)}`);
  process.exitCode = 1;
}
// Exit explicitly, since a library's idle connection could keep the process alive, but flush the output first.
process.stdout.write("", () => process.exit());
