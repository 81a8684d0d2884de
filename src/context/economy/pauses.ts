// A histogram of a chat's pauses between turns, in which older pauses count for less.
import { HOUR_MS } from "../../../common/dates.js";

/** The buckets' upper ends. One more bucket holds every longer pause. */
const EDGES_MS = [1 / 12, 1, 2, 4, 8, 12, 16, 20, 28, 40].map((hours) => hours * HOUR_MS);

const SHORTEST_PAUSE_MS = 1000;
export const LONGEST_KNOWN_PAUSE_MS = Math.max(...EDGES_MS);

export type Pauses = readonly number[];

/** The prior for a new chat. It weighs as much as three pauses, so a few real ones outweigh it. */
export const USUAL_PAUSES: Pauses = [1.7, 0.6, 0.15, 0.1, 0.08, 0.05, 0.05, 0.05, 0.08, 0.02, 0.12];

/** What is left of a count after one more turn. About the last 50 turns matter. */
const DECAY = 0.98;

/** Decays a count and adds to it. Four decimals keep the stored state short. */
export const decayed = (count: number, added: number): number => Math.round((count * DECAY + added) * 1e4) / 1e4;

export function withPause(pauses: Pauses, ms: number): Pauses {
  const bucket = EDGES_MS.filter((edge) => ms >= edge).length;
  return pauses.map((count, index) => decayed(count, index === bucket ? 1 : 0));
}

/** The chance that a pause lasts longer than `ms`. Within a bucket, pauses are spread evenly on a logarithmic scale. */
export function outlasts(pauses: Pauses, ms: number): number {
  let longer = 0;
  let all = 0;
  for (const [index, count] of pauses.entries()) {
    const from = EDGES_MS[index - 1] ?? SHORTEST_PAUSE_MS;
    const to = EDGES_MS[index];
    if (to === undefined || ms <= from) longer += count;
    else if (ms < to) longer += (count * Math.log(to / ms)) / Math.log(to / from);
    all += count;
  }
  return longer / all;
}
