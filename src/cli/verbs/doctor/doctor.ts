// `besom doctor`. The checks run in parallel, and a fault in one does not stop the others.

import { BOT_PLATFORMS, BOTS } from "../../../../bots/platforms.js";
import { counted } from "../../../../common/format.js";
import type { Environment } from "../../../config/schema.js";
import { redact, secretsOf } from "../../../log/secrets.js";
import { type Config, loadConfig, loadEnvironment } from "../../../ops/settings/load.js";
import { settingsSchema } from "../../../ops/settings/schema.js";
import {
  type Check,
  checkArchives,
  checkBubblewrap,
  checkFiles,
  checkModels,
  checkPlatform,
  checkRedis,
  type Finding,
  fault,
  warning,
} from "./checks.js";

const MARKS = { ok: "✓", note: "?", warning: "!", fault: "✗" };
const TOPIC_WIDTH = 11;

type Topic = [name: string, findings: Promise<Finding[]>];

async function run(check: Check): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    for await (const finding of check) findings.push(finding);
  } catch (error) {
    findings.push(fault((error as Error).message));
  }
  return findings;
}

const machineTopics = (config: Config): Topic[] => [
  ["Redis", run(checkRedis(config))],
  ["Archives", run(checkArchives(config))],
  ["Bubblewrap", run(checkBubblewrap(config))],
];

function examine(shell: Environment): { config: Config; topics: Topic[]; canGoLive: Promise<boolean> } {
  let config: Config;
  try {
    config = loadConfig(shell);
  } catch (error) {
    // The settings name the hosts that tokens and keys are sent to, so with broken settings none is tested.
    const skipped = warning("The tokens and the models are checked once that is mended.");
    config = { ...loadEnvironment(shell), settings: settingsSchema.parse({}) };
    const broken: Topic = ["Settings", Promise.resolve([fault((error as Error).message), skipped])];
    return { config, topics: [broken, ...machineTopics(config)], canGoLive: Promise.resolve(false) };
  }
  const models = run(checkModels(config));
  const topics: Topic[] = [
    ["Settings", run(checkFiles(config))],
    ...machineTopics(config),
    ...BOT_PLATFORMS.map((platform): Topic => [BOTS[platform].name, run(checkPlatform(config, platform))]),
    ["Model", models],
  ];
  return { config, topics, canGoLive: models.then(([primary]) => primary?.level !== "fault") };
}

export async function doctor(shell: Environment, { live }: { live?: boolean }): Promise<void> {
  const { config, topics, canGoLive } = examine(shell);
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
  if (live && (await canGoLive)) {
    console.log("\nTrying a turn, a memory flush and a compaction on a sample conversation…");
    show("Live", await run((await import("./live.js")).checkLive(config)));
  } else if (live) show("Live", [warning("Skipped, until the model works.")]);

  console.log(`\n${counted(counts.fault, "fault")}, ${counted(counts.warning, "warning")}.`);
  if (counts.fault > 0) process.exitCode = 1;
}
