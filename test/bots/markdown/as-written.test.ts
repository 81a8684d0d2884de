// What is not clearly markup arrives as it was written, and markup beside it is still drawn.
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderDiscord } from "../../../bots/discord/render.js";
import { renderTelegram } from "../../../bots/telegram/render.js";
import { TerminalAdapter } from "../../../bots/terminal/adapter.js";
import { readDiscordText, readTelegram } from "./readers.js";

const RUNS = { seed: 2027, numRuns: 400 };

const LITERALS = String.raw`
3*4*5 = 60
2**10 + 3**4
x**2 + y**2
(a+b)*(c+d)*e
(a+b)**2 - (c)**2
a * b * c
长*宽*高
가로*세로*높이
면적**2 + 길이**2
\[ \int_0^1 x\,dx = \frac{1}{2} \]
\(a_1 *b* c_2\)
$a_1 * b_2$
$x^* + y^*$
$p *q* r$
$$\sum_{i} a_{i} \\ \{b\}$$
\hat{x}_{i} + \hat{y}_{j}\;\!
$5 or $10
__init__
__init__.py and __main__.py
obj.__class__.__name__
snake_case_name
_private_name_
MAX__SIZE
f(*args, **kwargs)
g(a,**b)
C:\Users\me\_notes\.git\*.txt
\\server\share\$dir
logs\*
%APPDATA%\(old)\#1
C:\temp\
*.js
*.*
**/*.ts
**/node_modules/**
src/**/test_*.py
"lib/**"
*_test.go
/*comment*/
SELECT COUNT(*)
*/5 * * * *
^\d+\.\d*\s.*$
&amp; &lt; &#39; &copy;
<b>a</b> <T>
~/bin
~5 to ~7
3~5일, 7~9일
좋아~~진짜~~
010-****-1234
f***ing
____
¯\_(ツ)_/¯
a[i](x) [1]
a || b | c
12:30:45 :smile:
C# #1`
  .trim()
  .split("\n");

const LINES = [
  ">5 mg",
  ">= 3",
  ">>> print(1)",
  "Total\n=====",
  "*****",
  "________",
  "~~~ hello ~~~",
  "2027. 3. 15. 회의",
  "3. a\n7. b\n7. c",
  "007. Bond",
  "+ fast\n+ cheap",
  "curl -s \\\n  -o out",
  "def f():\n    return 1",
  "$$\na\n- b\n+ *c*\n=\n> d\n$$",
  "\\[\n  x \\\\[2pt]\n- y\n\\]",
  "\\begin{align*}\na &= 1 \\\\\n- b\n\\end{align*}",
];

const terminal = new TerminalAdapter({ input: new PassThrough(), output: new PassThrough(), interactive: false });
const written = (render, text) =>
  render(text, "markdown")
    .map(({ formatted }) => formatted)
    .join("\n");
const html = (text) => written(renderTelegram, text);

const literal = fc.constantFrom(...LITERALS);
const word = fc.constantFrom("so", "and then", "слово", "東京", "🦔");
const sentence = fc
  .array(fc.tuple(word, literal, fc.constantFrom(" ", ", ", ". ", "\n")), { minLength: 1, maxLength: 6 })
  .map((parts) => `${parts.map(([before, text, after]) => `${before} ${text}${after}`).join("")}end`);

describe.each([
  ["Telegram", (text) => readTelegram(html(text)).text],
  ["Discord", (text) => readDiscordText(written(renderDiscord, text))],
  ["the terminal", (text) => written(terminal.render, text)],
])("%s", (_name, read) => {
  test("shows each of these as written", () => {
    for (const text of [...LITERALS, ...LINES]) {
      expect.soft(read(text)).toBe(text);
      expect.soft(read(`Before.\n\n${text}\n\nAfter.`)).toBe(`Before.\n\n${text}\n\nAfter.`);
    }
  });

  test("shows any mix of them as written", () => {
    const reply = fc.array(
      fc.oneof(
        sentence,
        fc.constantFrom(...LINES).map((line) => `${line}\n\nend`),
      ),
      { minLength: 1, maxLength: 3 },
    );
    const check = (blocks) => void expect(read(blocks.join("\n\n"))).toBe(blocks.join("\n\n"));
    fc.assert(fc.property(reply, check), RUNS);
  });

  test("keeps every sign that stands between letters or digits, also in a preview that stops anywhere", () => {
    const sign = fc.constantFrom(..."* ** *** _ __ ~ ~~ \\ \\* \\_ \\\\ $ & # | ^ < >".split(" "));
    const parts = fc.array(fc.tuple(fc.stringMatching(/^[a-z\d]{1,3}( [a-z\d])?$/), sign), { minLength: 1 });
    const check = (pairs, length) => {
      const text = pairs.flat().join("").slice(0, length).trim();
      expect(read(text)).toBe(text);
    };
    fc.assert(fc.property(parts, fc.integer({ min: 1, max: 60 }), check), RUNS);
  });
});

test("emphasis beside and around them is drawn, and takes none of their signs", () => {
  const style = fc.constantFrom(["**", "b"], ["*", "i"], ["_", "i"], ["~~", "s"]);
  const check = ([sign, tag], before, after) => {
    const shown = html(`so ${before} ${sign}two words${sign} ${after}`);
    expect(shown).toContain(` <${tag}>two words</${tag}> `);
    expect(readTelegram(shown).text).toBe(`so ${before} two words ${after}`);
  };
  fc.assert(fc.property(style, literal, literal, check), RUNS);
  for (const text of LITERALS.filter((each) => !each.includes("**"))) {
    expect.soft(html(`**so ${text} it is**`)).toBe(`<b>${html(`so ${text} it is`)}</b>`);
  }
});

test.each([
  ["**마감일(금요일)**은 그대로", "<b>마감일(금요일)</b>은 그대로"],
  ["**注意：**明天**「下雨」**了", "<b>注意：</b>明天<b>「下雨」</b>了"],
  ['これは**"重要"**です、**50%**の', 'これは<b>"重要"</b>です、<b>50%</b>の'],
  ["用Python**很快**，*강조*는", "用Python<b>很快</b>，<i>강조</i>는"],
  ["**https://e.com/a**에서", '<b><a href="https://e.com/a">https://e.com/a</a></b>에서'],
  ["و**مهم**", "و<b>مهم</b>"],
  ["**/status**, **src/**, **.env**, **-5%**", "<b>/status</b>, <b>src/</b>, <b>.env</b>, <b>-5%</b>"],
  ["**$5**/**$6**, **$HOME** or **$PATH**", "<b>$5</b>/<b>$6</b>, <b>$HOME</b> or <b>$PATH</b>"],
  ["**$$** or **$$$**", "<b>$$</b> or <b>$$$</b>"],
  ["**N**ational **Note:**Text", "<b>N</b>ational <b>Note:</b>Text"],
  ["**C:\\temp\\** and **3*4*5** and **__init__**", "<b>C:\\temp\\</b> and <b>3*4*5</b> and <b>__init__</b>"],
  ["***a*** **b *c*** ***d* e**", "<i><b>a</b></i> <b>b <i>c</i></b> <b><i>d</i> e</b>"],
  ["_**a**_ **_b_** ~~*c*~~ *(d)*. *E!*", "<i><b>a</b></i> <b><i>b</i></b> <s><i>c</i></s> <i>(d)</i>. <i>E!</i>"],
  ["**Price* here**, char **argv, int* n", "<b>Price* here</b>, char **argv, int* n"],
  ["\\*a b\\* \\*\\*c\\*\\* \\`d\\`\n\\# e\n1\\. f", "*a b* **c** `d`\n# e\n1. f"],
  ["**(** and \\[[a](https://e.com)\\]", '<b>(</b> and \\[<a href="https://e.com">a</a>\\]'],
  ["+ fast\n- dear", "+ fast\n\n- dear"],
  ["|a|b|\n|-|-|\n|`x|y`|$|z|$|", "<pre>a    b\n---  -----\nx|y  $|z|$</pre>"],
])("%j is drawn", (markdown, expected) => {
  expect(html(markdown)).toBe(expected);
});
