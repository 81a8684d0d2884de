// One line of the notes or of a start-up file, and the marks that besom puts at its end.
import { head, oneLine } from "../../../common/text.js";
import { STARTUP_FILES } from "../../workspace/paths.js";
import { fold, isChatter, tokens, words } from "../text/words.js";

/** Consolidation copies the notes that last into this file. */
export const PROFILE_FILE = "MEMORY.md";
export const PROMOTED_MARK = ` [in ${PROFILE_FILE}]`;
/** All marks are ASCII, so they can be changed in a file of any encoding. */
export const MARK = / \[(?:(replaced|retired|noted) (\d{4}-\d\d-\d\d)|in MEMORY\.md)\]$/;

export type Note = {
  /** Relative to the workspace. */
  file: string;
  /** As it stands in the file, and without its bullet and mark. */
  line: string;
  text: string;
  /** The same for two notes that differ only in case, spacing or a full stop. */
  key: string;
  /** When it was noted. Unset for a line whose file and mark give no date. */
  day: string | undefined;
  /** "promoted": its copy in the profile counts in its place. */
  status: "current" | "replaced" | "retired" | "promoted";
  /** A bullet that says all in its one line, as besom's do. Others are headings, prose, and wrapped or nested bullets. */
  standsAlone: boolean;
  /** The heading above it, which may say whom it is about. */
  heading: string;
};

export const withoutBullet = (line: string): string => oneLine(line.toWellFormed()).replace(/^[-*•](?: |$)/, "");

/** A new note that ends like a mark would be hidden or misdated, so those brackets become round ones. */
export const asPlainNote = (text: string): string => oneLine(text).replace(MARK, (mark) => ` (${mark.slice(2, -1)})`);

export const noteKey = (text: string): string =>
  withoutBullet(text)
    .normalize()
    .toLowerCase()
    .replace(/[.。]$/, "");

/** A line's mark, what that says, and the line without it. */
export function splitMark(line: string): { bare: string; mark: string; status: Note["status"]; markedDay?: string } {
  const [mark = "", word, markedDay] = MARK.exec(line) ?? [];
  const status = word === "replaced" || word === "retired" ? word : mark && !word ? "promoted" : "current";
  return { bare: line.slice(0, line.length - mark.length), mark, status, markedDay };
}

export function parseNote(file: string, line: string, heading = "", next = ""): Note {
  const { bare, status, markedDay } = splitMark(line);
  const text = withoutBullet(bare);
  const day = status === "current" && markedDay ? markedDay : /^memory\/(\d{4}-\d\d-\d\d)/.exec(file)?.[1];
  const standsAlone = /^ ?[-*•]\s/.test(line) && !/^(?: {2}|\t)\s*\S/.test(next);
  return { file, line, text, key: noteKey(text), day, status, standsAlone, heading };
}

/** Undefined for a line that is no heading. A date as a title says no more than the file's name. */
export const headingIn = (line: string): string | undefined =>
  /^#+\s+(?:\d{4}-\d\d-\d\d$)?(.*)/s.exec(line.trim().replace(MARK, ""))?.[1];

/** Every line that holds text. */
export function parseNotes(file: string, content: string): Note[] {
  const lines = content.split("\n").flatMap((line) => line.trimEnd() || []);
  let heading = "";
  return lines.map((line, at) => {
    heading = headingIn(line) ?? heading;
    return parseNote(file, line, heading, lines[at + 1]);
  });
}

export const isInProfile = ({ file }: Note): boolean => STARTUP_FILES.includes(file);

/** A crash between the copy and the mark leaves a promoted note unmarked. */
export const mayBeOriginal = (note: Note): boolean =>
  !isInProfile(note) && (note.status === "promoted" || note.status === "current");

/** The lines of the profile that besom put there, and that nobody has changed since. */
export function promotedCopies(notes: readonly Note[]): Note[] {
  const originals = new Set(notes.filter(mayBeOriginal).map(({ key }) => key));
  return notes.filter(({ file, key, day }) => file === PROFILE_FILE && day && originals.has(key));
}

export const stemsOf = (text: string): string[] => words(text).flatMap((word) => (isChatter(word) ? [] : [word.stem]));

/** The notes that `given` names: by their whole text, else by a phrase in them, else by all of its words. */
function notesNamed(notes: readonly Note[], given: string): Note[] {
  const bare = given
    .trim()
    .replace(/^["“'](.*)["”']$/s, "$1")
    .replace(MARK, "");
  const key = noteKey(bare);
  const phraseOf = (text: string) => ` ${tokens(text).join(" ")} `;
  const [phrase, stems] = [phraseOf(bare), stemsOf(bare)];
  // Splitting thousands of notes into words is slow, so one cheap test comes first.
  const starts = stems.map((stem) => head(stem, 2));
  const near = () => notes.filter(({ text }) => starts.some((start) => fold(text).includes(start)));
  const tests = [
    () => notes.filter((note) => note.key === key),
    () => near().filter(({ text }) => phraseOf(text).includes(phrase)),
    () => near().filter(({ text }) => stems.every((stem) => stemsOf(text).includes(stem))),
  ];
  for (const test of tests) {
    const found = test();
    if (found.length) return found;
  }
  return [];
}

export type Naming =
  | { kind: "none" }
  | { kind: "ambiguous"; notes: Note[] }
  /** `lines` has every line that holds the note. */
  | { kind: "one"; note: Note; lines: Note[] };

/** The current note that the words name. Lines that say the same count as one note. */
export function currentNoteNamed(notes: readonly Note[], words: string): Naming {
  const current = notes.filter(({ status }) => status === "current");
  const lines = notesNamed(current, words);
  const [note, ...others] = new Map(lines.map((line) => [line.key, line])).values();
  if (!note) return { kind: "none" };
  return others.length > 0 ? { kind: "ambiguous", notes: [note, ...others] } : { kind: "one", note, lines };
}
