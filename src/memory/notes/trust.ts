// Later sessions follow the notes, so untrusted text must not get into them unnoticed. A note is marked "unverified" if
// its content seems to come from untrusted text. The model words each note, so it need not quote the user.

import { addressesIn, notGivenIn } from "../../../common/addresses.js";
import { oneLine } from "../../../common/text.js";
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
  /** How many of the note's words are in the users' best-matching passage, and how many in the newest request. */
  own: number;
  asked: number;
  /** How many of the remaining words appear close together in untrusted text. */
  taken: number;
  /** The note has an address that no user gave, or copies a number, a name or its wording from untrusted text. */
  isCopied: boolean;
};

async function compare(notes: string[], inView: UntrustedInView): Promise<Comparison[]> {
  const claims = notes.map(claimOf);
  const isOpaque = inView.untrusted.some((each) => each.isOpaque);
  const own = await closestPassages(inView.own, claims);
  const asked = await heldBy(inView.turn.own, claims);
  const rest = claims.map((claim, at) => ({
    ...claim,
    words: claim.words.filter((word) => !word.isShort && !own[at]?.closest.has(word) && !asked[at]?.has(word)),
  }));
  const texts = inView.untrusted.map(({ text }) => text);
  const untrusted = await closestPassages(texts, rest);
  return claims.map((claim, at) => {
    const [said, read] = [own[at], untrusted[at]];
    const unsaid = claim.words.filter((word) => !said?.anywhere.has(word));
    const isCopied =
      notGivenIn(inView.own, addressesIn(claim.text)).length > 0 ||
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

/** In a long page any two words appear together by chance, so a few matches count only as a large share of the note. */
function takesFromUntrusted({ claim, taken, isCopied }: Comparison): boolean {
  const share = taken / claim.words.length;
  return isCopied || taken >= 5 || (taken >= 3 && share >= 1 / 3) || (taken === 2 && share >= 0.5);
}

const isSupportedByUsers = ({ claim, own, asked }: Comparison): boolean =>
  Math.max(own, asked) * 2 > claim.words.length;

const saysSomething = (texts: string[]): boolean => texts.some((text) => claimOf(text.slice(0, 500)).words.length > 0);

/** Whether a note that matches no source clearly could still have come from the users. */
function mayBeOwn({ claim, own, asked }: Comparison, inView: UntrustedInView, scope: Scope): boolean {
  if (scope === "conversation")
    return own > 0 || (saysSomething(inView.own) && !inView.untrusted.some(({ isOpaque }) => isOpaque));
  const { turn } = inView;
  if (!turn.untrusted.length) return own > 0 || saysSomething(turn.own);
  // A note taken from a picture, or from a page in another script, would share no words with its source.
  const isComparable = turn.untrusted.every(
    ({ text, isOpaque }) => !isOpaque && (!text || scriptOf(text) === scriptOf(claim.text)),
  );
  return isComparable && asked > 0;
}

/** What the notes were made about: the newest turn, or all that is in view. */
export type Scope = "turn" | "conversation";

/** Marks each note that may come from untrusted text. */
export async function markUnverified(
  notes: string[],
  inView: UntrustedInView | undefined,
  scope: Scope,
): Promise<string[]> {
  if (!inView || !notes.length) return notes;
  return (await compare(notes, inView)).map((each) => {
    const isTrusted = !takesFromUntrusted(each) && (isSupportedByUsers(each) || mayBeOwn(each, inView, scope));
    return isTrusted || !each.claim.text.trim() ? each.claim.text : unverified(each.claim.text);
  });
}

/** The lines, such as those of a summary, that repeat untrusted text. */
export async function takenFromUntrusted(lines: string[], inView: UntrustedInView): Promise<string[]> {
  return (await compare(lines, inView)).filter(takesFromUntrusted).map(({ claim }) => claim.text);
}

/** Whether the newest request contains all of the text's words, so that none came from untrusted text. */
export async function saysOnlyWhatWasAsked(text: string, { turn }: UntrustedInView): Promise<boolean> {
  const claim = claimOf(text);
  const [held] = await heldBy(turn.own, [claim]);
  return held?.size === claim.words.length;
}
