// An entry that cannot be read from a damaged archive is replaced by a notice, so that the numbering stays intact.
import type { Entry } from "./entries.js";
import { enclose } from "./frames.js";

export const LOST_TEXT = "An entry is missing here: its archive file is damaged or gone.";
const NOTICE = enclose("notice", LOST_TEXT);

/** A placeholder that is never stored. `at` is the time of a neighbouring entry. */
export const lostEntry = (seq: number, at: number): Entry => ({ kind: "aside", topic: "lost", text: NOTICE, seq, at });

export const isLost = (entry: Entry | undefined): boolean => entry?.kind === "aside" && entry.topic === "lost";

/** The results that follow a place, up to the next message. */
function resultsAfter(entries: readonly Entry[], index: number): { callId: string; tool: string }[] {
  const later = entries.slice(index + 1);
  const end = later.findIndex(({ kind }) => kind === "user" || kind === "assistant");
  return (end < 0 ? later : later.slice(0, end)).filter((entry) => entry.kind === "result");
}

/**
 * Providers refuse a call without its result, and the reverse. So a lost entry is turned into whichever of the two is
 * missing. Of several other lost entries in a row, only the first is shown.
 */
export function withCallsPaired(entries: readonly Entry[]): readonly Entry[] {
  if (!entries.some(isLost)) return entries;
  const shown: Entry[] = [];
  let open: { id: string; name: string }[] = [];

  function standIn(lost: Entry, index: number): Entry | undefined {
    const { seq, at } = lost;
    const text = { type: "text", text: NOTICE } as const;
    if (open.length) {
      const results = resultsAfter(entries, index);
      const call = open.find(({ id }) => !results.some(({ callId }) => callId === id));
      return call && { kind: "result", callId: call.id, tool: call.name, parts: [text], isError: true, seq, at };
    }
    const results = isLost(entries[index + 1]) ? [] : resultsAfter(entries, index);
    const calls = results.map(({ callId: id, tool: name }) => ({ type: "call", id, name, input: {} }) as const);
    if (calls.length) return { kind: "assistant", content: [text, ...calls], seq, at };
    return isLost(shown.at(-1)) ? undefined : lost;
  }

  for (const [index, stored] of entries.entries()) {
    const entry = isLost(stored) ? standIn(stored, index) : stored;
    if (entry?.kind === "assistant") open = entry.content.filter((block) => block.type === "call");
    if (entry?.kind === "result") open = open.filter(({ id }) => id !== entry.callId);
    if (entry) shown.push(entry);
  }
  return shown;
}
