// Keeps a workspace's index of notes in step with their files.

import { sum } from "../../../common/compute.js";
import { DAY_MS } from "../../../common/dates.js";
import { ifMissing } from "../../../common/files.js";
import { MARK, parseNotes } from "../notes/note.js";
import { type NoteFile, noteFiles, readNoteFile } from "../notes/note-files.js";
import { isUnverified, unverified } from "../notes/trust.js";
import { split } from "../text/passages.js";
import { ALL_IDS, type IndexFile } from "./index-file.js";

const VERSIONS = "versions";
/** Many files are indexed in several transactions, since other processes wait for each. */
const NOTES_AT_ONCE = 500;

/** Each file's version when it was indexed, by its name. */
type Versions = Record<string, string>;

const dayNumber = (date = ""): number => Date.parse(date) / DAY_MS || 0;

/** When a note stopped being true, and whether another took its place. Unset for a current one. */
export function retirementOf(note: string): { day: number; isReplaced: boolean } | undefined {
  const [, how, date] = MARK.exec(note) ?? [];
  return how === "replaced" || how === "retired" ? { day: dayNumber(date), isReplaced: how === "replaced" } : undefined;
}

/** Each note's day, by its text. A long one comes in parts, which all carry its marks. */
async function readPassages(file: NoteFile): Promise<Map<string, number>> {
  const notes = parseNotes(file.name, await readNoteFile(file).catch(ifMissing("")));
  const passages = notes.flatMap(({ line, text, day, status }) => {
    if (status === "promoted" || !text) return [];
    const mark = status === "current" ? "" : (MARK.exec(line)?.[0] ?? "");
    const parts = split(text).map(({ start, end }) => text.slice(start, end));
    return parts.map((part): [string, number] => [
      (isUnverified(text) ? unverified(part) : part) + mark,
      dayNumber(day),
    ]);
  });
  return new Map(passages);
}

function setNotes(index: IndexFile, file: string, wanted: Map<string, number>): void {
  const place = { kind: "note", source: file, seq: 0, start: 0, at: 0 } as const;
  const held = index.notesIn(file);
  let id = index.lastId(ALL_IDS) ?? 0;
  for (const [text, id] of held) if (!wanted.has(text)) index.remove(id);
  for (const [text, day] of wanted)
    if (!held.has(text)) index.add({ ...place, id: ++id, thread: id, day, text, isUntrusted: isUnverified(text) });
}

/** A line that has left the files leaves no trace in the index. */
export async function indexNotes(index: IndexFile, workspace: string): Promise<void> {
  const listed = await noteFiles(workspace);
  const known = index.state<Versions>(VERSIONS) ?? {};
  const names = new Set(listed.map(({ name }) => name));
  const gone = Object.keys(known).filter((name) => !names.has(name));
  const changed = listed.filter(({ name, version }) => known[name] !== version);
  if (gone.length + changed.length === 0) return index.erase();

  let read: { name: string; version?: string; notes: Map<string, number> }[] = gone.map((name) => ({
    name,
    notes: new Map(),
  }));
  function store(): void {
    index.transaction(() => {
      for (const { name, notes } of read) setNotes(index, name, notes);
      const versions = Object.fromEntries(read.map(({ name, version }) => [name, version]));
      index.setState(VERSIONS, { ...index.state<Versions>(VERSIONS), ...versions });
    });
    read = [];
  }
  for (const file of changed) {
    read.push({ ...file, notes: await readPassages(file) });
    if (sum(read, ({ notes }) => notes.size) >= NOTES_AT_ONCE) store();
  }
  store();
  // A line may have been forgotten since its file was read.
  return indexNotes(index, workspace);
}
