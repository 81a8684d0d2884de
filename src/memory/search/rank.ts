// BM25 for conversations: an answer seldom repeats the words of its question, so neighbours share their words.
import { sum } from "../../../common/compute.js";
import type { Word } from "../text/words.js";
import type { TermIndex } from "./term-index.js";

const SATURATION = 0.6;
const LENGTH_BIAS = 0.4;
/** What a word counts for in the passages after and before its own, nearest first. */
const FORWARD = [0.5, 0.25];
const BACKWARD = [0.3, 0.25];
const ROOT_WEIGHT = 0.7;
const RELATED_WEIGHT = 0.25;

/** One thing to look for, under any of several terms. */
export type Clause = { weight: number; terms: [term: string, weight: number][] };
/** A passage that is full of every word of the query scores 1, before any boost. */
export type Hit = { id: number; score: number };

export function clausesOf(index: TermIndex<unknown>, { stem, roots, pieces }: Word, weight = 1): Clause[] {
  const terms: Clause["terms"] = [[stem, 1]];
  for (const root of roots) terms.push([root, ROOT_WEIGHT]);
  for (const other of index.related(stem)) if (!roots.includes(other)) terms.push([other, RELATED_WEIGHT]);
  if (pieces.length === 0) return [{ weight, terms }];
  const shared = pieces.map((piece): Clause => ({ weight: weight / Math.max(2, pieces.length), terms: [[piece, 1]] }));
  return [{ weight: weight / 2, terms }, ...shared];
}

/** The rarest clauses within so many postings: they are the ones that decide. */
export function affordable(index: TermIndex<unknown>, postings: number, clauses: Clause[]): Clause[] {
  const cost = (clause: Clause): number => sum(clause.terms, ([term]) => index.postings(term).length);
  let left = postings;
  return clauses
    .toSorted((a, b) => cost(a) - cost(b))
    .filter((clause) => {
      left -= cost(clause);
      return left >= 0;
    });
}

/** Sums by passage id. It is reused, so that a query costs by its matches and not by the size of the chat. */
class Tally {
  #sums = new Float32Array(0);
  #ids = new Int32Array(0);
  #count = 0;

  reserve(size: number): void {
    if (size > this.#sums.length) [this.#sums, this.#ids] = [new Float32Array(size * 2), new Int32Array(size * 2)];
  }

  add(id: number, amount: number): void {
    const sum = this.#sums[id] as number;
    if (sum === 0) this.#ids[this.#count++] = id;
    this.#sums[id] = sum + amount;
  }

  drain(visit: (id: number, sum: number) => void): void {
    while (this.#count > 0) {
      const id = this.#ids[--this.#count] as number;
      const sum = this.#sums[id] as number;
      this.#sums[id] = 0;
      visit(id, sum);
    }
  }
}

const counts = new Tally();
const scores = new Tally();

function spread(from: number, count: number, links: number[], shares: number[]): void {
  let id = from;
  for (const share of shares) {
    id = links[id] as number;
    if (id < 0) return;
    counts.add(id, count * share);
  }
}

/** Among equals, the newer comes first. */
const byScore = (a: Hit, b: Hit): number => b.score - a.score || b.id - a.id;

export type Ranking<Passage> = {
  limit: number;
  /** Multiplies a passage's score. 0 leaves it out. */
  boost?: (passage: Passage) => number;
  /** Passages that match even without any of the words. */
  also?: number[];
};

export function rank<Passage>(index: TermIndex<Passage>, clauses: Clause[], ranking: Ranking<Passage>): Hit[] {
  const { size, averageLength, lengths, passages } = index;
  counts.reserve(size);
  scores.reserve(size);
  let ideal = 0;
  for (const { weight, terms } of clauses) {
    let frequency = 0;
    for (const [term, share] of terms) {
      frequency += share * index.frequency(term);
      for (const id of index.postings(term)) {
        const count = share / (1 - LENGTH_BIAS + (LENGTH_BIAS * (lengths[id] as number)) / averageLength);
        counts.add(id, count);
        spread(id, count, index.next, FORWARD);
        spread(id, count, index.previous, BACKWARD);
      }
    }
    const worth = weight * Math.log((size + 1) / (Math.min(size, Math.max(1, frequency)) + 0.5));
    ideal += worth;
    counts.drain((id, count) => scores.add(id, (worth * count) / (count + SATURATION)));
  }
  ideal ||= 1;
  for (const id of ranking.also ?? []) scores.add(id, ideal / 20);

  const { limit, boost } = ranking;
  let hits: Hit[] = [];
  let floor = Number.MIN_VALUE;
  scores.drain((id, sum) => {
    const score = (sum / ideal) * (boost?.(passages[id] as Passage) ?? 1);
    if (score < floor || hits.push({ id, score }) < limit * 4) return;
    hits = hits.sort(byScore).slice(0, limit);
    floor = hits.at(-1)?.score ?? floor;
  });
  return hits.sort(byScore).slice(0, limit);
}
