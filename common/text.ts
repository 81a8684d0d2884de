// Cutting, comparing and escaping text. A cut never splits a character.
import { distance } from "fastest-levenshtein";

const isLowSurrogate = (text: string, index: number): boolean => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** At most `length` UTF-16 units from the start. */
export const head = (text: string, length: number): string =>
  text.slice(0, isLowSurrogate(text, length) ? length - 1 : length);

/** At most `length` UTF-16 units from the end. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(isLowSurrogate(text, start) ? start + 1 : start);
}

/** At most `length` units, ending in an ellipsis if anything was left out. */
export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${head(text, Math.max(0, length - 1))}…`;

export function sharedStart(text: string, other: string): string {
  let length = 0;
  while (length < text.length && text[length] === other[length]) length++;
  return head(text, length);
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

/** For comparing a name with what someone has typed. */
export const folded = (text: string): string => oneLine(text).normalize("NFKC").toLowerCase();

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** In a pattern, `*` matches anything. Case does not count. */
export function matchesAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => {
    const pieces = pattern.split("*").map(escapeRegExp);
    return new RegExp(`^${pieces.join(".*")}$`, "i").test(name);
  });
}

export const escapeXml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");

/** Controls, direction marks, blanks that look like a space, and all else that a reader cannot see. */
const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Spells out invisible characters, so that nothing in the text can be hidden or reordered on screen. */
export const visible = (text: string): string =>
  text.replace(HIDDEN, (hidden) => `⟦U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟧`);

/**
 * Fits texts into one budget: short ones stay whole, and the long ones share what is left. `write` puts one within its
 * share. The results come in the order given.
 */
export function shareOut<Each extends { text: string }>(
  all: readonly Each[],
  budget: number,
  size: (text: string) => number,
  write: (each: Each, share: number) => string,
): string[] {
  const fitted = new Map<Each, string>();
  let left = budget;
  for (const each of all.toSorted((a, b) => size(a.text) - size(b.text))) {
    const text = write(each, Math.max(0, Math.floor(left / (all.length - fitted.size))));
    fitted.set(each, text);
    left -= size(text);
  }
  return all.map((each) => fitted.get(each) ?? "");
}

/** The candidate that `word` most likely misspells, whatever its case. */
export function nearest(
  word: string,
  candidates: string[],
  mostEdits = Math.ceil(word.length / 3),
): string | undefined {
  const edits = (candidate: string) => distance(word.toLowerCase(), candidate.toLowerCase());
  return candidates.filter((candidate) => edits(candidate) <= mostEdits).sort((a, b) => edits(a) - edits(b))[0];
}
