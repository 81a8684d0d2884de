// Which passages of a chat answer a query.
import { head, tail } from "../../../common/text.js";
import { distinct, isChatter, type Word, words } from "../text/words.js";
import type { ChatIndex, Passage, Speaker } from "./chat-index.js";
import { daysOf, periodIn } from "./period.js";
import { affordable, type Clause, clausesOf, rank } from "./rank.js";
import type { TermIndex } from "./term-index.js";

const MAX_QUERY_CHARS = 600;
const MAX_QUERY_WORDS = 32;
const MAX_POSTINGS = 300_000;
const WEIGHT = { name: 0.4, chatter: 0.6 };
const BOOST = { speaker: 1.8, within: 2.5, after: 1.7, tool: 0.7 };
/** A hit that scores less than the `floor` share of the best is noise. */
const ASKED = { limit: 120, floor: 0.1 };

export type Match = { id: number; passage: Passage; score: number };

/** A long message says what it wants at its start or at its end. */
export function queryWords(text: string): Word[] {
  const half = MAX_QUERY_CHARS / 2;
  return distinct(words(text.length > MAX_QUERY_CHARS ? `${head(text, half)} ${tail(text, half)}` : text));
}

/** People are spoken of by name, but seldom say their own: a name picks the speaker more than the words. */
export function namedIn(index: ChatIndex, query: Word[]): { speakers: Set<Speaker>; isName: (word: Word) => boolean } {
  const stems = new Set(query.map(({ stem }) => stem));
  const speakers = [...index.speakers.values()].filter(({ stems: [first] }) => first && stems.has(first));
  const names = new Set(speakers.flatMap((speaker) => speaker.stems));
  return { speakers: new Set(speakers), isName: ({ stem }) => names.has(stem) };
}

export type Allows = (passage: Passage) => boolean;
type Search = { limit: number; floor: number; allows: Allows; byDateAlone?: boolean };

export function best(
  index: ChatIndex,
  text: string,
  clauses: Clause[],
  speakers: Set<Speaker>,
  search: Search,
): Match[] {
  const period = periodIn(head(text, MAX_QUERY_CHARS));
  const days = period && daysOf(period, index.lastDay);
  const also: number[] = [];
  if (days && search.byDateAlone) {
    index.terms.passages.forEach(({ day }, id) => {
      if (days.get(day) === "within") also.push(id);
    });
  }
  const boost = (passage: Passage): number => {
    if (!search.allows(passage)) return 0;
    const when = days?.get(passage.day);
    const who = speakers.has(passage.speaker) ? BOOST.speaker : passage.speaker.by === "tool" ? BOOST.tool : 1;
    return who * (when ? BOOST[when] : 1);
  };
  const hits = rank(index.terms, clauses, { limit: search.limit, boost, also });
  return hits
    .filter(({ score }) => score >= (hits[0]?.score ?? 0) * search.floor)
    .map(({ id, score }) => ({ id, score, passage: index.terms.passages[id] as Passage }));
}

export const occurrences = (terms: TermIndex<unknown>, { stem }: Word): number => terms.postings(stem).length;
export const rarestFirst = (terms: TermIndex<unknown>, query: Word[]): Word[] =>
  query.toSorted((a, b) => occurrences(terms, a) - occurrences(terms, b)).slice(0, MAX_QUERY_WORDS);

export function matches(index: ChatIndex, text: string, allows: Allows): Match[] {
  const query = rarestFirst(index.terms, queryWords(text));
  const { speakers, isName } = namedIn(index, query);
  const weight = (word: Word): number => (isName(word) ? WEIGHT.name : isChatter(word) ? WEIGHT.chatter : 1);
  const clauses = query.flatMap((word) => clausesOf(index.terms, word, weight(word)));
  return best(index, text, affordable(index.terms, MAX_POSTINGS, clauses), speakers, {
    ...ASKED,
    allows,
    byDateAlone: true,
  });
}
