import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderDiscord } from "../../../bots/discord/render.js";
import { renderTelegram } from "../../../bots/telegram/render.js";
import { readDiscordText, readTelegram } from "./readers.js";

const RUNS = { seed: 2027, numRuns: 150 };
const MARKUP = ["**", "*", "_", "~~", "`", "\n```\n", "\n```js\n", "\n> ", "\n- ", "\n  1. ", "\n# ", "\n---\n", "|"];
const LINKS = ["[", "](https://e.com/a)", "](tg://user?id=1)", "](javascript:x)", "![", " https://e.com/@b ", "@name"];
const OTHERS = ["\n", "\n\n", "\r\n", " ", "    ", "\\", "<b>", "<@1>", "&", ":x:", "\n|a|b|\n|-|-|\n|"];
/** No markup gives these a meaning, and none of them is ever added, so each must come out as often as it went in. */
const CONTENT = ["ж", "слово ", "東京。", "🦔", "ß?"];
const contentOf = (text) => text.match(/[жслово東京。🦔ß]/gu)?.join("") ?? "";

const stretch = fc
  .tuple(
    fc.array(fc.constantFrom(...MARKUP, ...LINKS, ...OTHERS, ...CONTENT, ...CONTENT), { minLength: 1, maxLength: 6 }),
    fc.constantFrom(1, 1, 1, 1, 1, 1, 3, 40, 400),
  )
  .map(([atoms, times]) => atoms.join("").repeat(times));
const reply = fc.array(stretch, { maxLength: 14, size: "max" }).map((parts) => parts.join(""));
const holds = (check) => fc.assert(fc.property(reply, check), RUNS);

const PLATFORMS = [
  { name: "Telegram", render: renderTelegram, limit: 4096, measured: (html) => readTelegram(html).text },
  { name: "Discord", render: renderDiscord, limit: 2000, measured: (content) => content },
];

describe.each(PLATFORMS)("$name", ({ name, render, limit, measured }) => {
  test("every piece is within the limit, well formed and not empty, and no character is lost", () => {
    holds((text) => {
      const pieces = render(text, "markdown");
      for (const shown of pieces.flatMap(({ formatted, plain }) => [measured(formatted), plain])) {
        expect(shown.length).toBeLessThanOrEqual(limit);
        expect(shown.isWellFormed()).toBe(true);
        expect(shown.trim()).not.toBe("");
      }
      // An address is hidden behind its label, and a wide table repeats its header in each record.
      const bare = text.replace(/https:/g, "").replace(/\|-\|/g, "");
      const out = render(bare, "markdown").map(({ formatted }) => measured(formatted));
      expect(contentOf(out.join(""))).toBe(contentOf(bare));
    });
  });

  test("no character of a table's cell or a link's label is lost", () => {
    const cell = fc.array(fc.constantFrom(...CONTENT, "*", "`"), { maxLength: 30 }).map((atoms) => atoms.join(""));
    const linked = fc.oneof(
      cell,
      fc.constantFrom(...CONTENT).map((label) => `[${label}](https://e.com)`),
    );
    const rows = fc.array(fc.array(linked, { minLength: 1, maxLength: 4 }), { maxLength: 60, size: "max" });
    const check = (cells) => {
      const text = `|a|b|\n|-|-|\n${cells.map((row) => `|${row.join("|")}|\n`).join("")}`;
      const out = render(text, "markdown").map(({ formatted }) => measured(formatted));
      expect(contentOf(out.join(""))).toBe(contentOf(text));
    };
    fc.assert(fc.property(rows, check), { ...RUNS, numRuns: 30 });
  });

  test("plain text comes out character for character, but for white space where it is cut", () => {
    const read = name === "Discord" ? readDiscordText : measured;
    holds((text) => {
      let rest = text;
      for (const { formatted } of render(text, "plain")) {
        expect(measured(formatted).length).toBeLessThanOrEqual(limit);
        const shown = read(formatted).trimStart();
        rest = rest.trimStart();
        expect(rest.slice(0, shown.length)).toBe(shown);
        rest = rest.slice(shown.length);
      }
      expect(rest.trim()).toBe("");
    });
  });
});

test("a Telegram piece pings nobody, links only to the web, and has at most 100 entities", () => {
  holds((text) => {
    for (const { formatted } of [...renderTelegram(text, "markdown"), ...renderTelegram(text, "plain")]) {
      const { outsideCode, hrefs, entities } = readTelegram(formatted);
      expect(outsideCode).not.toMatch(/(?<![\p{L}\p{N}_])@\w/u);
      expect(hrefs.filter((href) => !href.startsWith("https://"))).toEqual([]);
      expect(entities).toBeLessThanOrEqual(100);
    }
  });
});
