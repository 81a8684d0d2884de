// What a query asks of one index: words with their other spellings, speakers and days.
import { sum } from "../../../common/compute.js";
import { DAY_MS } from "../../../common/dates.js";
import { head, tail } from "../../../common/text.js";
import { distinct, isChatter, unaccented, type Word, words } from "../text/words.js";
import { dayTerm, type IndexFile } from "./index-file.js";
import { daysOf, periodIn } from "./period.js";
import { ASKING } from "./phrases.js";

const MAX_QUERY_CHARS = 600;
const MAX_QUERY_WORDS = 32;
const MAX_RELATED = 8;
const WEIGHT = { name: 0.4, chatter: 0.6, root: 0.7, related: 0.25 };
const IS_SPELLED = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Devanagari}\p{M}]{4,24}$/u;

/** One thing to look for, under any of several terms. */
export type Clause = { weight: number; terms: [term: string, share: number][] };

export type Query = {
  /** The text without its date, and with "I" for a speaker's name, which is how that person would have put it. */
  subject: string;
  asks: boolean;
  /** Without those that name a speaker. */
  words: Word[];
  /** The rarest first. */
  clauses: Clause[];
  /** How many passages hold a term of the query, or lie on one of its days. */
  frequency: (term: string) => number;
  /** Those that it names, in that order. */
  speakers: string[];
  days: Map<number, "within" | "after">;
};

/** A long message says what it wants at its start or at its end. */
export const gist = (text: string): string =>
  text.length > MAX_QUERY_CHARS ? `${head(text, MAX_QUERY_CHARS / 2)} ${tail(text, MAX_QUERY_CHARS / 2)}` : text;

/** All spellings with one letter added, dropped or changed. */
function typosOf(term: string): string[] {
  const letters = ["", ...new Set(`${term}abcdefghijklmnopqrstuvwxyz`)];
  return [...term, ""].flatMap((_, at) =>
    letters.flatMap((letter) => [at, at + 1].map((rest) => term.slice(0, at) + letter + term.slice(rest))),
  );
}

/** Terms that differ only in their ending, which stands in for stemming in other languages; else likely typos. */
function related(index: IndexFile, term: string, mayBeTypo: boolean): string[] {
  if (!IS_SPELLED.test(term)) return [];
  const found = index
    .termsStartingWith(term.slice(0, Math.max(4, term.length - 2)), MAX_RELATED * 2)
    .filter((other) => other.length <= term.length + 4);
  if (found.length === 0 && term.length >= 5 && mayBeTypo) found.push(...index.frequencies(typosOf(term)).keys());
  return found.filter((other) => other !== term).slice(0, MAX_RELATED);
}

function clausesOf({ stem, roots, pieces }: Word, others: string[], weight: number): Clause[] {
  const terms: Clause["terms"] = [[stem, 1]];
  for (const root of roots) terms.push([root, WEIGHT.root]);
  for (const other of others) if (!roots.includes(other)) terms.push([other, WEIGHT.related]);
  if (pieces.length === 0) return [{ weight, terms }];
  const shared = pieces.map((piece): Clause => ({ weight: weight / Math.max(2, pieces.length), terms: [[piece, 1]] }));
  return [{ weight: weight / 2, terms }, ...shared];
}

/** Looking for typos takes some milliseconds a word, which only a search that was asked for can spare. */
export function queryOf(index: IndexFile, whole: string, { typos }: { typos: boolean }): Query {
  const text = gist(whole);
  const frequencies = new Map<string, number>();
  const frequency = (term: string): number => frequencies.get(term) ?? 0;
  function count(terms: string[]): void {
    for (const [term, passages] of index.frequencies(terms.filter((each) => !frequencies.has(each))))
      frequencies.set(term, passages);
  }

  const period = periodIn(text);
  const undated = period ? unaccented(text).replace(period.phrase, "") : text;
  const all = distinct(words(undated));
  const stems = all.map(({ stem }) => stem);
  count(stems);
  const rarest = all.sort((a, b) => frequency(a.stem) - frequency(b.stem)).slice(0, MAX_QUERY_WORDS);
  // People are spoken of by name, but seldom say their own: a name picks the speaker more than the words.
  const speakers = index.speakersCalled(stems);
  const names = new Set(speakers.flatMap(words).map(({ stem }) => stem));
  const clauses = rarest.flatMap((word) => {
    const weight = names.has(word.stem) ? WEIGHT.name : isChatter(word) ? WEIGHT.chatter : 1;
    return clausesOf(word, related(index, word.stem, typos), weight);
  });
  const days: Query["days"] = period ? daysOf(period, Date.now() / DAY_MS) : new Map();
  count([...clauses.flatMap(({ terms }) => terms.map(([term]) => term)), ...[...days.keys()].map(dayTerm)]);
  const postings = ({ terms }: Clause): number => sum(terms, ([term]) => frequency(term));
  return {
    subject: undated.replace(/\p{L}+(['’]s)?/gu, (token, owns) =>
      names.has(words(token)[0]?.stem ?? "") ? (owns ? "my" : "I") : token,
    ),
    asks: ASKING.test(text),
    words: rarest.filter(({ stem }) => !names.has(stem)),
    clauses: clauses.sort((a, b) => postings(a) - postings(b)),
    frequency,
    speakers,
    days,
  };
}
