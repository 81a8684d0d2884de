// Retires, replaces and consolidates a workspace's notes, one writer at a time.

import type { History } from "../../workspace/history.js";
import { NOTES_FOLDER } from "../../workspace/paths.js";
import { appendToDay, NoteChanges } from "./changes.js";
import type { Naming, Note } from "./note.js";
import { asPlainNote, currentNoteNamed, isInProfile, noteKey, parseNote, promotedCopies, stemsOf } from "./note.js";
import { readNotes } from "./note-files.js";
import type { Operations } from "./operations.js";

export type Retirement = {
  workspace: string;
  /** The old note's text, or enough of it. */
  words: string;
  at: number;
  /** The chat in whose time zone the mark is dated. */
  chatId?: string;
  /** The text of the note that takes its place, which has been saved already. */
  successor?: string;
  /** Given when a person asks: the files in which a line that a person wrote may go too. */
  editable?: readonly string[];
  /** Untrusted text is in view, and might name a note that has nothing to do with its successor. */
  mustBeRelated?: boolean;
};

export type RetirementOutcome =
  { kind: "retired" | "handwritten" | "unrelated" | "saysMore"; note: Note } | Exclude<Naming, { kind: "one" }>;

/** A note that is this much longer than the words that name it probably holds other facts too. */
const UNQUOTED_CHARS = 160;

type Locker = <Result>(workspace: string, work: () => Promise<Result>) => Promise<Result>;

export class Notebook {
  constructor(
    private readonly withLock: Locker,
    private readonly history: History,
    private readonly dayOf: (at: number, chatId: string | undefined) => Promise<string>,
  ) {}

  /** Retires the one current note that the words name, in every file that holds it. */
  retire({
    workspace,
    words,
    at,
    chatId,
    successor: text,
    editable,
    mustBeRelated,
  }: Retirement): Promise<RetirementOutcome> {
    return this.withLock(workspace, async () => {
      const all = await readNotes(workspace);
      const current = all.filter(({ status }) => status === "current");
      const successor = text === undefined ? undefined : current.find(({ key }) => key === noteKey(asPlainNote(text)));
      if (text !== undefined && !successor) return { kind: "none" };
      const named = currentNoteNamed(
        current.filter(({ key }) => key !== successor?.key),
        words,
      );
      // After a crash the same call comes again, and finds its work done.
      const done = all.find(({ status, key }) => status === "replaced" && key === noteKey(words));
      if (successor && done && !(named.kind === "one" && named.note.key === done.key))
        return { kind: "retired", note: done };
      if (named.kind !== "one") return named;
      const { note, lines: found } = named;
      // The same words under two headings of one file may be about two people, which a model must sort out by hand.
      const isOfSeveral =
        !editable && found.some(({ file, heading }) => file === note.file && heading !== note.heading);
      if (isOfSeveral || note.text.length > words.length + UNQUOTED_CHARS) return { kind: "saysMore", note };
      if (mustBeRelated && !isRelated(note, successor, current)) return { kind: "unrelated", note };

      const copies = promotedCopies(all);
      const kept = found.find((each) => isInProfile(each) && !copies.includes(each) && !editable?.includes(each.file));
      const going = found.filter(
        (each) => !isInProfile(each) || copies.includes(each) || editable?.includes(each.file),
      );
      await new NoteChanges(workspace, this.history, all).retire(going, await this.dayOf(at, chatId), successor);
      return kept ? { kind: "handwritten", note: kept } : { kind: "retired", note };
    });
  }

  /** An operation on a note that has changed since the model saw it is left out. */
  apply(workspace: string, { promote, demote, retire, merge }: Operations): Promise<void> {
    return this.withLock(workspace, async () => {
      const all = await readNotes(workspace);
      const placeOf = ({ file, heading, line }: Note): string => [file, heading, line].join("\n");
      const places = new Set(all.map(placeOf));
      const stands = (note: Note): boolean => places.has(placeOf(note));
      const changes = new NoteChanges(workspace, this.history, all);
      /** A fact may have been noted on several days, and the model was shown only the newest. */
      const withRepeats = (note: Note): Note[] =>
        isInProfile(note)
          ? [note]
          : all.filter(
              (each) =>
                each.key === note.key &&
                each.heading === note.heading &&
                each.standsAlone &&
                each.status === "current" &&
                !isInProfile(each),
            );

      for (const { notes, text, isPromoted } of merge.filter(({ notes }) => notes.every(stands))) {
        const day =
          notes
            .map((note) => note.day ?? "")
            .sort()
            .at(-1) ?? "";
        const merged = parseNote(`${NOTES_FOLDER}/${day}.md`, `- ${text}`);
        await appendToDay(workspace, day, [text]);
        await changes.retire(notes.filter(({ key }) => key !== merged.key).flatMap(withRepeats), day, merged);
        if (isPromoted) await changes.promote([merged]);
      }
      for (const by of new Set(retire.map((each) => each.by).filter(stands))) {
        const old = retire.flatMap((each) => (each.by === by && stands(each.note) ? withRepeats(each.note) : []));
        await changes.retire(old, by.day ?? "", by);
      }
      await changes.demote(demote.filter(stands));
      await changes.promote(promote.filter(stands));
    });
  }
}

/** Whether the two share a word that most other notes lack, as "user" is not. */
function isRelated(note: Note, successor: Note | undefined, all: readonly Note[]): boolean {
  const others = all
    .filter(({ key }) => key !== note.key && key !== successor?.key)
    .slice(0, 50)
    .map(({ text }) => stemsOf(text));
  const isCommon = (stem: string) =>
    stem === "user" || others.filter((stems) => stems.includes(stem)).length > Math.max(2, others.length / 3);
  return stemsOf(note.text).some((stem) => stemsOf(successor?.text ?? "").includes(stem) && !isCommon(stem));
}
