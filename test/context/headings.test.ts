import { expect, test } from "vitest";
import { HEADINGS, withPlainHeadings } from "../../src/context/headings.js";

const summaryIn = (style) =>
  HEADINGS.map((name, index) => `${style.replace("NAME", name).replace("0", index + 1)}Body of ${index}.`).join("\n");
const plain = summaryIn("## NAME\n");

test.each([
  ...[
    "# NAME\n",
    "#### NAME ####\n",
    "##NAME\n",
    "## 0. NAME\n",
    "## 📌 NAME\n",
    "## **NAME:**\n",
    "## NAME (so far)\n",
  ],
  ...["**NAME**\n", "__NAME__\n", "NAME:\n", "NAME\n", "NAME\n-----\n", "0) NAME\n", "[NAME]\n", "<h2>NAME</h2>\n"],
  ...['"NAME": ', "| NAME | ", "<NAME>", "<NAME>\n", '<h2 class="a">NAME</h2>\n', "## NAME "],
  ...["**NAME:** ", "**NAME**: ", "- **NAME**: ", "NAME: ", "0. NAME - ", "## NAME: ", "NAME：", "Section 0: NAME\r\n"],
])("headings like %j are read", (style) => {
  expect(withPlainHeadings(summaryIn(style))).toBe(plain);
});

test("so are headings in capitals, and a summary in a code fence", () => {
  expect(withPlainHeadings(plain.replace(/^## .*/gm, (line) => line.toUpperCase()))).toBe(plain);
  expect(withPlainHeadings(`\`\`\`markdown\n${plain}\n\`\`\`\n`)).toBe(plain);
});

test.each(["## NAME\n", "NAME:\n", "NAME: "])("a fact that starts like a heading stays a fact among %j", (style) => {
  const withFacts = (summary) => summary.replace("Body of 0.", "Body.\nLanguage: Python\nDecisions were hard.");
  expect(withPlainHeadings(withFacts(summaryIn(style)))).toBe(withFacts(plain));
});

test("another heading stays inside its section", () => {
  expect(withPlainHeadings("# Context\n## People\nA.")).toBe("## Context\n### People\nA.");
});
