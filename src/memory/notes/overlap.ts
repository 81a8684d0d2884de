// Measures how many of a note's words appear in another text, and how many of them appear close together.

import { head } from "../../../common/text.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { distinct, isChatter, openingOf, tokens, type Word, wordOf, words } from "../text/words.js";

/** A passage has twice this many tokens, and overlaps the next by half. */
const STRIDE = 25;
const PIECE_CHARS = 20_000;
const PREFIX_LENGTH = 5;
/** A capitalised word after the first two of its sentence, so that the German "Der Nutzer" is not taken for a name. */
const NAME = /(?<=[\p{L}\p{N}'’] [\p{L}\p{N}'’]{1,30},? )\p{Lu}[\p{L}\p{N}]{2,}/gu;
const CALENDAR_NAME =
  /day$|^(?:Jan|Febr)uary$|^(?:March|April|May|June|July|August)$|^(?:Sept|Nov|Dec)ember$|^October$/;
/** Three digits or more. Years are excluded, since the model works out dates by itself. */
const LONG_NUMBER = /^(?!(?:19|20)\d\d$).*\d{3}/;

export type ClaimWord = {
  /** The word matches if another text contains any of these forms. */
  forms: string[];
  /** Set for a name or a long number, where even a single match is strong evidence. */
  kind?: "name" | "number";
  /** Likely a function word of a language that has no list of them. */
  isShort: boolean;
};
/** A note, prepared for comparison. `phrase` is its tokens joined by spaces. */
export type Claim = { text: string; words: ClaimWord[]; phrase: string };

/** The word's first letters serve as a stem in other languages, and its digits let `10am` match `10:00`. */
function formsOf({ stem, roots }: Word): string[] {
  const digits = /^0*(\d+)/.exec(stem)?.[1];
  return [stem, ...roots, openingOf(stem), digits ?? (/\d/.test(stem) ? stem : head(stem, PREFIX_LENGTH))];
}

const phraseOf = (all: string[]): string => ` ${all.join(" ")} `;

export function claimOf(text: string): Claim {
  const names = (text.match(NAME) ?? []).filter((name) => !CALENDAR_NAME.test(name));
  const nameStems = new Set(words(names.join(" ")).map(({ stem }) => stem));
  const meaningful = distinct(words(text)).filter((word) => !isChatter(word) && word.stem !== "00");
  return {
    text,
    phrase: phraseOf(tokens(text)),
    words: meaningful.map((word) => {
      const kind = LONG_NUMBER.test(word.stem) ? "number" : nameStems.has(word.stem) ? "name" : undefined;
      const isShort = !kind && /^[\p{sc=Latin}\p{sc=Cyrillic}]{1,2}$/u.test(word.stem);
      return { forms: kind ? [word.stem] : formsOf(word), kind, isShort };
    }),
  };
}

export type Overlap = {
  claim: Claim;
  /** The claim's words that appear in the best-matching passage, and those that appear anywhere. */
  closest: Set<ClaimWord>;
  anywhere: Set<ClaimWord>;
  isVerbatim: boolean;
};

/** Returns one overlap for each claim. The texts are read only once, however many claims there are. */
export async function closestPassages(texts: string[], claims: Claim[]): Promise<Overlap[]> {
  const yieldIfDue = yieldPeriodically();
  const wanted = new Set(claims.flatMap((claim) => claim.words.flatMap(({ forms }) => forms)));
  const matches = new Map<string, string[]>();
  function wantedForms(token: string): string[] {
    let forms = matches.get(token);
    if (!forms) {
      const word = wordOf(token);
      forms = [...formsOf(word), ...word.pieces].filter((form) => wanted.has(form));
      matches.set(token, forms);
    }
    return forms;
  }

  const overlaps = claims.map(
    (claim): Overlap => ({ claim, closest: new Set(), anywhere: new Set(), isVerbatim: false }),
  );
  for (const text of texts) {
    for (let from = 0; from < text.length; from += PIECE_CHARS) {
      const all = tokens(text.slice(from, from + PIECE_CHARS * 1.05));
      const phrase = phraseOf(all);
      const passages: Set<string>[] = [];
      for (let at = 0; at < all.length; at += STRIDE)
        passages.push(new Set(all.slice(at, at + 2 * STRIDE).flatMap(wantedForms)));
      for (const overlap of overlaps) {
        const { claim } = overlap;
        overlap.isVerbatim ||= phrase.includes(claim.phrase);
        for (const passage of passages) {
          const held = claim.words.filter(({ forms }) => forms.some((form) => passage.has(form)));
          for (const word of held) overlap.anywhere.add(word);
          if (held.length > overlap.closest.size) overlap.closest = new Set(held);
        }
      }
      await yieldIfDue();
    }
  }
  return overlaps;
}

export const heldBy = async (texts: string[], claims: Claim[]): Promise<Set<ClaimWord>[]> =>
  (await closestPassages(texts, claims)).map(({ anywhere }) => anywhere);
