// Processor time to render and split a reply, by its size. Linear growth keeps each "×" near 10, with one larger step
// where the tokens of an input outgrow the young generation of the heap. A larger one makes that step smaller.
import { renderDiscord } from "../bots/discord/render.js";
import { renderTelegram } from "../bots/telegram/render.js";

const SIZES = [2000, 20_000, 200_000];
/** Every size renders this much in all. The best of a few small runs would be one that collected no garbage. */
const VOLUME = 600_000;
const repeated = (unit: string) => (size: number) => unit.repeat(size / unit.length);

const INPUTS: Record<string, (size: number) => string> = {
  "usual reply": repeated(
    "## Plan\n\nSome **bold** words, `code` and a [link](https://example.com/a). They run on for a while, as prose does.\n\n- one\n- two\n\n```js\nif (a < b) run();\n```\n\n",
  ),
  "one long line": repeated("word "),
  "one long word": repeated("x"),
  emoji: repeated("👩‍👩‍👧"),
  spaces: (size) => `a${" ".repeat(size)}b`,
  "one code block": (size) => `\`\`\`\n${repeated("if (a < b && c) run();\n")(size)}`,
  "nested quotes": repeated("> "),
  "nested lists": repeated("- "),
  "nested emphasis": (size) => repeated("*a **b ")(size / 2) + repeated(" b** a*")(size / 2),
  "unclosed emphasis": repeated("**a _b "),
  "unclosed links": repeated("[a]("),
  "unclosed brackets": repeated("!["),
  "unclosed code": repeated("`a`` b``` "),
  "unclosed formulas": repeated("\\( $a \\[ b\n\\[\n"),
  "unclosed tags": repeated("<a "),
  addresses: repeated("https://example.com/a_b "),
  "broken addresses": repeated("http://"),
  mentions: repeated("@name "),
  "long table": (size) => `|a|b|\n|-|-|\n${repeated("|one|two|\n")(size)}`,
  "wide table": (size) => ["|a", "|-", "|b"].map((cell) => repeated(cell)(size / 3)).join("|\n"),
  "tiny cells": (size) =>
    ["|a", "|-"].map((cell) => `${cell.repeat(30)}|\n`).join("") + repeated(`${"|b".repeat(30)}|\n`)(size),
  "sparse table": (size) => `${"|a".repeat(100)}|\n${"|-".repeat(100)}|\n${repeated("b|\n")(size)}`,
};

function meanMs(runs: number, work: () => void): number {
  work();
  const start = process.cpuUsage();
  for (let run = 0; run < runs; run++) work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000 / runs;
}

for (const render of [renderTelegram, renderDiscord]) {
  const short = 1000 * meanMs(20_000, () => render("Your flight leaves at nine, from gate B14.", "markdown"));
  console.log(`\n${render.name}: a short reply takes ${short.toFixed(1)} µs`);
  console.log(`${"".padEnd(18)}${SIZES.map((size) => `${size / 1000} kB`.padStart(10)).join("")}  (ms)`);
  for (const [name, make] of Object.entries(INPUTS)) {
    const times = SIZES.map((size) => {
      const text = make(size);
      return meanMs(VOLUME / size, () => render(text, "markdown"));
    });
    const growth = times.slice(1).map((time, index) => `×${(time / times[index]).toFixed(0)}`.padStart(5));
    console.log(name.padEnd(18) + times.map((time) => time.toFixed(2).padStart(10)).join("") + growth.join(""));
  }
}
