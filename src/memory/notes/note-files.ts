// Finds and reads a workspace's notes. A link that leads out of the workspace is treated as a missing file.

import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { LRUCache } from "lru-cache";
import { ifMissing } from "../../../common/files.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { cutMark } from "../../context/frames.js";
import { writtenText } from "../../workspace/files.js";
import { NOTES_FOLDER, resolveInside, STARTUP_FILES } from "../../workspace/paths.js";
import { HISTORY } from "../../workspace/walk.js";
import type { Note } from "./note.js";
import { parseNotes } from "./note.js";

/** Of a larger file, only this much is shown or searched. */
const MAX_READ_BYTES = 2 * 1024 * 1024;

export type NoteFile = {
  /** Relative to the workspace. */
  name: string;
  path: string;
  bytes: number;
  /** Differs once the file has changed. */
  version: string;
};

export const isDaily = (name: string): boolean => /^memory\/\d{4}-\d\d-\d\d[^/]*\.md$/.test(name);

/** Synchronous, because every search calls it for every note file and an async stat costs several times as much. */
function statNote(name: string, path: string): NoteFile[] {
  try {
    const found = statSync(path);
    const version = `${found.ino} ${found.size} ${found.mtimeMs}`;
    return found.isFile() ? [{ name, path, bytes: found.size, version }] : [];
  } catch {
    return [];
  }
}

export async function filesNamed(workspace: string, names: string[]): Promise<NoteFile[]> {
  const files = names.map((name) =>
    resolveInside(workspace, name).then(
      (path) => statNote(name, path),
      () => [],
    ),
  );
  return (await Promise.all(files)).flat();
}

/** The files below `folder`, last name first. Links to folders are not followed. */
async function filesIn(workspace: string, folder: string): Promise<NoteFile[]> {
  const real = await resolveInside(workspace, folder).catch(() => undefined);
  if (real === undefined) return [];
  const yieldIfDue = yieldPeriodically();
  const files: NoteFile[][] = [];
  for (const entry of await readdir(real, { withFileTypes: true }).catch(() => [])) {
    const name = `${folder}/${entry.name}`;
    if (entry.isFile()) files.push(statNote(name, `${real}/${entry.name}`));
    else files.push(await (entry.isDirectory() ? filesIn(workspace, name) : filesNamed(workspace, [name])));
    await yieldIfDue();
  }
  return files.flat().sort((a, b) => (a.name < b.name ? 1 : -1));
}

const isNote = (name: string): boolean => name.startsWith(`${NOTES_FOLDER}/`) && /\.(?:md|txt)$/i.test(name);

/** The start-up files, then the notes, newest first. */
export async function noteFiles(workspace: string): Promise<NoteFile[]> {
  const [startup, notes] = await Promise.all([filesNamed(workspace, STARTUP_FILES), filesIn(workspace, NOTES_FOLDER)]);
  return [...startup, ...notes.filter(({ name }) => isNote(name))];
}

/** Differs once any of the files has changed, come or gone. */
export function versionOfAll(files: Pick<NoteFile, "name" | "version">[]): string {
  const lines = files.map(({ name, version }) => `${name} ${version}`);
  return createHash("sha256").update(lines.sort().join("\n")).digest("hex");
}

/** The earlier versions of the start-up files and the notes. */
export async function keptVersions(workspace: string): Promise<NoteFile[]> {
  return (await filesIn(workspace, HISTORY)).filter(({ name }) => {
    const original = name.slice(HISTORY.length + 1).replace(/\.\d+$/, "");
    return STARTUP_FILES.includes(original) || isNote(original);
  });
}

/** Of an oversized daily file it reads the end, where the newest notes are. Of any other it reads both ends. */
export async function readNoteFile({ name, path, bytes }: NoteFile): Promise<string> {
  const read = async (start: number, length: number): Promise<string> =>
    writtenText(await buffer(createReadStream(path, { start, end: start + length - 1 }))).trim();
  if (bytes <= MAX_READ_BYTES) return writtenText(await readFile(path)).trim();
  if (isDaily(name)) return read(bytes - MAX_READ_BYTES, MAX_READ_BYTES);
  const half = MAX_READ_BYTES / 2;
  return [await read(0, half), cutMark(name), await read(bytes - half, half)].join("\n");
}

const parsed = new LRUCache<string, Note[]>({ maxSize: 8 * 1024 * 1024 });

/** Every line that holds text: of the start-up files, then of the days, newest first, then of the other note files. */
export async function readNotes(workspace: string): Promise<Note[]> {
  const rank = ({ name }: NoteFile): number => (STARTUP_FILES.includes(name) ? 0 : isDaily(name) ? 1 : 2);
  const all: Note[][] = [];
  for (const file of (await noteFiles(workspace)).toSorted((a, b) => rank(a) - rank(b))) {
    const id = `${file.name} ${file.path} ${file.version}`;
    let notes = parsed.get(id);
    if (!notes) {
      notes = parseNotes(file.name, await readNoteFile(file).catch(ifMissing("")));
      parsed.set(id, notes, { size: 1 + Math.min(file.bytes, MAX_READ_BYTES) + 50 * notes.length });
    }
    all.push(rank(file) === 1 ? notes.toReversed() : notes);
  }
  return all.flat();
}
