// Turns text in any language into the terms under which it is found.
import { stemmer } from "stemmer";
import { head } from "../../../common/text.js";
import { BASE_FORMS, CHATTER, FUNCTION_WORDS, list } from "./lexicon.js";

export type Word = {
  stem: string;
  /** What the stem may be without its Indonesian affixes. */
  roots: string[];
  /** Characters and pairs of them, which match where a Chinese, Japanese or Korean word was cut differently. */
  pieces: string[];
  /** The stem, the roots and the pieces. */
  terms: string[];
  /** It says nothing about a topic, and is neither indexed nor looked for. */
  isFunctionWord: boolean;
};

export const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
// Node 20's segmenter is slow, and quadratic on long strings: it gets only short runs of scripts that have no spaces.
const TOKEN = new RegExp(
  `([${UNSPACED}]{1,120})|\\p{sc=Hangul}{1,40}|(?:(?![${UNSPACED}\\p{sc=Hangul}])[\\p{L}\\p{N}\\p{M}]){1,64}`,
  "gu",
);
const ASCII_TOKEN = /[a-z0-9]{1,64}/g;
const KOREAN_ENDING =
  /(?<=.)(?:(?:에서|에게|한테|으로|이랑|까지|부터|처럼|보다|에)[는도]?|이에요|예요|입니다|이었[어지다]요?|였[어지다]요?|이야|이라고|[은는이가을를의도만와과로랑야요])$/;
const KOREAN_LIGHT_VERB = /(?<=..)(?:[하했해합할한됐].*|들)$/;
const INDONESIAN_PREFIXES: [prefix: RegExp, swallowed: string[]][] = [
  [/^[mp]eny(?=[aeiou])/, ["s"]],
  [/^[mp]eng(?=[aeiou])/, ["", "k"]],
  [/^[mp]em(?=[aeiou])/, ["p", "m"]],
  [/^[mp]en(?=[aeiou])/, ["t", "n"]],
  [/^(?:[mp]e(?:ng|m(?=[bfp])|n(?=[cdj]))|me(?=[lrwy])|ber|ter|di|(?:per|ke)(?=.{4,}an$))/, [""]],
];
const MAX_REMEMBERED_TOKENS = 20_000;

const segmenter = new Intl.Segmenter("und", { granularity: "word" });
const remembered = new Map<string, Word>();

/** Removes Latin accents and differences in character width. */
export const unaccented = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/(?<=[a-zA-Z])\p{M}+|[\p{Cf}\p{Variation_Selector}]/gu, "")
    .normalize("NFC");

/** Like `unaccented`, and in lower case. */
export const fold = (text: string): string => unaccented(text).toLowerCase();

export function tokens(text: string): string[] {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase().match(ASCII_TOKEN) ?? [];
  const found: string[] = [];
  for (const [token, unspaced] of fold(text).matchAll(TOKEN)) {
    if (!unspaced) found.push(token);
    else for (const { segment, isWordLike } of segmenter.segment(unspaced)) if (isWordLike) found.push(segment);
  }
  return found;
}

const pairs = (characters: string[]): string[] => characters.slice(1).map((second, at) => characters[at] + second);

function indonesianRoots(token: string): string[] {
  const bare = token.replace(/(?<=.{3})(?:nya|lah|kah|ku|mu)$/, "");
  const [prefix, swallowed] = INDONESIAN_PREFIXES.find(([pattern]) => pattern.test(bare)) ?? [];
  const bodies = prefix && swallowed ? swallowed.map((letter) => bare.replace(prefix, letter)) : [];
  const suffixes = prefix ? [/kan$/, /(?:an|i)$/] : [/(?<=.{5})kan$/, /(?<=.{5})an$/];
  const cut = [bare, ...bodies].flatMap((body) => [body, ...suffixes.map((suffix) => body.replace(suffix, ""))]);
  return [bare, ...cut.filter((root) => root.length >= 4)].map(stemmer);
}

function analyse(token: string): Word {
  function word(stem: string, allRoots: string[], allPieces: string[]): Word {
    const others = (terms: string[]) => [...new Set(terms)].filter((term) => term !== stem);
    const [roots, pieces] = [others(allRoots), others(allPieces)];
    const isFunctionWord =
      FUNCTION_WORDS.has(token) || /^\p{sc=Hiragana}$/u.test(token) || (stem >= "가" && FUNCTION_WORDS.has(stem));
    return { stem, roots, pieces, terms: [stem, ...roots, ...pieces], isFunctionWord };
  }
  if (/^[a-z]+$/.test(token)) return word(stemmer(BASE_FORMS.get(token) ?? token), indonesianRoots(token), []);
  if (/^\p{sc=Hangul}/u.test(token)) {
    const stem = token.replace(KOREAN_ENDING, "").replace(KOREAN_LIGHT_VERB, "");
    // A noun can end like a particle, so the whole token's first pair counts too.
    return word(stem, [], [head(stem, 1), head(token, 2), ...pairs([...stem])]);
  }
  if (/\p{sc=Han}/u.test(token)) {
    // Kana after the last kanji are inflection, and the segmenter leaves some Chinese pronouns and particles on.
    const characters = [...token.replace(/\p{sc=Hiragana}+$|^[我你他她](?=..)|(?<=..)[了的吗啊呢吧]$/gu, "")];
    const kanji = characters.filter((character) => /\p{sc=Han}/u.test(character) && !FUNCTION_WORDS.has(character));
    return word(characters.join(""), [], [...kanji, ...pairs(characters)]);
  }
  return word(token, [], /^\p{sc=Katakana}/u.test(token) ? pairs([...token]) : []);
}

export function wordOf(token: string): Word {
  const known = remembered.get(token);
  if (known) return known;
  if (remembered.size >= MAX_REMEMBERED_TOKENS) remembered.clear();
  // A copy, because a slice would keep its whole message in memory.
  const copy = Buffer.from(token).toString();
  const word = analyse(copy);
  remembered.set(copy, word);
  return word;
}

/** The words that carry meaning, in order. */
export const words = (text: string): Word[] =>
  tokens(text)
    .map(wordOf)
    .filter((word) => !word.isFunctionWord);

export const distinct = (all: Word[]): Word[] => [...new Map(all.map((word) => [word.stem, word])).values()];

/** Short runs of kana are endings that the segmenter cut loose; bare Korean letters are laughter and tears. */
const NOISE = /^(?:\p{sc=Hiragana}{1,2}|[\u1100-\u11ff]+)$/u;
/** A Korean verb's endings are too many to strip, but its first two syllables stay. */
export const openingOf = (stem: string): string => (/^\p{sc=Hangul}/u.test(stem) ? head(stem, 2) : stem);

let chatter: Set<string> | undefined;

function isListed(stem: string): boolean {
  chatter ??= new Set(
    list(CHATTER).flatMap((entry) => [entry, ...words(entry).map((word) => word.stem)].map(openingOf)),
  );
  return chatter.has(openingOf(stem));
}

export const isChatter = ({ stem, roots }: Word): boolean =>
  [stem, ...roots.slice(0, 1)].some(isListed) ||
  NOISE.test(stem) ||
  (/^\p{sc=Han}{2}$/u.test(stem) && [...stem].every(isListed));
