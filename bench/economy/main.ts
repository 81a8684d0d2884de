// The economy against fixed cache lifetimes: npx tsx bench/economy/main.ts [--turns 300] [--seeds 8] [--rule extends]
// [--clearing batches] [shape.json]
import { parseArgs } from "node:util";
import { z } from "zod";
import { CACHE_RULES } from "./cache.js";
import { CLEARING_RULES } from "./clearing.js";
import { againstFixed, compare, meanOf, PRICED_MODELS, setupFor } from "./compare.js";
import { readShape, type Turn, WORKLOADS } from "./workloads.js";

const { values, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    turns: { type: "string" },
    seeds: { type: "string" },
    rule: { type: "string" },
    clearing: { type: "string" },
  },
});
const count = z.coerce.number().int().positive();
const { turns, seeds, rule, clearing } = z
  .object({
    turns: count.default(300),
    seeds: count.default(8),
    rule: z.enum(CACHE_RULES).default("extends"),
    clearing: z.enum(CLEARING_RULES).optional(),
  })
  .parse(values);

const conversations: [name: string, runs: Turn[][]][] = files.length
  ? files.map((file) => [file, [readShape(file)]])
  : Object.entries(WORKLOADS).map(([name, make]) => [
      name,
      Array.from({ length: seeds }, (_, seed) => make(seed, turns)),
    ]);

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
const printRow = (cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);
const HEADINGS = [
  "Fixed 5m",
  "Fixed 1h",
  "No renewals",
  "Economy",
  "Renewal saves",
  "Of the better fixed",
  "Worst run",
];

let dearest = 0;
for (const model of PRICED_MODELS) {
  console.log();
  printRow([model, ...HEADINGS]);
  printRow(["---", ...HEADINGS.map(() => "--:")]);
  for (const [name, each] of conversations) {
    const runs = each.map((played) => compare(played, { ...setupFor(model, rule), clearing }));
    const bills = (["fixed5m", "fixed1h", "unrenewed", "economy"] as const).map(
      (way) => `$${meanOf(runs, way).toFixed(2)}`,
    );
    const renewalSaves = 1 - meanOf(runs, "economy") / meanOf(runs, "unrenewed");
    const worst = Math.max(...runs.map((run) => againstFixed([run])));
    printRow([name, ...bills, ...[renewalSaves, againstFixed(runs), worst].map(percent)]);
    dearest = Math.max(dearest, againstFixed(runs));
  }
}
console.log(`\nAt its dearest, the economy cost ${percent(dearest)} of the better fixed lifetime.`);
if (dearest > 1.05) process.exitCode = 1;
