// A workspace's notes as an index. Notes mostly grow at the end, and then only the new lines are added.

import { yieldPeriodically } from "../../../common/wait.js";
import { noteFiles, readNoteFile } from "../notes/note-files.js";
import { split } from "../text/passages.js";
import { words } from "../text/words.js";
import { TermIndex } from "./term-index.js";

export type NoteLine = { file: string; text: string };
export type NotesIndex = { terms: TermIndex<NoteLine>; files: Map<string, { version: string; text: string }> };

/** Brings `known` up to date, or builds anew if a line has changed or gone. Calls must not overlap. */
export async function indexNotes(
  workspace: string,
  known: NotesIndex | undefined,
  maxBytes: number,
): Promise<NotesIndex> {
  const index: NotesIndex = known ?? { terms: new TermIndex(), files: new Map() };
  const { terms, files } = index;
  const present = await noteFiles(workspace);
  const names = new Set(present.map(({ name }) => name));
  const anew = () => indexNotes(workspace, undefined, maxBytes);
  if ([...files.keys()].some((name) => !names.has(name))) return anew();

  const yieldIfDue = yieldPeriodically();
  const isFull = (): boolean => terms.bytes >= maxBytes;
  for (const file of present) {
    const { name, version } = file;
    const old = files.get(name);
    if (old?.version === version) continue;
    // A full index is built again, so that the oldest notes give way.
    if (known && isFull()) return anew();
    const text = isFull() ? "" : await readNoteFile(file);
    if (old?.text && !`${text}\n`.startsWith(`${old.text}\n`)) return anew();
    files.set(name, { version, text });
    for (const [line] of text.slice(old?.text.length).matchAll(/.+/g)) {
      for (const { start, end } of split(line)) {
        if (isFull()) break;
        const passage = line.slice(start, end).replace(/^\s*[-*] /, "");
        terms.add({ file: name, text: passage }, words(passage));
        terms.bytes += passage.length * 2;
        await yieldIfDue();
      }
    }
  }
  return index;
}
