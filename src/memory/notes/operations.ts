// Reads the operations that a model proposes for the notes, and keeps those that lose and invent nothing.

import { addressesIn } from "../../../common/addresses.js";
import { sum } from "../../../common/compute.js";
import { withoutSilence } from "../../context/silence.js";
import { textTokens } from "../../context/tokens.js";
import type { Note } from "./note.js";
import { isInProfile, MARK, stemsOf } from "./note.js";
import { claimOf } from "./overlap.js";
import { noteTokens } from "./startup.js";

export type Operations = {
  promote: Note[];
  demote: Note[];
  retire: { note: Note; by: Note }[];
  merge: { notes: Note[]; text: string; isPromoted?: boolean }[];
};

const OPERATION =
  /^[-*•\s`]*(?:\d+[.)][*\s`]+)?(PROMOTE|DEMOTE|RETIRE|MERGE)\b[*:#\s]*(\d(?:[\d\s,#&+*]|and\b)*)(?:BY[#\s]+(\d+)|:\s*(.+?)`*$)?/i;
/** Words that a merge could drop or add unnoticed, and so say the opposite. */
const NEGATION =
  /n['’]t\b|\b(?:not?|never|cannot|without|nicht|kein\w*|nie|pas|jamais|não|nunca|tidak|bukan)\b|(?:^|\s)(?:не|нет|안|못)\s|않|없|ない|ません|[不没沒]/i;
/** Of each note that is merged, the new text must keep this share of the words. */
const KEPT_WORDS = 0.6;
/** This share of the new text's words must come from those notes. */
const SOURCED_WORDS = 0.75;

const shareIn = (some: string[], all: string[]): number =>
  some.filter((word) => all.includes(word)).length / (some.length || 1);

/** Numbers, names and addresses, which a merge may neither drop nor add. */
function exactParts(text: string): string[] {
  const names = claimOf(text).words.flatMap(({ kind, forms }) => (kind === "name" ? forms : []));
  return [...(text.match(/\d+/g) ?? []), ...names, ...addressesIn(text).flat()];
}

function isFaithful(text: string, notes: Note[]): boolean {
  const sources = notes.map((note) => note.text).join("\n");
  const holdsAll = (parts: string[], other: string) =>
    parts.every((part) => exactParts(other).includes(part) || stemsOf(other).includes(part));
  return (
    text.length < sources.length &&
    !MARK.test(text) &&
    NEGATION.test(text) === NEGATION.test(sources) &&
    holdsAll(exactParts(text), sources) &&
    holdsAll(exactParts(sources), text) &&
    shareIn(stemsOf(text), stemsOf(sources)) >= SOURCED_WORDS &&
    notes.every((note) => shareIn(stemsOf(note.text), stemsOf(text)) >= KEPT_WORDS)
  );
}

/**
 * `listed` is what the model was shown, numbered from 1, and `room` the tokens that the profile may still take.
 * Undefined for an answer that is of no use.
 */
export function readOperations(answer: string, listed: readonly Note[], room: number): Operations | undefined {
  const operations: Operations = { promote: [], demote: [], retire: [], merge: [] };
  const proposed = answer.split("\n").flatMap((line) => {
    const [, verb = "", numbers = "", by, text = ""] = OPERATION.exec(line.trimEnd()) ?? [];
    const notes = [...new Set(numbers.match(/\d+/g)?.map((number) => listed[Number(number) - 1]))];
    const isKnown = notes.every((note) => note !== undefined);
    return verb && isKnown ? [{ verb: verb.toUpperCase(), notes, by: listed[Number(by) - 1], text }] : [];
  });
  if (!proposed.length) return withoutSilence(answer.trim()) || !answer.trim() ? undefined : operations;

  // Each note gets one operation, and what takes another's place must itself stay.
  const gone = new Set<Note>();
  const successors = new Set<Note>();
  const mayGo = (note: Note) => !gone.has(note) && !successors.has(note);
  for (const { verb, notes, by, text } of proposed) {
    if (verb === "RETIRE" && by && !gone.has(by)) {
      for (const note of notes.filter((each) => each !== by && mayGo(each) && String(each.day) <= String(by.day))) {
        operations.retire.push({ note, by });
        gone.add(note);
        successors.add(by);
      }
    } else if (
      verb === "MERGE" &&
      notes.length > 1 &&
      notes.every((note) => mayGo(note) && !isInProfile(note)) &&
      isFaithful(text, notes)
    ) {
      operations.merge.push({ notes, text });
      for (const note of notes) gone.add(note);
    }
  }
  if (operations.retire.length > Math.max(3, listed.length / 2)) return undefined;

  const named = (wanted: string) => [...new Set(proposed.flatMap(({ verb, notes }) => (verb === wanted ? notes : [])))];
  operations.demote = named("DEMOTE").filter((note) => isInProfile(note) && mayGo(note));
  // The successor of a line in the profile is promoted by its retirement.
  const moved = new Set(operations.retire.flatMap(({ note, by }) => (isInProfile(note) ? [by] : [])));
  let left = room + sum(operations.demote, noteTokens);
  for (const note of named("PROMOTE")) {
    // The merged note has no number, so the model promotes it by one of its sources.
    const merge = operations.merge.find(({ notes }) => notes.includes(note));
    const tokens = (merge ? textTokens(`- ${merge.text}`) : noteTokens(note)) + textTokens(` [noted ${note.day}]`);
    const isSettled = merge ? merge.isPromoted : isInProfile(note) || gone.has(note) || moved.has(note);
    if (isSettled || tokens > left) continue;
    if (merge) merge.isPromoted = true;
    else operations.promote.push(note);
    left -= tokens;
  }
  return operations;
}
