// Outside text must not turn into a standing order by way of the notes. A note is doubted for what it takes from
// outside text. Its wording is the model's, and need not be the user's.

import { addressesIn, notGivenIn } from "../../../common/addresses.js";
import { oneLine } from "../../../common/text.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { UntrustedInView } from "../../context/provenance.js";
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

async function compare(notes: string[], untrustedInView: UntrustedInView): Promise<Comparison[]> {
  const yieldIfDue = yieldPeriodically();
  const claims = notes.map(claimOf);
  const isOpaque = untrustedInView.untrusted.some((each) => each.isOpaque);
  const own = await closestPassages(untrustedInView.own, claims, yieldIfDue);
  const asked = await heldBy(untrustedInView.turn.own, claims, yieldIfDue);
  const rest = claims.map((claim, at) => ({
    ...claim,
    words: claim.words.filter((word) => !word.isShort && !own[at]?.closest.has(word) && !asked[at]?.has(word)),
  }));
  const texts = untrustedInView.untrusted.map(({ text }) => text);
  const untrusted = await closestPassages(texts, rest, yieldIfDue);
  return claims.map((claim, at) => {
    const [said, read] = [own[at], untrusted[at]];
    const unsaid = claim.words.filter((word) => !said?.anywhere.has(word));
    const isCopied =
      notGivenIn(untrustedInView.own, addressesIn(claim.text)).length > 0 ||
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
function mayBeOwn({ claim, own, asked }: Comparison, untrustedInView: UntrustedInView, scope: Scope): boolean {
  if (scope === "conversation")
    return (
      own > 0 || (saysSomething(untrustedInView.own) && !untrustedInView.untrusted.some(({ isOpaque }) => isOpaque))
    );
  const { turn } = untrustedInView;
  if (!turn.untrusted.length) return own > 0 || saysSomething(turn.own);
  // A picture, or a page in another script, leaves no words to be found in the note.
  const isComparable = turn.untrusted.every(
    ({ text, isOpaque }) => !isOpaque && (!text || scriptOf(text) === scriptOf(claim.text)),
  );
  return isComparable && asked > 0;
}

/** What the notes were made about: the newest turn, or all that is in view. */
export type Scope = "turn" | "conversation";

/** Marks each note that outside text may have caused. */
export async function markUnverified(
  notes: string[],
  untrustedInView: UntrustedInView | undefined,
  scope: Scope,
): Promise<string[]> {
  if (!untrustedInView || !notes.length) return notes;
  return (await compare(notes, untrustedInView)).map((each) => {
    const isTrusted = !takesFromOutside(each) && (isBorneOut(each) || mayBeOwn(each, untrustedInView, scope));
    return isTrusted || !each.claim.text.trim() ? each.claim.text : unverified(each.claim.text);
  });
}

/** The lines, as of a summary, in which outside text goes on. */
export async function takenFromUntrusted(lines: string[], untrustedInView: UntrustedInView): Promise<string[]> {
  return (await compare(lines, untrustedInView)).filter(takesFromOutside).map(({ claim }) => claim.text);
}

/** Whether the newest request holds all of the text's words, so that outside text has added none. */
export async function saysOnlyWhatWasAsked(text: string, { turn }: UntrustedInView): Promise<boolean> {
  const claim = claimOf(text);
  const [held] = await heldBy(turn.own, [claim], yieldPeriodically());
  return held?.size === claim.words.length;
}
