// Entries that have left Redis, as `<session>/<first>-<last>.jsonl`. Where two files overlap, they hold the same entries.

import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing, namesIn, writeDurably } from "../../common/files.js";
import { counted } from "../../common/format.js";
import { yieldPeriodically } from "../../common/wait.js";
import type { Entry } from "../context/entries.js";
import { lostEntry } from "../context/lost.js";
import { entriesIn, linesOf, parseEntry } from "./lines.js";
import type { Log } from "./state.js";

const FILE_NAME = /^(\d+)-(\d+)\.jsonl$/;
/** Errors that cost one file its entries. Any other may be temporary, and is thrown. */
const UNREADABLE = ["ENOENT", "EIO", "EACCES", "EISDIR"];

export type ArchiveFile = { path: string; first: number; last: number };

const archivePath = (archive: string, session: number, first: number, last: number): string =>
  join(archive, String(session), `${first}-${last}.jsonl`);

/** Resolves once the file would outlast a power cut. It is safe to repeat, and never replaces a file's entries. */
export async function writeArchive(archive: string, session: number, entries: readonly Entry[]): Promise<void> {
  const path = archivePath(archive, session, entries[0]?.seq ?? 0, entries.at(-1)?.seq ?? 0);
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`);
  const there = await readFile(path, "utf8").catch(ifMissing(""));
  const written = new Set(lines);
  if (there.split("\n").some((line) => entriesIn(line).some((entry) => !written.has(`${JSON.stringify(entry)}\n`))))
    throw new Error(`${path} holds other entries than Redis, and is not overwritten.`);
  await writeDurably(path, lines.join(""));
  // Removes what crashes have left. A worker that is still writing one of these has lost the chat.
  const folder = join(path, "..");
  for (const name of await readdir(folder)) if (name.endsWith(".tmp")) await rm(join(folder, name), { force: true });
}

/** By their first entry, and the longer first. */
export async function archiveFiles(archive: string, session: number): Promise<ArchiveFile[]> {
  const folder = join(archive, String(session));
  const files = (await namesIn(folder)).flatMap((name) => {
    const [, first, last] = FILE_NAME.exec(name) ?? [];
    return first ? [{ path: join(folder, name), first: Number(first), last: Number(last) }] : [];
  });
  return files.sort((a, b) => a.first - b.first || b.last - a.last);
}

/** The numbers of the sessions that have a folder, in order. */
export async function archivedSessions(archive: string): Promise<number[]> {
  const numbers = (await namesIn(archive)).filter((name) => /^(0|[1-9]\d*)$/.test(name)).map(Number);
  return numbers.sort((a, b) => a - b);
}

/** No lines if the file cannot be read. */
export async function readLines({ path }: ArchiveFile): Promise<Buffer[]> {
  try {
    return [...linesOf(await readFile(path))];
  } catch (error) {
    if (UNREADABLE.includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}

/** The file's whole entries from `from` to `to`, by number. */
export async function readEntries(file: ArchiveFile, from = file.first, to = file.last): Promise<Map<number, Entry>> {
  const lines = await readLines(file);
  const yieldIfDue = yieldPeriodically();
  const found = new Map<number, Entry>();
  // Decoding is most of the cost, so only the lines that should hold the entries are tried at first.
  for (let seq = from; seq <= to; seq++) {
    const entry = parseEntry(lines[seq - file.first]?.toString() ?? "");
    if (entry?.seq !== seq) break;
    found.set(seq, entry);
    await yieldIfDue();
  }
  if (found.size > to - from) return found;
  for (const line of lines) {
    for (const entry of entriesIn(line.toString()))
      if (entry.seq >= from && entry.seq <= to && !found.has(entry.seq)) found.set(entry.seq, entry);
    await yieldIfDue();
  }
  return found;
}

/** Entries `from` to `to`, with a stand-in for each that none of the files holds whole. */
export async function readArchive(files: readonly ArchiveFile[], from: number, to: number): Promise<Entry[]> {
  const entries = new Array<Entry | undefined>(to - from + 1).fill(undefined);
  for (const file of files) {
    const [first, last] = [Math.max(from, file.first), Math.min(to, file.last)];
    if (first > last || !entries.slice(first - from, last - from + 1).includes(undefined)) continue;
    for (const [seq, entry] of await readEntries(file, first, last)) entries[seq - from] ??= entry;
  }
  let at = entries.find(Boolean)?.at ?? 0;
  return entries.map((entry, index) => {
    at = entry?.at ?? at;
    return entry ?? lostEntry(from + index, at);
  });
}

/** A sentence for each file that is damaged or gone. `logs` is by session. */
export async function* archiveDamage(archive: string, logs: ReadonlyMap<number, Log>): AsyncGenerator<string> {
  for (const [session, { archivedSeq }] of logs) {
    const gone = (first: number, last: number): string =>
      `${archivePath(archive, session, first, last)} is missing, with entries ${first} to ${last} of session ${session}.`;
    let reached = 0;
    for (const file of await archiveFiles(archive, session)) {
      if (file.first > archivedSeq) break;
      if (file.first > reached + 1) yield gone(reached + 1, file.first - 1);
      reached = Math.max(reached, file.last);
      const count = file.last - file.first + 1;
      const lost = count - (await readEntries(file)).size;
      if (lost) yield `${file.path} is damaged: ${lost} of its ${counted(count, "line")} cannot be read.`;
    }
    if (reached < archivedSeq) yield gone(reached + 1, archivedSeq);
  }
}

export const DAMAGE_ADVICE = "Only those entries are left out. To get them back, copy the file from an earlier backup.";
