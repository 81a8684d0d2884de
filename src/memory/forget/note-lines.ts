// Taking lines out of the notes, and putting them back. The other lines keep their bytes, whatever the encoding.

import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { ifMissing } from "../../../common/files.js";
import { yieldPeriodically } from "../../../common/wait.js";
import { isBinary, replaceIfUnchanged } from "../../workspace/files.js";
import { resolveInside } from "../../workspace/paths.js";
import { keptVersions, type NoteFile, noteFiles } from "../notes/note-files.js";
import type { Matcher } from "./matcher.js";

/** `bytes` are the line and its end, as Latin-1. `index` is its place in the file. */
export type RemovedLine = { file: string; index: number; bytes: string };

type Renew = () => Promise<void>;

const splitLines = (content: Buffer): string[] => content.toString("latin1").split(/(?<=\n|\r(?!\n))/);
const joined = (lines: string[]): Buffer => Buffer.from(lines.join(""), "latin1");
const ended = (line: string): string => (/[\r\n]$/.test(line) ? line : `${line}\n`);
export const textOfLine = (bytes: string): string => Buffer.from(bytes, "latin1").toString().trim();

/** None for a file that is gone or binary. */
export async function* linesIn({ path }: NoteFile): AsyncGenerator<{ bytes: string; text: string }> {
  const content = await readFile(path).catch(ifMissing(undefined));
  if (!content || isBinary(content.toString("latin1", 0, 1000))) return;
  const yieldIfDue = yieldPeriodically();
  for (const bytes of splitLines(content)) {
    yield { bytes, text: textOfLine(bytes) };
    await yieldIfDue();
  }
}

async function strike(file: NoteFile, ban: Matcher, beforeWriting: (lines: RemovedLine[]) => Promise<void>) {
  const all: string[] = [];
  const kept: string[] = [];
  const removed: RemovedLine[] = [];
  for await (const { bytes, text } of linesIn(file)) {
    if (ban.coversLine(text)) removed.push({ file: file.name, index: all.length, bytes });
    else kept.push(bytes);
    all.push(bytes);
  }
  if (removed.length === 0) return;
  const replaced = replaceIfUnchanged(file.path, joined(all), joined(kept), () => beforeWriting(removed));
  if (!(await replaced.catch(ifMissing(true)))) await strike(file, ban, beforeWriting);
}

/** The caller holds the lock on the notes. `save` is given the notes' lines before they go, and not the versions'. */
export async function strikeFromNotes(
  workspace: string,
  ban: Matcher,
  save: (lines: RemovedLine[]) => Promise<void>,
  renew: Renew,
): Promise<void> {
  for (const file of await noteFiles(workspace)) await strike(file, ban, (lines) => save(lines).then(renew));
  for (const file of await keptVersions(workspace)) await strike(file, ban, renew);
}

async function putBackIn(path: string, removed: RemovedLine[], renew: Renew): Promise<void> {
  const before = await readFile(path).catch(ifMissing(undefined));
  const lines = before?.length ? splitLines(before) : [];
  const held = new Set(lines.map(textOfLine));
  const missing = removed.filter(({ bytes }) => !held.has(textOfLine(bytes))).sort((a, b) => a.index - b.index);
  if (missing.length === 0) return;
  for (const { index, bytes } of missing) lines.splice(index, 0, bytes);
  const after = joined(lines.map((line, at) => (at < lines.length - 1 ? ended(line) : line)));
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  if (!(await replaceIfUnchanged(path, before, after, renew))) await putBackIn(path, removed, renew);
}

/** Each line returns to its place, unless its file holds it again. The caller holds the lock on the notes. */
export async function putBack(workspace: string, removed: RemovedLine[], renew: Renew): Promise<void> {
  for (const name of new Set(removed.map(({ file }) => file))) {
    const own = removed.filter(({ file }) => file === name);
    await putBackIn(await resolveInside(workspace, name), own, renew);
  }
}
