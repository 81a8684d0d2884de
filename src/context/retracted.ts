// Which entries `/undo` and `/retry` have taken back.

import type { Aside, Entry, Retraction, Stamped } from "./entries.js";

type Reason = Retraction["reason"];

/** A retraction in short: the first entry that it covers, and its own number. */
export type RetractedRange = [from: number, to: number, reason: Reason];

/** What decides whether an entry is taken back. A search's hit says as much. */
type Subject = Pick<Entry, "kind" | "seq"> & Partial<Pick<Aside, "topic" | "joined">>;

/** `/retry` takes back the answer, and `/undo` also what was asked. What happened beside the exchange stays. */
function isTakenBy(reason: Reason, { kind, topic, joined }: Subject): boolean {
  const isAnswer = kind === "assistant" || kind === "result" || topic === "stopped" || topic === "timing";
  const isAsked = kind === "user" || topic === "recall" || (topic === "job" && !joined);
  return isAnswer || (isAsked && reason === "undo");
}

/** The command that took the entry back, if any did. */
export const retractedBy = (ranges: readonly RetractedRange[] | undefined, entry: Subject): Reason | undefined =>
  ranges?.find(([from, to, reason]) => from <= entry.seq && entry.seq < to && isTakenBy(reason, entry))?.[2];

/** Ranges that the new one covers are left out, so repeating a command does not lengthen the list. */
export function withRetraction(
  ranges: readonly RetractedRange[] | undefined,
  { from, seq, reason }: Omit<Stamped<Retraction>, "kind" | "at">,
): RetractedRange[] {
  const isCovered = (range: RetractedRange): boolean => range[0] >= from && (reason === "undo" || range[2] === reason);
  return [...(ranges ?? []).filter((range) => !isCovered(range)), [from, seq, reason]];
}
