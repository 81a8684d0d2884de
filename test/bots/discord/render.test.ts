import { expect, test } from "vitest";
import { renderDiscord } from "../../../bots/discord/render.js";

const written = (text, format = "markdown") => renderDiscord(text, format).map((piece) => piece.formatted);

test.each([
  ["underscores as bold, not as underlining", "__a a__ _b_ ~~c~~", "**a a** *b* ~~c~~"],
  ["styles that touch", "**a**_b_", "**a**\u200b*b*"],
  ["code inside a style", "**use `x` here**", "**use** `x` **here**"],
  ["code with backticks", "`` `a` ``", "`` `a` ``"],
  ["a fence inside a block", "````md\n```\n````", "```md\n``\u200b`\n```"],
  ["headings, of which there are three", "# a\n##### b", "# a\n\n### b"],
  ["lists", "* a\n  1. b", "- a\n  1. b"],
  ["a quote with code", "> a\n> ```\n> b\n> ```", "> a\n> \n> ```\n> b\n> ```"],
  ["links", "[a](https://e.com/b_c) https://e.com/d_e_f", "[a](<https://e.com/b_c>) <https://e.com/d_e_f>"],
  ["a label that is another address", "[https://a.com](https://b.com)", "https://a.com (<https://b.com>)"],
  ["numbers that it would count anew", "1. a\n1. b", "1. a\n1\\. b"],
  ["a table", "a|b\n-|-\n1|2", "```\na  b\n-  -\n1  2\n```"],
  ["Discord's own signs as text", "||a|| <@1> <t:1> :x:\n-# b", "\\|\\|a\\|\\| \\<@1> \\<t:1> \\:x:\n\\-# b"],
])("it renders %s", (_what, markdown, expected) => {
  expect(written(markdown)).toEqual([expected]);
});

test("a shell command in plain text has every sign escaped that Discord would act on", () => {
  expect(written("rm *.a `b` || curl https://e.com/c_d\n# e\n1. f", "plain")).toEqual([
    "rm \\*.a \\`b\\` \\|\\| curl https://e.com/c_d\n\\# e\n1\\. f",
  ]);
});

test("an address in plain text ends before the escapes that follow it", () => {
  expect(written("<a href=https://e.com/a_b>c_d</a>", "plain")).toEqual(["\\<a href=<https://e.com/a_b>>c\\_d\\</a>"]);
});

test("a long code block with a long opening line fits, fences included", () => {
  const opening = "x".repeat(2500);
  const pieces = renderDiscord(`\`\`\`${opening}\n${"some code\n".repeat(500)}\`\`\``, "markdown");
  for (const { formatted } of pieces) {
    expect(formatted.length).toBeLessThanOrEqual(2000);
    expect([0, 2]).toContain(formatted.split("```").length - 1);
  }
  expect(pieces.map(({ plain }) => plain.replace(/\s/g, "")).join("")).toBe(opening + "somecode".repeat(500));
});

test("a style and a quote go on in the next piece", () => {
  const pieces = written(`> **${"word ".repeat(600)}end**`);
  expect(pieces).toHaveLength(2);
  for (const piece of pieces) expect(piece).toMatch(/^> \*\*word[a-z ]+d\*\*$/);
});
