import type { Command } from "commander";
import { environment } from "./config.js";

export function addSetupVerbs(program: Command): void {
  program
    .command("init")
    .description("set the tokens, the key and the owner, checking each")
    .option("--model <name>", "make this the default model, such as ollama/qwen3:8b")
    .action(async (options) => (await import("../init/init.js")).init(await environment(), options));

  program
    .command("doctor")
    .description("check the set-up, and name the fix for each fault")
    .option("--live", "also spend a few cents on a real turn, memory flush and compaction")
    .action(async (options) => (await import("../doctor/doctor.js")).doctor(await environment(), options));

  program
    .command("import")
    .description("move in from another agent")
    .command("openclaw")
    .description("bring over OpenClaw's settings, tokens, workspace and conversations")
    .argument("[home]", "its folder; by default $OPENCLAW_STATE_DIR, or else ~/.openclaw")
    .option("--dry-run", "say what would be brought over, and change nothing")
    .action(async (folder, options) =>
      (await import("../import.js")).importOpenClaw(await environment(), folder, options),
    );
}
