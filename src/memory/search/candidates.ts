// The first stage of a search: an index names some hundred passages by words, days and meaning, to be ranked exactly.
import type { Likeness, Measure } from "./background.js";
import { dayTerm, type IdRange, type Indexed, type IndexFile } from "./index-file.js";
import type { Query } from "./query.js";
import { along } from "./vectors.js";
import { EXCHANGE, wordScores } from "./word-scores.js";

/** The numbers bound the work, whatever the size of the chat. */
export type Plan = {
  range: IdRange;
  byWords: number;
  byMeaning: number;
  /** How many matches of words BM25 may weigh. */
  postings: number;
  /** How many passages on either side come along with each. */
  reach: number;
  /** How many are read at most. The last of each list give way. */
  passages: number;
  measure: Measure;
};
export type Meaning = { vector: Float32Array; likeness: Likeness };

export type Candidate = {
  passage: Indexed;
  /** 1 if it is full of every word of the query. */
  words: number;
  /** In standard deviations above the background. 0 without a vector. */
  meaning: number;
  cosine: number;
  isByNamed: boolean;
  when: "within" | "after" | undefined;
};

/** The position of the passage that is `distance` from the one at `at` in its conversation, if it is in the list. */
export function neighbour(passages: Indexed[], at: number, distance: number): number | undefined {
  const [from, to] = [passages[at], passages[at + distance]];
  return from && to?.id === from.id + distance && to.thread === from.thread ? at + distance : undefined;
}

/** Among equals, the newer comes first. */
export const bestFirst = <Each extends { passage: Indexed }>(
  all: Each[],
  score: (each: Each, at: number) => number,
): Each[] =>
  all
    .map((each, at) => ({ each, score: score(each, at) }))
    .sort(
      (a, b) => b.score - a.score || b.each.passage.day - a.each.passage.day || b.each.passage.id - a.each.passage.id,
    )
    .map(({ each }) => each);

/** What it takes to show a passage beyond its text: its ref, its speaker or its date. */
const LINE_CHARS = 15;
export const charsToShow = ({ text }: Indexed): number => text.length + LINE_CHARS;

function idsByWords(index: IndexFile, { clauses, days, frequency }: Query, plan: Plan): number[][] {
  const { range } = plan;
  function best(terms: string[], ...also: string[][]): number[] {
    const held = [...new Set(terms)].filter(frequency);
    let left = plan.postings;
    // The rarest terms are the ones that decide.
    const affordable = held.filter((term) => {
      left -= frequency(term);
      return left >= 0;
    });
    if (affordable.length > 0) return index.matching([affordable, ...also], range, "best", plan.byWords);
    return index.matching([...held.slice(0, 2).map((term) => [term]), ...also], range, "newest", plan.byWords);
  }
  const terms = clauses.flatMap((clause) => clause.terms.map(([term]) => term));
  const dayTerms = (wanted: (when: string) => boolean): string[] =>
    [...days].flatMap(([day, when]) => (wanted(when) ? dayTerm(day) : [])).filter(frequency);
  const within = index.matching([dayTerms((when) => when === "within")], range, "newest", plan.byWords);
  return terms.some(frequency) ? [best(terms), best(terms, dayTerms(Boolean)), within] : [within];
}

/** In the order of their ids, with the passages around them. */
export function candidatesFor(index: IndexFile, query: Query, meaning: Meaning | undefined, plan: Plan): Candidate[] {
  const { range, reach } = plan;
  const likeness = meaning?.likeness;
  const nearest = likeness ? index.nearest(likeness.direction, range, plan.byMeaning) : [];
  const ids = new Set<number>();
  const lists = [...idsByWords(index, query, plan), nearest];
  const inTurns = lists.flatMap((list) => list.map((id, place) => ({ id, turn: place / list.length })));
  for (const { id } of inTurns.sort((a, b) => a.turn - b.turn)) {
    for (let near = Math.max(range.from, id - reach); near <= Math.min(range.to, id + reach); near++) ids.add(near);
    if (ids.size >= plan.passages) break;
  }
  const passages = index.passages(ids);
  const byWords = wordScores(passages, query, index.totals(), EXCHANGE);
  return passages.map((passage, at) => ({
    passage,
    words: byWords[at] ?? 0,
    meaning: (passage.vector && likeness?.of(passage.vector)) ?? 0,
    cosine: passage.vector && meaning ? along(meaning.vector, passage.vector) : 0,
    isByNamed: passage.kind === "user" && query.speakers.includes(passage.source),
    when: query.days.get(passage.day),
  }));
}
