// A chat may hold far more pruned text than its view. That text is kept out of memory, and read again where it is needed.

import type { Entry, Projection, Stamped } from "./entries.js";
import { jsonBytes } from "./size.js";

export const isPrune = (entry: Entry): entry is Stamped<Projection> =>
  entry.kind === "projection" && entry.reason === "prune";

export const hasOmittedText = (entry: Entry): boolean => entry.kind === "result" && entry.omitted !== undefined;

/** The same view, without the text of pruned results, and without the trims that a later prune has replaced. */
export function omitPruned(entries: readonly Entry[]): readonly Entry[] {
  if (!entries.some(isPrune)) return entries;
  const pruned = new Set<number>();
  function shorten(entry: Entry): Entry {
    if (isPrune(entry)) {
      const replacements = entry.replacements.filter(({ seq }) => !pruned.has(seq));
      for (const { seq } of replacements) pruned.add(seq);
      return replacements.length < entry.replacements.length ? { ...entry, replacements } : entry;
    }
    if (entry.kind !== "result" || entry.omitted || !pruned.has(entry.seq)) return entry;
    const parts = entry.parts.filter(({ type }) => type !== "text");
    // Not a spread, so that these entries share a hidden class.
    return Object.assign({}, entry, { parts, omitted: { storedBytes: jsonBytes(entry.parts) } });
  }
  return entries.toReversed().map(shorten).reverse();
}
