// The second stage of a search: how well each candidate answers the query, by its words and by its meaning.
import { sum } from "../../../common/compute.js";
import type { Background } from "./background.js";
import type { Indexed, Totals } from "./index-file.js";
import { retirementOf } from "./notes-index.js";
import { ABOUT_ONESELF, ABOUT_TIME, ASKING_WHEN, ENDS_AS_QUESTION } from "./phrases.js";
import type { Query } from "./query.js";
import { along, meanOf, unit } from "./vectors.js";

/** How many passages on either side count as a passage's neighbours. */
export const REACH = 2;
export const BM25 = { saturation: 0.6, lengthBias: 0.4 };
/** What a word counts for in the passages around its own, by their distance. */
export const SHARES: [distance: number, share: number][] = [
  [-2, 0.25],
  [-1, 0.3],
  [0, 1],
  [1, 0.5],
  [2, 0.25],
];

/**
 * What each sign adds to the log-odds that a passage is wanted, for each character that it takes to show it. They were
 * fitted by logistic regression on some of the benchmark's chats, but for the last three.
 */
export const WEIGHT = {
  words: 5.2,
  wordsAgainstBest: 2,
  meaning: 0.47,
  meaningAround: 0.55,
  likeTheBest: 0.17,
  echo: -1.6,
  byNamed: 2.35,
  within: 4.9,
  after: 4.2,
  aboutOneself: 0.8,
  aboutTime: 0.35,
  answersWhen: 1.3,
  question: -0.6,
  length: -0.8,
  tool: -1,
  note: 2,
  retired: -1,
};
/** The distances at which passages say what the talk around one is about. */
const AROUND = [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5];
/** The best hits often have the words that the query lacks: "sports" finds "tennis", and that finds "football". */
const FEEDBACK_HITS = 5;
/** A passage is a hit at all if its words score this share of the best, or if its meaning is this near. */
export const FLOOR = { words: 0.1, cosine: 0.1 };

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

/** BM25 for conversations: an answer seldom repeats the words of its question, so neighbours share their words. */
export function wordScores(passages: Indexed[], { clauses, frequency }: Query, totals: Totals): Float32Array {
  const holders = new Map(clauses.flatMap(({ terms }) => terms.map(([term]): [string, number[]] => [term, []])));
  for (const [at, { terms }] of passages.entries()) for (const term of terms) holders.get(term)?.push(at);
  const averageLength = totals.words / totals.passages || 1;
  const scores = new Float32Array(passages.length);
  let ideal = 0;
  for (const { weight, terms } of clauses) {
    const counts = new Map<number, number>();
    for (const [term, share] of terms) {
      for (const at of holders.get(term) ?? []) {
        const count = share / (1 - BM25.lengthBias + (BM25.lengthBias * (passages[at]?.length ?? 0)) / averageLength);
        for (const [distance, part] of SHARES) {
          const near = neighbour(passages, at, distance);
          if (near !== undefined) counts.set(near, (counts.get(near) ?? 0) + count * part);
        }
      }
    }
    const holding = Math.min(
      totals.passages,
      Math.max(
        1,
        sum(terms, ([term, share]) => share * frequency(term)),
      ),
    );
    const worth = weight * Math.log((totals.passages + 1) / (holding + 0.5));
    ideal += worth;
    for (const [at, count] of counts) scores[at] = (scores[at] as number) + (worth * count) / (count + BM25.saturation);
  }
  return scores.map((score) => score / (ideal || 1));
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

/** The hits for a search that was asked for, best first. */
export function rankAsked(candidates: Candidate[], query: string, background: Background): Candidate[] {
  const passages = candidates.map(({ passage }) => passage);
  const bestWords = Math.max(Number.EPSILON, ...candidates.map(({ words }) => words));
  const time = WEIGHT.aboutTime + (ASKING_WHEN.test(query) ? WEIGHT.answersWhen : 0);

  const matches = candidates.map(
    ({ passage: { kind, text }, words, meaning, isByNamed, when }) =>
      (WEIGHT.words + WEIGHT.wordsAgainstBest / bestWords) * words +
      WEIGHT.meaning * meaning +
      (when ? WEIGHT[when] : 0) +
      (isByNamed ? WEIGHT.byNamed : 0) +
      (kind === "tool" || kind === "note" ? WEIGHT[kind] : 0) +
      (kind === "note" && retirementOf(text) ? WEIGHT.retired : 0),
  );
  const best = bestFirst(candidates, (_, at) => matches[at] ?? 0).slice(0, FEEDBACK_HITS);
  const vectors = best.flatMap(({ passage }) => (passage.vector ? [unit(passage.vector)] : []));
  const likeTheBest = vectors.length > 0 ? background.likenessTo(meanOf(vectors), "angle") : undefined;

  function score({ passage }: Candidate, at: number): number {
    const { kind, text, vector } = passage;
    const around = sum(AROUND, (distance) => candidates[neighbour(passages, at, distance) ?? -1]?.meaning ?? 0);
    // A message that only goes on with what was just said tells less than the one that brought it up.
    const direction = vector && unit(vector);
    const before = [-1, -2].flatMap((distance) => passages[neighbour(passages, at, distance) ?? -1]?.vector ?? []);
    const echo = direction ? Math.max(0, ...before.map((other) => along(direction, other))) : 0;
    return (
      (matches[at] ?? 0) +
      WEIGHT.echo * echo +
      (WEIGHT.meaningAround * around) / AROUND.length +
      WEIGHT.likeTheBest * ((vector && likeTheBest?.of(vector)) ?? 0) +
      WEIGHT.length * Math.log(charsToShow(passage)) +
      (kind === "user" && ABOUT_ONESELF.test(text) ? WEIGHT.aboutOneself : 0) +
      (kind === "user" && ABOUT_TIME.test(text) ? time : 0) +
      (ENDS_AS_QUESTION.test(text) ? WEIGHT.question : 0)
    );
  }
  return bestFirst(candidates, score).filter(
    ({ words, cosine, when }) => words / bestWords >= FLOOR.words || cosine >= FLOOR.cosine || when === "within",
  );
}
