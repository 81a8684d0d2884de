// Literals are codes, numbers and addresses. This file extracts them from a text, and finds them in any punctuation.
import { escapeRegExp } from "../../../common/text.js";
import type { Span } from "../text/passages.js";
import { comparable, endsInWord, SPACED_LETTER, startsInWord } from "./text.js";

/** A telephone, card or account number, as people space it. */
const GROUPED = /(?:\+\d{1,3} ?|[A-Z]{2}\d\d )?\(?\d{2,4}\)?(?:[ -]\(?\d{2,4}\)?){1,7}(?![\w:.,-]?\d|[A-Za-z])/.source;
const SPELLED_OUT = /\d(?: \d){3,15}(?!\d)/.source;
const CHARACTER = `(?:${SPACED_LETTER}|\\d)`;
/** A colon joins a time, a protocol or a port, and not "code:7315". A comma joins thousands and decimals. */
const JOINER = /[_.%+~/?=&#@!$*-]|(?<=\d|\.[a-z]{2,9}):|:(?=\/\/)|(?<=\d),(?=\d{1,3}(?!\d))/.source;
const RUN = `${CHARACTER}(?:${CHARACTER}|${JOINER}){0,300}`;
const CANDIDATE = new RegExp(`${GROUPED}|${SPELLED_OUT}|${RUN}`, "gu");
/** A literal this long matches whatever punctuation stands between its characters. */
const LONG = 7;
/** The last digits of a telephone number, which are the same with or without the country code. */
const SUBSCRIBER_DIGITS = 9;

const COMMON = [
  /^.{1,3}$/,
  /^(?:19|20)\d\d$/,
  /^(?:\d[0,]+|\d,?\d00)$/,
  // Scores, prices, times, ranges and days.
  /^\d{1,3}[.,:/-]\d{1,2}$|^\d\d?[:.]\d\d\D/,
  // Dates of this century. An earlier full date is probably a birthday, so it is not common.
  /^20\d\d([./-])\d\d?(?:\1\d\d?(?:t.*)?)?$|^\d\d?([./-])\d\d?\2(?:20\d\d)$|^\d\d?([./])\d\d?\3\d\d$/,
];

export type Literal = Span & { text: string };

/** Pass the text through `normalized` first. */
export function literalsIn(text: string): Literal[] {
  return [...text.matchAll(CANDIDATE)].flatMap(({ 0: candidate, index: start }) => {
    const literal = candidate.replace(/[^\p{L}\p{M}\d]+$/u, "");
    return /\d|.@.|\/.*[/.]|\..*\//.test(literal) ? [{ text: literal, start, end: start + literal.length }] : [];
  });
}

/** The literal's letters and digits, without punctuation. */
export const bare = (literal: string): string =>
  comparable(literal).replace(/^https?:\/\/(?:www\.)?|[^\p{L}\p{M}\d]/gu, "");

/** Whether the literal is likely to appear elsewhere with another meaning, like 12 or 2024. Units are ignored. */
export function isCommon(literal: string): boolean {
  const number = literal.replace(/^([\d.,:-]*\d)-?(?:[a-z]{1,6}|[AP]M|[KMGT]B?)$/, "$1").toLowerCase();
  return COMMON.some((shape) => shape.test(number));
}

/** Returns the matches in a text that has been through `comparable`. */
export type Finder = (text: string) => Span[];

export function finderOf(pattern: RegExp, accepts: (found: string, before: string, after: string) => boolean): Finder {
  return (text) => {
    const spans: Span[] = [];
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [start, end] = [match.index, match.index + match[0].length];
      if (accepts(match[0], text.slice(Math.max(0, start - 2), start), text.slice(end, end + 5)))
        spans.push({ start, end });
    }
    return spans;
  };
}

/** Finds the literal only as a whole: 7315 is in `7-3-1-5`, but not in `173150`, `73.15` or `555-7315`. */
export function literalFinder(literal: string): Finder {
  const characters = [...bare(literal)];
  const isPhone = /^[+0][\d ()-]+$/.test(literal) && characters.length > SUBSCRIBER_DIGITS;
  if (characters.length >= LONG) {
    const kept = isPhone ? characters.slice(-SUBSCRIBER_DIGITS) : characters;
    const pattern = new RegExp(kept.join("[ -/:-@_~]{0,3}"), "g");
    return finderOf(pattern, (_, before, after) => (isPhone || !endsInWord(before)) && !startsInWord(after));
  }
  const respaced = isCommon(literal) ? [] : [characters.join("(?:[ -]|,(?=\\d{3}))?")];
  return finderOf(
    new RegExp([escapeRegExp(comparable(literal)), ...respaced].join("|"), "g"),
    (found, before, after) => {
      const isInNumber = /\d[.:-]$/.test(before) || (/\d,$/.test(before) && found.length <= 3);
      return !endsInWord(before) && !startsInWord(after) && !isInNumber && !/^[.:-]\d|^,\d{3}(?!\d)/.test(after);
    },
  );
}
