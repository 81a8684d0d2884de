import fc from "fast-check";
import { expect, test } from "vitest";
import { parseQuery } from "../../../src/ops/dashboard/parts/query.js";

const lineOf = (text: string) => Buffer.from(JSON.stringify({ kind: "user", text }));

/** The spellings of one letter or sign each. */
const SPELLINGS = [
  ["k", "K", "\u212a"],
  ["σ", "ς", "Σ"],
  ["ж", "Ж"],
  ["é", "É", "e\u0301"],
  ["벌", "벌".normalize("NFD")],
  ["𞤀", "𞤢"],
  [" ", "\n", "\u00a0 "],
  ...[...'\\".($\u0007🐝'].map((sign) => [sign]),
];

test("no stored line is passed over whose text a search matches", () => {
  const pair = fc.constantFrom(...SPELLINGS).chain((all) => fc.tuple(fc.constantFrom(...all), fc.constantFrom(...all)));
  let matches = 0;
  const holds = fc.property(fc.array(pair, { minLength: 1, maxLength: 6 }), fc.boolean(), (pairs, isPhrase) => {
    const [typed, text] = [0, 1].map((side) => pairs.map((each) => each[side]).join(""));
    const { patterns, mayMatch } = parseQuery(isPhrase ? `"${typed}"` : typed);
    if (!patterns.every((pattern) => pattern.test(text))) return;
    matches++;
    expect(mayMatch(lineOf(text))).toBe(true);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
  expect(matches).toBeGreaterThan(200);
});

test("a line that lacks one of the words is passed over, in any script", () => {
  const line = lineOf("Пчёлы 꿀 honey");
  const passes = (typed: string) => parseQuery(typed).mayMatch(line);
  expect(["пчёлы HONEY 꿀", "honey wax", "осы", "벌"].map(passes)).toEqual([true, false, false, false]);
});
