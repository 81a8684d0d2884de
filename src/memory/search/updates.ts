// With an old statement comes what later changed it. Shown alone, last year's door code would be taken for today's.
import { memoized } from "../../../common/compute.js";
import { splitMark, stemsOf } from "../notes/note.js";
import type { Indexed } from "./index-file.js";
import { retirementOf } from "./notes-index.js";
import { ENDS_AS_QUESTION } from "./phrases.js";
import { along, unit } from "./vectors.js";

/** Two statements are about the same thing if either their words or their vectors are this alike, from 0 to 1. */
const SAME_SUBJECT = 0.65;
/** Less alike than this, a note is not taken for a replacement. The real one may have been forgotten or deleted. */
const MIN_KINSHIP = 0.25;
const MAX_REPLACEMENTS = 5;

export type Known = {
  /** The notes and messages that bear on the query. */
  candidates: Indexed[];
  notesOf(day: number): Indexed[];
};

const topicOf = memoized(({ text }: Indexed) => new Set(stemsOf(splitMark(text).bare)));
/** Numbers are what changes, so they say nothing about whether the subject is the same. */
const subjectOf = memoized((passage: Indexed) => new Set([...topicOf(passage)].filter((stem) => !/\d/.test(stem))));
const directionOf = memoized(unit);
const retirement = ({ kind, text }: Indexed) => (kind === "note" ? retirementOf(text) : undefined);

function likeness(statement: Indexed, other: Indexed): number {
  const [own, theirs] = [subjectOf(statement), subjectOf(other)];
  let shared = 0;
  for (const stem of own) if (theirs.has(stem)) shared++;
  const byWords = shared >= 2 ? (2 * shared) / (own.size + theirs.size) : 0;
  return Math.max(byWords, statement.vector && other.vector ? along(directionOf(statement.vector), other.vector) : 0);
}

/** The current note that took a replaced one's place: of those written on the day of the mark, the one most like it. */
export function successorOf(note: Indexed, known: Known, passed: Indexed[] = []): Indexed | undefined {
  const retired = retirement(note);
  if (!retired) return note;
  if (!retired.isReplaced || passed.length >= MAX_REPLACEMENTS) return undefined;
  const others = known.notesOf(retired.day).filter(({ id }) => ![note, ...passed].some((each) => each.id === id));
  const shared = (other: Indexed): number => [...topicOf(note)].filter((stem) => topicOf(other).has(stem)).length;
  const kinship = (other: Indexed): number => likeness(note, other) + shared(other) / (topicOf(note).size || 1);
  const [next] = others.filter((other) => kinship(other) >= MIN_KINSHIP).sort((a, b) => kinship(b) - kinship(a));
  return next && successorOf(next, known, [...passed, note]);
}

function isLater(other: Indexed, statement: Indexed): boolean {
  if (other.kind === "note") return statement.kind === "note" ? other.day > statement.day : other.day >= statement.day;
  if (other.kind !== "user" || ENDS_AS_QUESTION.test(other.text)) return false;
  if (statement.kind === "note") return statement.day > 0 && other.day > statement.day;
  if (statement.kind === "user" && other.source !== statement.source) return false;
  return other.at > statement.at || (other.at === statement.at && other.seq > statement.seq);
}

/** What must be shown for `statement` not to mislead. */
export function updatesOf(statement: Indexed, known: Known): Indexed[] {
  if (statement.kind === "tool") return [];
  if (retirement(statement)) return [successorOf(statement, known) ?? []].flat();
  const isAlike = (other: Indexed): boolean => likeness(statement, other) >= SAME_SUBJECT;
  const later = known.candidates.filter((other) => isLater(other, statement) && isAlike(other));
  // A note that was made of the statement, and then retired, says for certain that it has changed.
  const retired = later.find(retirement);
  if (retired) return [successorOf(retired, known) ?? retired];
  const saysMore = (other: Indexed): boolean => [...topicOf(other)].some((stem) => !topicOf(statement).has(stem));
  return later
    .filter(saysMore)
    .sort((a, b) => b.day - a.day || b.at - a.at || b.id - a.id)
    .slice(0, 1);
}
