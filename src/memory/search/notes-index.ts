// Keeps a workspace's index of notes in step with their files.

import { sum } from "../../../common/compute.js";
import { DAY_MS } from "../../../common/dates.js";
import { ifMissing } from "../../../common/files.js";
import { oneLine } from "../../../common/text.js";
import { isInProfile, parseNotes, splitMark } from "../notes/note.js";
import { type NoteFile, noteFiles, readNoteFile, versionOfAll } from "../notes/note-files.js";
import { isUnverified, unverified } from "../notes/trust.js";
import { split } from "../text/passages.js";
import { ALL_IDS, type IndexFile, type Passage } from "./index-file.js";

const VERSIONS = "versions";
const VERSION_OF_ALL = "versionOfAll";
/** Many files are indexed in several transactions, since other processes wait for each. */
const NOTES_AT_ONCE = 500;

/** Each file's version when it was indexed, by its name. */
type Versions = Record<string, string>;
type IndexedNote = Pick<Passage, "source" | "text" | "day">;

const dayNumber = (date = ""): number => Date.parse(date) / DAY_MS || 0;

/** When a note stopped being true, and whether another took its place. Unset for a current one. */
export function retirementOf(note: string): { day: number; isReplaced: boolean } | undefined {
  const { status, markedDay } = splitMark(note);
  const isReplaced = status === "replaced";
  return isReplaced || status === "retired" ? { day: dayNumber(markedDay), isReplaced } : undefined;
}

/** A long one comes in parts, which all carry its marks. */
async function readPassages(file: NoteFile): Promise<IndexedNote[]> {
  const notes = parseNotes(file.name, await readNoteFile(file).catch(ifMissing("")));
  return notes.flatMap((note) => {
    const { line, text, day, status } = note;
    if (status === "promoted" || !text) return [];
    const mark = status === "current" ? "" : splitMark(line).mark;
    const parts = split(text).map(({ start, end }) => text.slice(start, end));
    // A copy in the profile stands under whichever heading came last there.
    const hasHeading = note.heading && !(isInProfile(note) && day);
    return parts.map((part) => ({
      source: hasHeading ? `${file.name}\n${oneLine(note.heading.toWellFormed())}` : file.name,
      text: (isUnverified(text) ? unverified(part) : part) + mark,
      day: dayNumber(day),
    }));
  });
}

function setNotes(index: IndexFile, file: string, notes: IndexedNote[]): void {
  const place = { kind: "note", seq: 0, start: 0, at: 0 } as const;
  const nameOf = ({ source, day, text }: IndexedNote): string => [source, day, text].join("\n");
  const wanted = new Map(notes.map((note) => [nameOf(note), note]));
  const held = new Map(index.notesIn(file).map((note) => [nameOf(note), note.id]));
  let id = index.lastId(ALL_IDS) ?? 0;
  for (const [name, id] of held) if (!wanted.has(name)) index.remove(id);
  for (const [name, note] of wanted)
    if (!held.has(name)) index.add({ ...place, ...note, id: ++id, thread: id, isUntrusted: isUnverified(note.text) });
}

/** What `versionOfAll` gives for the files as they were indexed. */
export const indexedVersion = (index: IndexFile): string => index.state(VERSION_OF_ALL) ?? versionOfAll([]);

/** A line that has left the files leaves no trace in the index. */
export async function indexNotes(index: IndexFile, workspace: string): Promise<void> {
  const listed = await noteFiles(workspace);
  if (indexedVersion(index) === versionOfAll(listed)) return index.erase();
  const known = index.state<Versions>(VERSIONS) ?? {};
  const names = new Set(listed.map(({ name }) => name));
  const gone = Object.keys(known).filter((name) => !names.has(name));
  const changed = listed.filter(({ name, version }) => known[name] !== version);

  let read: { name: string; version?: string; notes: IndexedNote[] }[] = gone.map((name) => ({
    name,
    notes: [],
  }));
  function store(): void {
    index.transaction(() => {
      for (const { name, notes } of read) setNotes(index, name, notes);
      const versions = Object.fromEntries(read.map(({ name, version }) => [name, version]));
      const held = Object.entries({ ...index.state<Versions>(VERSIONS), ...versions }).flatMap(([name, version]) =>
        version ? { name, version } : [],
      );
      index.setState(VERSIONS, Object.fromEntries(held.map(({ name, version }) => [name, version])));
      index.setState(VERSION_OF_ALL, versionOfAll(held));
    });
    read = [];
  }
  for (const file of changed) {
    read.push({ ...file, notes: await readPassages(file) });
    if (sum(read, ({ notes }) => notes.length) >= NOTES_AT_ONCE) store();
  }
  store();
  // A line may have been forgotten since its file was read.
  return indexNotes(index, workspace);
}
