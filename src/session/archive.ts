// Entries that no view needs any more, as `<session>/<first>-<last>.jsonl`. Files may overlap, and then they agree.

import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { namesIn, writeDurably } from "../../queue/files.js";
import { pacer } from "../common/pace.js";
import type { Entry } from "../context/entries.js";

/** An entry that is neither in Redis nor in a file. */
export class MissingEntryError extends Error {}

const NEWLINE = 0x0a;

/** Resolves once the file would outlast a power cut. */
export async function writeArchive(archive: string, session: number, entries: readonly Entry[]): Promise<void> {
  const folder = join(archive, String(session));
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`);
  await writeDurably(join(folder, `${entries[0]?.seq}-${entries.at(-1)?.seq}.jsonl`), lines.join(""));
  // Drafts that a crash left. Only a writer that has lost the chat could still be at one.
  for (const name of await readdir(folder)) if (name.endsWith(".tmp")) await rm(join(folder, name), { force: true });
}

/** The entries from `from` on, up to `to` or to the first that is missing. */
export async function readArchive(archive: string, session: number, from: number, to: number): Promise<Entry[]> {
  const lines = await readArchiveLines(archive, session, from, to);
  const pace = pacer();
  const entries: Entry[] = [];
  for (const line of lines) {
    entries.push(JSON.parse(line.toString()));
    await pace();
  }
  return entries;
}

/** The same as bytes. Decoding is most of the cost, so only what is wanted should be decoded. */
export async function readArchiveLines(archive: string, session: number, from: number, to: number): Promise<Buffer[]> {
  const folder = join(archive, String(session));
  const files = (await namesIn(folder))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => ({ name, first: Number.parseInt(name, 10), last: Number.parseInt(name.split("-")[1] ?? "", 10) }))
    .sort((a, b) => a.first - b.first);
  const lines: Buffer[] = [];
  for (const { name, first, last } of files) {
    const next = from + lines.length;
    if (next > to || first > next || last < next) continue;
    const bytes = await readFile(join(folder, name));
    for (let seq = first, start = 0; seq <= Math.min(last, to) && start < bytes.length; seq++) {
      const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      if (seq >= next) lines.push(bytes.subarray(start, end));
      start = end;
    }
  }
  return lines;
}
