// Finds the newer notes that may have overtaken older ones, so that a model can judge them side by side.

import { memoized } from "../../../common/compute.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { Note } from "./note.js";
import { stemsOf } from "./note.js";

/** A word that more notes hold says little about their subject. */
const MAX_HOLDERS = 30;
const MATCHES_FOR_EACH = 2;

const subjectOf = memoized(({ text }: Note): string[] =>
  [...new Set(stemsOf(text))].filter((stem) => !/^\d/.test(stem)),
);

/** Those of `all` outside `batch` that share rare words with a note in it and are no older. The closest come first. */
export async function newerRelated(batch: readonly Note[], all: readonly Note[]): Promise<Note[]> {
  const yieldIfDue = yieldPeriodically();
  const holders = new Map<string, Note[]>();
  for (const note of all) {
    for (const stem of subjectOf(note)) {
      const known = holders.get(stem) ?? [];
      known.push(note);
      holders.set(stem, known);
    }
    await yieldIfDue();
  }
  const inBatch = new Set(batch);
  const closestFirst = (scores: [Note, number][]) => scores.sort((a, b) => b[1] - a[1]);
  const matches = batch.flatMap((note) => {
    const scores = new Map<Note, number>();
    for (const others of subjectOf(note).map((stem) => holders.get(stem) ?? []))
      for (const other of others.length > MAX_HOLDERS ? [] : others)
        if (!inBatch.has(other) && String(other.day) >= String(note.day))
          scores.set(other, (scores.get(other) ?? 0) + 1 / others.length);
    return closestFirst([...scores]).slice(0, MATCHES_FOR_EACH);
  });
  return [...new Set(closestFirst(matches).map(([note]) => note))];
}
