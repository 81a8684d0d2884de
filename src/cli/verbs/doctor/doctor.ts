// `besom doctor`. The checks run in parallel, and a fault in one does not stop the others.

import { counted } from "../../../../common/format.js";
import type { Environment } from "../../../config/schema.js";
import { redact, secretsOf } from "../../../log/secrets.js";
import { type Config, loadConfig, loadEnvironment } from "../../../ops/settings/load.js";
import { settingsSchema } from "../../../ops/settings/schema.js";
import { allChecks, machineChecks } from "./checks.js";
import { type Check, type Finding, fault, warning } from "./findings.js";

const MARKS = { ok: "✓", note: "?", warning: "!", fault: "✗" };
const TOPIC_WIDTH = 11;

async function run(check: Check | Finding[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    for await (const finding of check) findings.push(finding);
  } catch (error) {
    findings.push(fault((error as Error).message));
  }
  return findings;
}

function plan(shell: Environment): { config: Config; checks: Record<string, Check | Finding[]> } {
  try {
    const config = loadConfig(shell);
    return { config, checks: allChecks(config) };
  } catch (error) {
    // The settings name the hosts that tokens and keys are sent to, so with broken settings none is tested.
    const skipped = warning("The tokens and the models are checked once that is mended.");
    const config = { ...loadEnvironment(shell), settings: settingsSchema.parse({}) };
    return { config, checks: { Settings: [fault((error as Error).message), skipped], ...machineChecks(config) } };
  }
}

export async function doctor(shell: Environment, { live }: { live?: boolean }): Promise<void> {
  const { config, checks } = plan(shell);
  const topics = new Map(Object.entries(checks).map(([topic, check]) => [topic, run(check)]));
  const secrets = secretsOf(config.env, config.settings);
  const counts = { ok: 0, note: 0, warning: 0, fault: 0 };

  function show(topic: string, findings: Finding[]): void {
    for (const { level, text } of findings) {
      counts[level]++;
      const lines = redact(text, secrets).replaceAll("\n", `\n${" ".repeat(TOPIC_WIDTH + 2)}`);
      console.log(`${MARKS[level]} ${topic.padEnd(TOPIC_WIDTH)}${lines}`);
    }
  }

  for (const [topic, findings] of topics) show(topic, await findings);
  const ofModels = await topics.get("Model");
  if (live && ofModels && ofModels[0]?.level !== "fault") {
    console.log("\nTrying a turn, a memory flush and a compaction on a sample conversation…");
    show("Live", await run((await import("./live.js")).checkLive(config)));
  } else if (live) show("Live", [warning("Skipped, until the model works.")]);

  console.log(`\n${counted(counts.fault, "fault")}, ${counted(counts.warning, "warning")}.`);
  if (counts.fault > 0) process.exitCode = 1;
}
