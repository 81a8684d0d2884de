// The second stage of a search that was asked for: how well each candidate answers the query.
import { sum } from "../../../common/compute.js";
import type { Background } from "./background.js";
import { bestFirst, type Candidate, charsToShow, neighbour } from "./candidates.js";
import type { Indexed, Totals } from "./index-file.js";
import { retirementOf } from "./notes-index.js";
import {
  ABOUT_ONESELF,
  ABOUT_TIME,
  ASKING_FOR_A_NAME,
  ASKING_WHEN,
  ENDS_AS_QUESTION,
  HOLDS_A_QUESTION,
  TELLS_OF_A_DEED,
} from "./phrases.js";
import type { Query } from "./query.js";
import { along, meanOf, unit } from "./vectors.js";
import { TOPIC, wordScores } from "./word-scores.js";

/**
 * What each signal adds to the log-odds that a passage is wanted, for each character that it takes to show it. They were
 * fitted by logistic regression on some of the benchmarks' chats, but for the last three.
 */
const WEIGHT = {
  words: 4.15,
  wordsAgainstBest: 1.15,
  wordsAround: 1.1,
  meaning: 0.45,
  meaningAround: 0.3,
  meaningOfQuestion: 0.22,
  likeTheBest: 0.17,
  echo: -1.35,
  newWords: 0.25,
  byNamed: 1.9,
  byFirstNamed: 0.5,
  within: 3.65,
  after: 2.65,
  aboutOneself: 0.4,
  deed: 0.4,
  number: 0.55,
  answersWhen: 1.35,
  answersName: 1.4,
  question: -0.45,
  length: -0.9,
  tool: -1,
  note: 2,
  retired: -1,
};
type Signal = keyof typeof WEIGHT;
/** Those that pick the best few hits, from which `likeTheBest` is then measured. */
const DIRECT = [
  "words",
  "wordsAgainstBest",
  "meaning",
  "byNamed",
  "within",
  "after",
  "tool",
  "note",
  "retired",
] as const;
/** The distances at which passages say what the talk around one is about. */
const AROUND = [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5];
/** The best hits often have the words that the query lacks: "sports" finds "tennis", and that finds "football". */
const FEEDBACK_HITS = 5;
/** A passage is a hit at all if its words score this share of the best, or if its meaning is this near. */
const FLOOR = { words: 0.1, cosine: 0.1 };
const CAPITALIZED = /(?<=[\p{Ll},] "?)\p{Lu}\p{L}+/gu;

type Asked = { text: string; query: Query; totals: Totals; background: Background };
type Signals = Record<Signal, number>;

const weighed = (signals: Signals, names: readonly Signal[]): number =>
  sum(names, (name) => WEIGHT[name] * signals[name]);

const bestWordsOf = (candidates: Candidate[]): number =>
  Math.max(Number.EPSILON, ...candidates.map(({ words }) => words));

/** For each passage, how many terms it is the first to use that later ones use too. */
function introducedTerms(passages: Indexed[]): Int32Array {
  const counts = new Int32Array(passages.length);
  const firstUses = new Map<string, number>();
  const COUNTED = -1;
  for (const [at, { terms }] of passages.entries()) {
    for (const term of terms) {
      const first = firstUses.get(term);
      if (first === at || first === COUNTED) continue;
      firstUses.set(term, first === undefined ? at : COUNTED);
      if (first !== undefined) counts[first] = (counts[first] as number) + 1;
    }
  }
  return counts;
}

/** A message that only goes on with what was just said tells less than the one that brought it up. */
function echoOf({ vector }: Indexed, before: (Indexed | undefined)[]): number {
  const direction = vector && unit(vector);
  return Math.max(0, ...before.map((other) => (direction && other?.vector ? along(direction, other.vector) : 0)));
}

function signalsOf(candidates: Candidate[], { text: asked, query, totals, background }: Asked): Signals[] {
  const passages = candidates.map(({ passage }) => passage);
  const wordsAround = wordScores(passages, query, totals, TOPIC);
  const bestWords = bestWordsOf(candidates);
  const bestAround = Math.max(Number.EPSILON, ...wordsAround);
  const introduced = introducedTerms(passages);
  const [asksWhen, asksForName] = [ASKING_WHEN.test(asked), ASKING_FOR_A_NAME.test(asked)];
  const speakers = [...new Set(passages.flatMap(({ kind, source }) => (kind === "user" ? source.toLowerCase() : [])))];
  // To address someone, even by a short form of their name, names nothing.
  const holdsName = (text: string): boolean =>
    text.match(CAPITALIZED)?.some((name) => !speakers.some((each) => each.startsWith(name.toLowerCase()))) ?? false;

  const all = candidates.map(({ passage, words, meaning, isByNamed, when }, at): Signals => {
    const { kind, source, text } = passage;
    const beside = (distance: number) => candidates[neighbour(passages, at, distance) ?? -1];
    const [previous, isUsers] = [beside(-1), kind === "user"];
    return {
      words,
      wordsAgainstBest: (words / bestWords) ** 2,
      wordsAround: (wordsAround[at] as number) / bestAround,
      meaning,
      meaningAround: sum(AROUND, (distance) => beside(distance)?.meaning ?? 0) / AROUND.length,
      // An answer such as "Lisbon, last May" means little without its question.
      meaningOfQuestion: previous && HOLDS_A_QUESTION.test(previous.passage.text) ? previous.meaning : 0,
      likeTheBest: 0,
      echo: echoOf(passage, [previous?.passage, beside(-2)?.passage]),
      newWords: isUsers ? Math.log1p(introduced[at] as number) : 0,
      byNamed: Number(isByNamed),
      // "What did Ana tell Ben?" asks what Ana said.
      byFirstNamed: Number(isByNamed && query.speakers.length > 1 && source === query.speakers[0]),
      within: Number(when === "within"),
      after: Number(when === "after"),
      aboutOneself: Number(isUsers && ABOUT_ONESELF.test(text)),
      deed: Number(isUsers && TELLS_OF_A_DEED.test(text)),
      number: Number(kind !== "tool" && /\d/.test(text)),
      answersWhen: Number(asksWhen && isUsers && ABOUT_TIME.test(text)),
      // "Which cities?" shares no word with "I was in Chicago".
      answersName: Number(asksForName && kind !== "tool" && holdsName(text)),
      question: Number(ENDS_AS_QUESTION.test(text)),
      length: Math.log(charsToShow(passage)),
      tool: Number(kind === "tool"),
      note: Number(kind === "note"),
      retired: Number(kind === "note" && retirementOf(text) !== undefined),
    };
  });

  const best = bestFirst(candidates, (_, at) => weighed(all[at] as Signals, DIRECT), FEEDBACK_HITS);
  const vectors = best.flatMap(({ passage }) => (passage.vector ? [unit(passage.vector)] : []));
  const likeness = vectors.length > 0 ? background.likenessTo(meanOf(vectors), "angle") : undefined;
  for (const [at, { vector }] of passages.entries())
    if (vector && likeness) (all[at] as Signals).likeTheBest = likeness.of(vector);
  return all;
}

/** The hits, best first. */
export function rankAsked(candidates: Candidate[], asked: Asked): Candidate[] {
  const signals = signalsOf(candidates, asked);
  const bestWords = bestWordsOf(candidates);
  const names = Object.keys(WEIGHT) as Signal[];
  const hits = candidates.flatMap((candidate, at) => {
    const { words, cosine, when } = candidate;
    const isHit = words / bestWords >= FLOOR.words || cosine >= FLOOR.cosine || when === "within";
    return isHit ? { ...candidate, score: weighed(signals[at] as Signals, names) } : [];
  });
  return bestFirst(hits, ({ score }) => score);
}
