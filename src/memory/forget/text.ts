// Splits and normalizes text for /forget, which ignores case, character width and the script of digits.
import { OVERLAP_CHARS, split } from "../text/passages.js";
import { UNSPACED, unaccented } from "../text/words.js";

/** A letter of a script whose words end at a space. Korean is excluded, since it attaches particles to words. */
export const SPACED_LETTER = `(?:(?![${UNSPACED}\\p{sc=Hangul}])[\\p{L}\\p{M}])`;
const ENDS_IN_WORD = new RegExp(`(?:${SPACED_LETTER}|\\d)$`, "u");
const STARTS_IN_WORD = new RegExp(`^(?:${SPACED_LETTER}|\\d)`, "u");

/** Unicode keeps each script's digits in a row, from zero up. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}

/** Removes accents and converts digits to ASCII. Lower-casing the result does not change its length. */
export const normalized = (text: string): string =>
  /\P{ASCII}/u.test(text) ? unaccented(text).replace(/[^\P{Nd}0-9]/gu, asciiDigit) : text;

export const comparable = (text: string): string => normalized(text).toLowerCase();

export const endsInWord = (before: string): boolean => ENDS_IN_WORD.test(before.slice(-2));
export const startsInWord = (after: string): boolean => STARTS_IN_WORD.test(after.slice(0, 2));

export const sentences = (text: string): string[] =>
  text.split(/(?<=[.!?؟।])(?<!\b\p{Lu}\p{Ll}{0,2}\.)\s+|(?<=[。！？\n])/u).filter((sentence) => sentence.trim());

export const isQuestion = (sentence: string): boolean => /[?？؟]$/.test(sentence.trimEnd());

/** Splits into lines, and a long line into overlapping pieces, so that no fact is cut in two. */
export const linesOf = (text: string): string[] =>
  text
    .split(/[\r\n]/)
    .flatMap((line) => split(line).map(({ start, end }) => line.slice(Math.max(0, start - OVERLAP_CHARS), end)));
