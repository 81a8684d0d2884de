// Which of a note's words another text holds, and how many of them stand close together there.
import { head } from "../../../common/text.js";
import { distinct, isChatter, openingOf, tokens, type Word, wordOf, words } from "../text/words.js";

/** A passage has twice this many tokens, and overlaps the next by half. */
const STRIDE = 25;
const PIECE_CHARS = 20_000;
const PREFIX_LENGTH = 5;
/** Capitalised, past the first two words of its sentence: "Der Nutzer" names nobody. */
const NAME = /(?<=[\p{L}\p{N}'’] [\p{L}\p{N}'’]{1,30},? )\p{Lu}[\p{L}\p{N}]{2,}/gu;
const CALENDAR_NAME =
  /day$|^(?:Jan|Febr)uary$|^(?:March|April|May|June|July|August)$|^(?:Sept|Nov|Dec)ember$|^October$/;
/** Not a year: the model works dates out by itself. */
const LONG_NUMBER = /^(?!(?:19|20)\d\d$).*\d{3}/;

export type ClaimWord = {
  /** Any of these in another text is this word. */
  forms: string[];
  /** Set if the word says much by itself. */
  kind?: "name" | "number";
  /** Likely a function word of a language that has no list of them. */
  isShort: boolean;
};
/** `phrase` is all of its tokens in a row. */
export type Claim = { text: string; words: ClaimWord[]; phrase: string };

type Pace = () => Promise<void> | undefined;

/** The prefix stands in for a stemmer in other languages, and the digits let `10am` meet `10:00`. */
function formsOf({ stem, roots }: Word): string[] {
  const digits = /^0*(\d+)/.exec(stem)?.[1];
  return [stem, ...roots, openingOf(stem), digits ?? (/\d/.test(stem) ? stem : head(stem, PREFIX_LENGTH))];
}

const phraseOf = (all: string[]): string => ` ${all.join(" ")} `;

export function claimOf(text: string): Claim {
  const names = (text.match(NAME) ?? []).filter((name) => !CALENDAR_NAME.test(name));
  const nameStems = new Set(words(names.join(" ")).map(({ stem }) => stem));
  const telling = distinct(words(text)).filter((word) => !isChatter(word) && word.stem !== "00");
  return {
    text,
    phrase: phraseOf(tokens(text)),
    words: telling.map((word) => {
      const kind = LONG_NUMBER.test(word.stem) ? "number" : nameStems.has(word.stem) ? "name" : undefined;
      const isShort = !kind && /^[\p{sc=Latin}\p{sc=Cyrillic}]{1,2}$/u.test(word.stem);
      return { forms: kind ? [word.stem] : formsOf(word), kind, isShort };
    }),
  };
}

export type Overlap = {
  /** The claim's words in the passage that holds most of them, and in all the texts. */
  closest: Set<ClaimWord>;
  anywhere: Set<ClaimWord>;
  isVerbatim: boolean;
};

/** For each claim. The texts are read once, however many claims there are. */
export async function closestPassages(texts: string[], claims: Claim[], yieldIfDue: Pace): Promise<Overlap[]> {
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

  const overlaps = claims.map((): Overlap => ({ closest: new Set(), anywhere: new Set(), isVerbatim: false }));
  for (const text of texts) {
    for (let from = 0; from < text.length; from += PIECE_CHARS) {
      const all = tokens(text.slice(from, from + PIECE_CHARS * 1.05));
      const phrase = phraseOf(all);
      const passages: Set<string>[] = [];
      for (let at = 0; at < all.length; at += STRIDE)
        passages.push(new Set(all.slice(at, at + 2 * STRIDE).flatMap(wantedForms)));
      for (const [at, claim] of claims.entries()) {
        const overlap = overlaps[at] as Overlap;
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

export const heldBy = async (texts: string[], claims: Claim[], yieldIfDue: Pace): Promise<Set<ClaimWord>[]> =>
  (await closestPassages(texts, claims, yieldIfDue)).map(({ anywhere }) => anywhere);
