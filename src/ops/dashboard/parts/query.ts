// What a search looks for: words, and phrases in quotes. Case does not count, nor how an accent is encoded.

import { escapeRegExp, oneLine } from "../../../../common/text.js";
import type { LineFilter } from "./scan.js";

export type Query = {
  /** One for each word or phrase. */
  patterns: RegExp[];
  /** True for every stored line in whose entry the patterns could match. */
  mayMatch: LineFilter;
};

/** No letter after this one has another case. */
const LAST_CASED = 0x1e943;
/** JSON stores these characters as they are. */
const UNESCAPED_RUN = /[^\s"\\\p{Cc}]+/gu;

let casedLetters: string | undefined;

/** All that a pattern with the flags `iu` takes for this character. Changing its case would miss some, such as "ς". */
function casesOf(character: string): string[] {
  casedLetters ??= Array.from({ length: LAST_CASED + 1 }, (_, code) => String.fromCodePoint(code))
    .filter((each) => /\p{Changes_When_Casemapped}/iu.test(each))
    .join("");
  return casedLetters.match(new RegExp(escapeRegExp(character), "giu")) ?? [character];
}

const formsOf = (text: string): string[] => [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];

const textSource = (form: string): string => escapeRegExp(form).replaceAll(" ", "\\s+");

/** For UTF-8 that is read as Latin-1, which is far quicker than decoding it. */
function bytesSource(form: string): string {
  const [longest = ""] = (form.match(UNESCAPED_RUN) ?? []).toSorted((a, b) => b.length - a.length);
  const asBytes = (character: string): string => escapeRegExp(Buffer.from(character).toString("latin1"));
  return [...longest].map((character) => `(?:${casesOf(character).map(asBytes).join("|")})`).join("");
}

export function parseQuery(typed: string): Query {
  const terms = [...typed.matchAll(/["“„]([^"“”]+)["“”]|\S+/g)].map(([word, phrase]) => oneLine(phrase ?? word));
  const forms = terms.filter(Boolean).map(formsOf);
  const inBytes = forms.map((each) => new RegExp(each.map(bytesSource).join("|")));
  return {
    patterns: forms.map((each) => new RegExp(each.map(textSource).join("|"), "iu")),
    mayMatch(line) {
      const bytes = line.toString("latin1");
      return inBytes.every((pattern) => pattern.test(bytes));
    },
  };
}
