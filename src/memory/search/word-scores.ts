// BM25 for conversations: an answer seldom repeats the words of its question, so neighbours share their words.
import { sum } from "../../../common/compute.js";
import type { Indexed, Totals } from "./index-file.js";
import type { Query } from "./query.js";

const LENGTH_BIAS = 0.4;

/** `shares` is what a word counts for in the passages from `reach` before its own to `reach` after it. */
export type Spread = { reach: number; shares: number[]; saturation: number };
/** A passage, and what it answers or is answered by. */
export const EXCHANGE: Spread = { reach: 2, shares: [0.25, 0.3, 1, 0.5, 0.25], saturation: 0.6 };
/** The talk around a passage, over which a query's words may be scattered. */
export const TOPIC: Spread = { reach: 6, shares: Array(13).fill(1), saturation: 1 };

/** 1 for a passage that is full of every word. The passages are in the order of their ids. */
export function wordScores(passages: Indexed[], query: Query, totals: Totals, spread: Spread): Float32Array {
  const { clauses, frequency } = query;
  const { reach, shares, saturation } = spread;
  const holders = new Map(clauses.flatMap(({ terms }) => terms.map(([term]): [string, number[]] => [term, []])));
  for (const [at, { terms }] of passages.entries()) for (const term of terms) holders.get(term)?.push(at);
  const averageLength = totals.words / totals.passages || 1;
  const scores = new Float32Array(passages.length);
  let ideal = 0;
  for (const { weight, terms } of clauses) {
    const counts = new Map<number, number>();
    for (const [term, share] of terms) {
      for (const at of holders.get(term) ?? []) {
        const { id, thread, length } = passages[at] as Indexed;
        const count = share / (1 - LENGTH_BIAS + (LENGTH_BIAS * length) / averageLength);
        for (let near = Math.max(0, at - reach); near <= at + reach; near++) {
          const other = passages[near];
          if (other?.thread !== thread || Math.abs(other.id - id) > reach) continue;
          counts.set(near, (counts.get(near) ?? 0) + count * (shares[other.id - id + reach] as number));
        }
      }
    }
    const matches = sum(terms, ([term, share]) => share * frequency(term));
    const holding = Math.min(totals.passages, Math.max(1, matches));
    const worth = weight * Math.log((totals.passages + 1) / (holding + 0.5));
    ideal += worth;
    for (const [at, count] of counts) scores[at] = (scores[at] as number) + (worth * count) / (count + saturation);
  }
  return scores.map((score) => score / (ideal || 1));
}
