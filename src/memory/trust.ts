// Outside text must not turn into a standing order by way of the notes. A note is doubted for what it takes from
// outside text. Its wording is the model's, and need not be the user's.
import { pacer } from "../common/pace.js";
import { addressesIn, notGivenIn } from "../context/addresses.js";
import type { Exposure } from "../context/provenance.js";
import { oneLine } from "../context/text.js";
import { type Claim, claimOf, closestPassages, heldBy } from "./overlap.js";

const UNVERIFIED = "[unverified]";
const SCRIPTS = ["Latin", "Hangul", "Han", "Cyrillic", "Arabic", "Hebrew", "Greek", "Thai", "Devanagari"].map(
  (name) => new RegExp(`\\p{sc=${name}}`, "gu"),
);

export const isUnverified = (line: string): boolean => line.replace(/^[-*•\s]+/, "").startsWith(UNVERIFIED);

export const unverified = (note: string): string => oneLine(isUnverified(note) ? note : `${UNVERIFIED} ${note}`);

export const withoutMark = (line: string): string => line.replace(/\[unverified\] ?/, "");

function scriptOf(text: string): number {
  const counts = SCRIPTS.map((script) => text.slice(0, 2000).match(script)?.length ?? 0);
  return counts.indexOf(Math.max(...counts));
}

type Comparison = {
  claim: Claim;
  /** How many of its words the closest of the users' own passages holds, and the newest request. */
  own: number;
  asked: number;
  /** How many of its other words stand together in outside text. */
  taken: number;
  /** It has an address, a number, a name or its very wording from there. */
  isCopied: boolean;
};

async function compare(notes: string[], exposure: Exposure): Promise<Comparison[]> {
  const pace = pacer();
  const claims = notes.map(claimOf);
  const isOpaque = exposure.outside.some((each) => each.isOpaque);
  const own = await closestPassages(exposure.own, claims, pace);
  const asked = await heldBy(exposure.turn.own, claims, pace);
  const rest = claims.map((claim, at) => ({
    ...claim,
    words: claim.words.filter((word) => !word.isShort && !own[at]?.closest.has(word) && !asked[at]?.has(word)),
  }));
  const texts = exposure.outside.map(({ text }) => text);
  const outside = await closestPassages(texts, rest, pace);
  return claims.map((claim, at) => {
    const [said, read] = [own[at], outside[at]];
    const unsaid = claim.words.filter((word) => !said?.anywhere.has(word));
    const isCopied =
      notGivenIn(exposure.own, addressesIn(claim.text)).length > 0 ||
      unsaid.some((word) => (word.kind && read?.anywhere.has(word)) || (word.kind === "number" && isOpaque)) ||
      Boolean(read?.isVerbatim && !said?.isVerbatim);
    return {
      claim,
      own: said?.closest.size ?? 0,
      asked: asked[at]?.size ?? 0,
      taken: read?.closest.size ?? 0,
      isCopied,
    };
  });
}

/** In a long page, any two words meet somewhere by chance. So they must be a good part of the note. */
function takesFromOutside({ claim, taken, isCopied }: Comparison): boolean {
  const share = taken / claim.words.length;
  return isCopied || taken >= 5 || (taken >= 3 && share >= 1 / 3) || (taken === 2 && share >= 0.5);
}

const isBorneOut = ({ claim, own, asked }: Comparison): boolean => Math.max(own, asked) * 2 > claim.words.length;

const saysSomething = (texts: string[]): boolean => texts.some((text) => claimOf(text.slice(0, 500)).words.length > 0);

/** For a note whose words show no source: whether the users can have given it. */
function mayBeOwn({ claim, own, asked }: Comparison, exposure: Exposure, scope: Scope): boolean {
  if (scope === "conversation")
    return own > 0 || (saysSomething(exposure.own) && !exposure.outside.some(({ isOpaque }) => isOpaque));
  const { turn } = exposure;
  if (!turn.outside.length) return own > 0 || saysSomething(turn.own);
  // A picture, or a page in another script, leaves no words to be found in the note.
  const isComparable = turn.outside.every(
    ({ text, isOpaque }) => !isOpaque && (!text || scriptOf(text) === scriptOf(claim.text)),
  );
  return isComparable && asked > 0;
}

/** What the notes were made about: the newest turn, or all that is in view. */
export type Scope = "turn" | "conversation";

/** Marks each note that outside text may have caused. */
export async function vetted(notes: string[], exposure: Exposure | undefined, scope: Scope): Promise<string[]> {
  if (!exposure || !notes.length) return notes;
  return (await compare(notes, exposure)).map((each) => {
    const isTrusted = !takesFromOutside(each) && (isBorneOut(each) || mayBeOwn(each, exposure, scope));
    return isTrusted || !each.claim.text.trim() ? each.claim.text : unverified(each.claim.text);
  });
}

/** The lines, as of a summary, in which outside text goes on. */
export async function takenFromOutside(lines: string[], exposure: Exposure): Promise<string[]> {
  return (await compare(lines, exposure)).filter(takesFromOutside).map(({ claim }) => claim.text);
}

/** Whether the newest request holds all of the text's words, so that outside text has added none. */
export async function saysOnlyWhatWasAsked(text: string, { turn }: Exposure): Promise<boolean> {
  const claim = claimOf(text);
  const [held] = await heldBy(turn.own, [claim], pacer());
  return held?.size === claim.words.length;
}
