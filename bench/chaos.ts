// The long chaos run: `npm run chaos -- --seed 7`. It exits with 1 if the checker finds anything.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { jobsIn } from "../test/chaos/check-work.js";
import { check } from "../test/chaos/checker.js";
import { type Plan, runChaos } from "../test/chaos/run.js";
import { SAFEGUARDS } from "../test/chaos/sabotage.js";

const SHOWN_PROBLEMS = 20;

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const plan = new Command("npm run chaos --")
  .option("--seed <number>", "fixes the messages and the faults", whole, 1)
  .option("--chats <number>", "how many chats", whole, 200)
  .option("--messages <number>", "how many messages in all", whole, 10_000)
  .option("--faults <number>", "how many faults", whole, 114)
  .option("--seconds <number>", "for how long people write", whole, 180)
  .option("--workers <number>", "how many workers", whole, 3)
  .addOption(new Option("--without <safeguard>", "cut one out of a copy of the build").choices(Object.keys(SAFEGUARDS)))
  .parse()
  .opts<Plan>();

// Exiting also ends the run's processes, frozen ones included.
process.on("SIGINT", () => process.exit(130)).on("SIGTERM", () => process.exit(143));
const folder = mkdtempSync(join(tmpdir(), "besom-chaos-"));
const { evidence, faults, settledMs } = await runChaos(plan, folder);
const { problems, duplicates } = check(evidence);

const entries = evidence.chats.flatMap(({ sessions }) => sessions.flatMap((session) => session.entries));
const count = (kind: string) => entries.filter((entry) => entry.kind === kind).length;
const unsafeRuns = evidence.chats.flatMap(({ tally }) => (tally.edits + tally.commands).match(/^run /gm) ?? []).length;
const joins = entries.filter(({ kind, joined }) => kind === "user" && joined).length;
const ended = (kind: string) => evidence.chats.flatMap(jobsIn).filter(({ name }) => name.startsWith(kind)).length;
const failed = evidence.chats.flatMap(({ shown }) => shown.filter(({ text }) => text.startsWith("⚠️"))).length;
const kinds = Object.entries(faults).map(([kind, times]) => `${kind} ${times}`);
const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
console.log(`Seed ${plan.seed}: ${plan.chats} chats, ${plan.messages} messages, ${plan.workers} workers, 2 bots processes
${plan.faults} faults: ${kinds.sort().join(", ")}
Stored: ${count("assistant")} model steps, ${count("result")} tool results (${unsafeRuns} unsafe runs), ${count("compaction")} compactions
Beside the chat: ${joins} messages joined a turn; ${ended("run")} commands and ${ended("task")} tasks reported their end
Notices of a failed turn, flush or compaction: ${failed}
Duplicates from sends of unknown fate: ${duplicates}; besom's own upper bound: ${evidence.uncertainSends}
Slowest stop at SIGTERM: ${seconds(Math.max(0, ...evidence.stopsMs))}; all done ${seconds(settledMs)} after the last fault; ${seconds(performance.now())} in all`);

if (problems.length) {
  writeFileSync(join(folder, "evidence.json"), JSON.stringify({ problems, ...evidence }));
  console.log(`${problems.length} problems. The data and evidence.json are kept in ${folder}.`);
  console.log(problems.slice(0, SHOWN_PROBLEMS).join("\n"));
} else {
  rmSync(folder, { recursive: true });
  console.log("Clean.");
}
process.exit(problems.length ? 1 : 0);
