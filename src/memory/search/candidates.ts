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
  /** How many passages on either side come along with each, by how it was found. */
  reach: { byWords: number; byMeaning: number };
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

/** The best `limit`. Among equals, the newer comes first. */
export function bestFirst<Each extends { passage: Indexed }>(
  all: Each[],
  scoreOf: (each: Each, at: number) => number,
  limit = all.length,
): Each[] {
  const scores = all.map(scoreOf);
  // Sorting bare numbers is much quicker, and leaves few to sort with their ties.
  const lowest = Float64Array.from(scores).sort().at(-limit) ?? Number.NEGATIVE_INFINITY;
  return all
    .map((each, at) => ({ each, score: scores[at] as number }))
    .filter(({ score }) => score >= lowest)
    .sort(
      (a, b) => b.score - a.score || b.each.passage.day - a.each.passage.day || b.each.passage.id - a.each.passage.id,
    )
    .slice(0, limit)
    .map(({ each }) => each);
}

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
  const { range } = plan;
  const likeness = meaning?.likeness;
  const nearest = likeness ? index.nearest(likeness.direction, range, plan.byMeaning) : [];
  const ids = new Set<number>();
  const inTurn = (list: number[], reach: number) => list.map((id, place) => ({ id, reach, turn: place / list.length }));
  const picked = [
    ...idsByWords(index, query, plan).flatMap((list) => inTurn(list, plan.reach.byWords)),
    ...inTurn(nearest, plan.reach.byMeaning),
  ];
  for (const { id, reach } of picked.sort((a, b) => a.turn - b.turn)) {
    for (let near = Math.max(range.from, id - reach); near <= Math.min(range.to, id + reach); near++) ids.add(near);
    if (ids.size >= plan.passages) break;
  }
  const passages = index.passages(ids);
  const byWords = wordScores(passages, query, index.totals(), EXCHANGE);
  return passages.map((passage, at) => {
    const { vector, kind, source, day } = passage;
    const cosine = vector && meaning ? along(meaning.vector, vector) : 0;
    return {
      passage,
      words: byWords[at] ?? 0,
      meaning: (vector && likeness?.of(vector, cosine)) ?? 0,
      cosine,
      isByNamed: kind === "user" && query.speakers.includes(source),
      when: query.days.get(day),
    };
  });
}
