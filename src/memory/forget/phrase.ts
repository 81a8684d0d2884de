// Finds the words given to /forget in a text. Inflected forms match, but synonyms and related words do not.

import { stemmer } from "stemmer";
import { escapeRegExp } from "../../../common/text.js";
import { tokens, wordOf } from "../text/words.js";
import { type Finder, finderOf, literalFinder, literalsIn } from "./literals.js";
import { endsInWord, normalized, SPACED_LETTER, startsInWord } from "./text.js";

const SPACED_WORD = new RegExp(`^${SPACED_LETTER}+$`, "u");
const CHUNK = new RegExp(`${SPACED_LETTER}+(?:[-.'’]${SPACED_LETTER}+)*|(?:(?!${SPACED_LETTER})[\\p{L}\\p{M}])+`, "gu");
const POSSESSIVE = /(?<=.{3})(?:nya|ku|mu)$/;
/** English endings, and those of the cases in Russian, Ukrainian and Greek. */
const ENDING = /(?<=.{3})(?:ie[sd]|e[sd]|ing|[sey]|[ая]ми|[оеая][мхв]|[аеиіоуыьюяй]{1,2}|[αηοάήό][ςυ]?)$/;
/** The article and the prepositions that Arabic and Hebrew write onto a word. */
const PREFIX = /^(?:[وبف]?ال|لل|[وبل]|ו?[הבלמש]|ו)$/;
/** Function words that are capitalised only because they start the phrase. */
const OPENING = /^(?:The|An?|My|Our|Your|His|Her|Their|That|This|What|Where|When|Who|How|All|About|It)$/;

const withoutEnding = (token: string): string => token.replace(ENDING, "").replace(/(?<=..)([a-z])\1$/, "$1");

/** Combines two methods: a stemmer confuses "universe" with "university", and cutting endings "plan" with "plane". */
function lemmaOf(token: string): string {
  const word = token.replace(POSSESSIVE, "");
  return `${/^[a-z]+$/.test(word) ? stemmer(word) : ""} ${withoutEnding(word)}`;
}

function spacedFinder(word: string): Finder {
  const lemma = lemmaOf(word);
  const root = withoutEnding(word.replace(POSSESSIVE, ""));
  const prefixes = /^[\u0590-\u06ff]/.test(word) ? "[\\u0590-\\u06ff]{0,3}" : "";
  const pattern = new RegExp(`${prefixes}${root}[a-zά-ώа-ї]{0,8}`, "g");
  return finderOf(pattern, (found, before, after) => {
    const prefix = found.slice(0, found.indexOf(root));
    const isWhole = !endsInWord(before) && !startsInWord(after);
    return isWhole && (!prefix || PREFIX.test(prefix)) && lemmaOf(found.slice(prefix.length)) === lemma;
  });
}

const anywhere = (word: string): Finder => finderOf(new RegExp(escapeRegExp(word), "g"), () => true);

function koreanFinder(word: string): Finder {
  const { stem } = wordOf(word);
  if (stem === word && word.length > 1) return anywhere(word);
  // A noun can end like a particle: 사과 is no form of 사, and 고양이 is not in 고양시.
  const root = stem.length > 1 ? stem : word;
  const isForm = (found: string): boolean => found === root || wordOf(found).stem === root;
  return finderOf(/[가-힣]+/g, (found) => (word.length > 1 && found.includes(word)) || isForm(found));
}

/** The segmenter splits an unknown name into single characters, so this joins them again. */
function unspacedWords(run: string): string[] {
  const found: string[] = [];
  for (const { stem, isFunctionWord } of tokens(run).map(wordOf)) {
    const last = found.at(-1);
    if (isFunctionWord) continue;
    if (last && (last.length === 1 || stem.length === 1) && run.includes(last + stem)) found[found.length - 1] += stem;
    else found.push(stem);
  }
  return found;
}

/** True for "my" and "the", but not for "Dan", "US" or the "d" of "vitamin d", which only look like them. */
function isFiller(chunk: string): boolean {
  if (!tokens(chunk).every((token) => wordOf(token).isFunctionWord)) return false;
  if (/^I(?:$|['’])|^a$/.test(chunk) || (chunk.length > 1 && OPENING.test(chunk))) return true;
  return !/^\p{Lu}|^[b-hj-z]$/u.test(chunk);
}

function findersOf(chunk: string): Finder[] {
  const word = chunk.toLowerCase().replace(/['’]s$/, "");
  if (SPACED_WORD.test(word)) return [spacedFinder(word)];
  if (startsInWord(word)) {
    const pattern = new RegExp(`${word.split(/[-.'’]/).join("[-.'’ ]?")}s?`, "g");
    return [finderOf(pattern, (_, before, after) => !endsInWord(before) && !startsInWord(after))];
  }
  return /^[가-힣]+$/.test(word) ? [koreanFinder(word)] : unspacedWords(word).map(anywhere);
}

export class Phrase {
  /** The codes, numbers and addresses among the words. */
  readonly literals: string[];
  /** A finder for each word that is not a literal. */
  readonly words: Finder[];
  /** A finder for every word, the literals included. */
  readonly terms: Finder[];

  constructor(readonly text: string) {
    const typed = normalized(text);
    this.literals = literalsIn(typed).map((literal) => literal.text);
    const rest = this.literals.reduce((left, literal) => left.replace(literal, " "), typed).replace(/^\s*A /, "");
    this.words = (rest.match(CHUNK) ?? []).filter((chunk) => !isFiller(chunk)).flatMap(findersOf);
    this.terms = [...this.words, ...this.literals.map(literalFinder)];
  }

  /** Pass the text through `comparable` first. */
  isIn(text: string): boolean {
    return this.terms.length > 0 && this.terms.every((find) => find(text).length > 0);
  }
}
