// The economy against fixed cache lifetimes, and on each route against the proxy:
// npx tsx bench/economy/main.ts [--turns 300] [--seeds 8] [--prices claude-sonnet-5-6] [--rule extends] [shape.json]
import { parseArgs } from "node:util";
import { z } from "zod";
import { CACHE_RULES } from "./cache.js";
import { BOUNDS, fixedBills, meanBill, PRICED_MODELS } from "./compare.js";
import { PROXY, ROUTES, setupFor } from "./routes.js";
import { readShape, type Turn, WORKLOADS } from "./workloads.js";

const { values, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    turns: { type: "string" },
    seeds: { type: "string" },
    prices: { type: "string", multiple: true },
    rule: { type: "string" },
  },
});
const count = z.coerce.number().int().positive();
const { turns, seeds, prices, rule } = z
  .object({
    turns: count.default(300),
    seeds: count.default(8),
    prices: z.array(z.enum(PRICED_MODELS)).default(PRICED_MODELS),
    rule: z.enum(CACHE_RULES).default("extends"),
  })
  .parse(values);

const workloads: [name: string, conversations: Turn[][]][] = files.length
  ? files.map((file) => [file, [readShape(file)]])
  : Object.entries(WORKLOADS).map(([name, make]) => [
      name,
      Array.from({ length: seeds }, (_, seed) => make(seed, turns)),
    ]);

const usd = (dollars: number): string => `$${dollars.toFixed(2)}`;
const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
const printRow = (cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);

function printHead(model: string, headings: string[]): void {
  console.log();
  printRow([model, ...headings]);
  printRow(["---", ...headings.map(() => "--:")]);
}

let dearest = 0;
const dearestOn = ROUTES.map(() => 0);
for (const model of prices) {
  const proxy = await setupFor(PROXY, model);
  const ruled = { ...proxy, server: { ...proxy.server, rule } };
  printHead(model, ["Fixed 5m", "Fixed 1h", "Economy", "Of the better fixed", "Renewals save"]);
  for (const [name, conversations] of workloads) {
    const fixed = fixedBills(conversations, ruled);
    const economy = meanBill(conversations, ruled);
    const share = economy / Math.min(...fixed);
    const renewalsSave = 1 - economy / meanBill(conversations, { ...ruled, sleeps: true });
    printRow([name, ...[...fixed, economy].map(usd), ...[share, renewalsSave].map(percent)]);
    dearest = Math.max(dearest, share);
  }

  const setups = await Promise.all(ROUTES.map((route) => setupFor(route, model)));
  printHead(model, [PROXY.name, ...ROUTES.map(({ name }) => name)]);
  for (const [name, conversations] of workloads) {
    const bill = meanBill(conversations, proxy);
    const shares = setups.map((setup) => meanBill(conversations, setup) / bill);
    printRow([name, usd(bill), ...shares.map(percent)]);
    for (const [route, share] of shares.entries()) dearestOn[route] = Math.max(dearestOn[route] ?? 0, share);
  }
}

console.log(
  `\nAt its dearest, the economy cost ${percent(dearest)} of the better fixed lifetime. Of the proxy's bill:`,
);
if (dearest > BOUNDS.fixed) process.exitCode = 1;
for (const [route, { name, handicap }] of ROUTES.entries()) {
  const share = dearestOn[route] ?? 0;
  const isOver = share > BOUNDS.proxy;
  console.log(`- ${name}: ${percent(share)}${isOver ? `, over the bound. ${handicap ?? ""}` : ""}`);
  if (isOver && !handicap) process.exitCode = 1;
}
