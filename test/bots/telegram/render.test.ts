import { expect, test } from "vitest";
import { renderTelegram } from "../../../bots/telegram/render.js";
import { readTelegram } from "../markdown/readers.js";

const html = (text, format = "markdown") => renderTelegram(text, format).map((piece) => piece.formatted);

test.each([
  ["styles", "**a** *b* ~~c~~ `d<`", "<b>a</b> <i>b</i> <s>c</s> <code>d&lt;</code>"],
  ["a heading", "## **Use** `x`\ntext", "<b>Use </b><code>x</code>\n\ntext"],
  ["a link", '[a `b`](https://e.com/?a=1&b "Tip")', '<a href="https://e.com/?a=1&amp;b">a b</a> (Tip)'],
  ["a link with no label", "[](https://e.com)", '<a href="https://e.com">https://e.com</a>'],
  ["a picture", "![cat](https://e.com/c.png)", '<a href="https://e.com/c.png">cat</a>'],
  ["code", "```js\r\na < b\r\n```", '<pre><code class="language-js">a &lt; b</code></pre>'],
  ["a fence's further words", '```js title="a"\nb\n```', 'js title="a"\n\n<pre>b</pre>'],
  ["lists", "3. a\n   - b\n     c\n4) d", "3. a\n  • b\n    c\n\n4) d"],
  ["quotes, which cannot nest", "> a\n> > b\n\nc", "<blockquote>a\n\nb</blockquote>\n\nc"],
  [
    "a narrow table",
    "|a|b|\n|-|-|\n|東京|1|\n|x|2|extra|",
    "<pre>a     b\n----  -  -----\n東京  1\nx     2  extra</pre>",
  ],
  [
    "a table with a link",
    "|Site|Use|\n|-|-|\n|[e](https://e.com)|x|",
    '<b>Site</b>: <a href="https://e.com">e</a>\n<b>Use</b>: x',
  ],
  [
    "raw HTML and unclosed markup",
    "if a<b && c>d use <slot> **now",
    "if a&lt;b &amp;&amp; c&gt;d use &lt;slot&gt; **now",
  ],
  ["an entity and a footnote", "&lt;\n\n[^1]: note", "&amp;lt;\n\n[^1]: note"],
  ["an unsafe link", "[a](javascript:b) <file:///c>", "[a](javascript:b) &lt;file:///c&gt;"],
  ["markup with nothing in it", "*", "*"],
  ["a user's name, but no mail address", "**@ana** a@b.co", "<code>@ana</code> a@b.co"],
  ["a name that styles cut in two", "@**ana**", "<code>@</code><b>ana</b>"],
  ["a link to a user", "[Ana](tg://user?id=1)", "[Ana](<code>tg://user?id=1)</code>"],
])("it renders %s", (_what, markdown, expected) => {
  expect(html(markdown)).toEqual([expected]);
});

test("the text for a refused markup pings nobody either", () => {
  expect(renderTelegram("`@ana`", "markdown")[0].plain).toBe("@\u2060ana");
});

test("a large wide table is a line for each row, and not a flood of records", () => {
  const row = (cell) => `${`|${cell}`.repeat(30)}|\n`;
  const pieces = renderTelegram(row("a") + row("-") + row("b").repeat(100), "markdown");
  expect(pieces).toHaveLength(3);
  expect(pieces.flatMap(({ plain }) => plain.match(/b/g))).toHaveLength(3000);
});

test("a blank reply gives no piece", () => {
  expect(html(" \n\u200b")).toEqual([]);
});

test("a code block across the limit is closed and opened again, between lines", () => {
  const code = Array.from({ length: 300 }, (_, line) => `  run(${line}); // a < b`);
  const pieces = html(`Look:\n\n\`\`\`js\n${code.join("\n")}\n\`\`\``);
  expect(pieces).toHaveLength(2);
  for (const piece of pieces) expect(piece).toMatch(/<pre><code class="language-js"> {2}run.*b<\/code><\/pre>$/s);
  expect(pieces.map((piece) => readTelegram(piece).text).join("\n")).toBe(`Look:\n\n${code.join("\n")}`);
});

test("a code block that starts late moves whole to the next piece", () => {
  expect(html(`${"a ".repeat(1500)}\n\n\`\`\`\n${"b\n\n".repeat(600)}\`\`\``)).toEqual([
    "a ".repeat(1500).trim(),
    `<pre>${"b\n\n".repeat(600).trim()}</pre>`,
  ]);
});

test.each([
  ["paragraphs", "One. Two\nthree.\n\n", /three\.$/],
  ["lines", "One. Two three\n", /three$/],
  ["sentences", "One two three. ", /three\.$/],
  ["words", "seven77 ", /seven77$/],
  ["whole emoji", "👩‍👩‍👧🇫🇷", /(👧|🇫🇷)$/u],
])("it splits between %s", (_what, unit, ending) => {
  const pieces = html(unit.repeat(1000));
  expect(pieces.length).toBeGreaterThan(1);
  for (const piece of pieces) expect(piece).toMatch(ending);
});

test.each([
  ["entities", "**a** ".repeat(250), 250],
  ["long addresses", `[a](https://e.com/${"x".repeat(1000)}) `.repeat(30), 30],
])("a short text with many %s is split, so that Telegram keeps them all", (_what, markdown, count) => {
  const pieces = html(markdown).map(readTelegram);
  expect(pieces.reduce((sum, { entities }) => sum + entities, 0)).toBe(count);
  for (const { entities, hrefs } of pieces) {
    expect(entities).toBeLessThanOrEqual(100);
    expect(hrefs.join("").length).toBeLessThan(9000);
  }
});

test.each(["> ", "- ", "1. > "])("text under a thousand levels of %j is still shown", (level) => {
  expect(html(`${level.repeat(1000)}deep\n\nafter`).join()).toMatch(/deep.*after/s);
});
