// Removes lines from the notes, and restores them. The other lines keep their bytes, whatever the encoding.

import { readFile } from "node:fs/promises";
import { z } from "zod";
import { ifMissing } from "../../../common/files.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { replaceIfUnchanged } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { isBinary } from "../../workspace/text.js";
import { editLines, ended, joinLines, splitLines, textOfLine } from "../notes/edit.js";
import { MARK } from "../notes/note.js";
import { keptVersions, type NoteFile, noteFiles } from "../notes/note-files.js";
import type { Matcher } from "./matcher.js";

/** `bytes` is the line with its line break, read as Latin-1. `index` is its position in the file. */
export const removedLineSchema = z.object({ file: z.string(), index: z.number(), bytes: z.string() });
export type RemovedLine = z.output<typeof removedLineSchema>;

type Renew = () => Promise<void>;

/** besom's own mark is left out, or `/forget memory` would remove every note that is marked "[in MEMORY.md]". */
export const wordsOfLine = (bytes: string): string => textOfLine(bytes).replace(MARK, "");

/** Yields nothing for a missing or binary file. */
export async function* linesIn({ path }: NoteFile): AsyncGenerator<{ bytes: string; text: string }> {
  const content = await readFile(path).catch(ifMissing(undefined));
  if (!content || isBinary(content.toString("latin1", 0, 1000))) return;
  const yieldIfDue = yieldPeriodically();
  for (const bytes of splitLines(content)) {
    yield { bytes, text: wordsOfLine(bytes) };
    await yieldIfDue();
  }
}

async function removeFromFile(
  file: NoteFile,
  matcher: Matcher,
  beforeWriting: (lines: RemovedLine[]) => Promise<void>,
) {
  const all: string[] = [];
  const kept: string[] = [];
  const removed: RemovedLine[] = [];
  for await (const { bytes, text } of linesIn(file)) {
    if (matcher.coversLine(text)) removed.push({ file: file.name, index: all.length, bytes });
    else kept.push(bytes);
    all.push(bytes);
  }
  if (removed.length === 0) return;
  const replaced = replaceIfUnchanged(file.path, joinLines(all), joinLines(kept), () => beforeWriting(removed));
  if (!(await replaced.catch(ifMissing(true)))) await removeFromFile(file, matcher, beforeWriting);
}

/**
 * The caller holds the notes' lock. `save` receives the lines before they are removed, so that they can be restored.
 * Lines of earlier versions are removed for good.
 */
export async function removeFromNotes(
  workspace: string,
  matcher: Matcher,
  save: (lines: RemovedLine[]) => Promise<void>,
  renew: Renew,
): Promise<void> {
  for (const file of await noteFiles(workspace))
    await removeFromFile(file, matcher, (lines) => save(lines).then(renew));
  for (const file of await keptVersions(workspace)) await removeFromFile(file, matcher, renew);
}

function withLines(lines: string[], removed: RemovedLine[]): string[] {
  const held = new Set(lines.map(textOfLine));
  const missing = removed.filter(({ bytes }) => !held.has(textOfLine(bytes))).sort((a, b) => a.index - b.index);
  if (missing.length === 0) return lines;
  for (const { index, bytes } of missing) lines.splice(index, 0, bytes);
  return lines.map((line, at) => (at < lines.length - 1 ? ended(line) : line));
}

/** Restores each line to its old position, unless the file has it already. The caller holds the notes' lock. */
export async function restoreLines(workspace: string, removed: RemovedLine[], renew: Renew): Promise<void> {
  for (const name of new Set(removed.map(({ file }) => file))) {
    const own = removed.filter(({ file }) => file === name);
    await editLines(await resolveInside(workspace, name), (lines) => withLines(lines, own), renew);
  }
}
