// Runs in a subprocess, since a regular expression may never finish.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { relative } from "node:path";
import { clip, tail } from "../../../common/text.js";
import { formatOf } from "../../attachments/formats.js";
import { READ_SAFELY } from "../../workspace/files.js";
import { decodeText, isBinary } from "../../workspace/text.js";
import { entriesAt, HISTORY, isClutter } from "../../workspace/walk.js";

const MAX_MATCHES = 100;
const MAX_NAMED = 5;
const MAX_FILE_MB = 20;
const START_BYTES = 64 * 1024;
const LINE_CHARACTERS = 240;
const LEAD_CHARACTERS = 80;

function around(line: string, index: number): string {
  if (line.length <= LINE_CHARACTERS || index <= LEAD_CHARACTERS) return clip(line, LINE_CHARACTERS);
  return clip(`…${tail(line, line.length - index + LEAD_CHARACTERS)}`, LINE_CHARACTERS);
}

function firstBytes(file: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, 0));
}

/** Undefined if the file is unreadable, not plain text or too large. Synchronous calls are several times faster here. */
async function plainTextOf(path: string): Promise<string | undefined> {
  let file: number | undefined;
  try {
    file = openSync(path, READ_SAFELY);
    const stats = fstatSync(file);
    const { size } = stats;
    if (!stats.isFile() || size > MAX_FILE_MB * 2 ** 20) return undefined;
    const start = firstBytes(file, Math.min(size, START_BYTES));
    const text = await decodeText(start);
    if (formatOf(start) || isBinary(text)) return undefined;
    return size > START_BYTES ? await decodeText(firstBytes(file, size)) : text;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function listed(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return `${names.slice(0, MAX_NAMED).join(", ")}${more}`;
}

function notSearched(names: string[]): string {
  const wayIn = `To search such a document or folder, give it as the path. read opens a file over ${MAX_FILE_MB} MB.`;
  return `[Not searched: ${listed(names)}. ${wayIn}]`;
}

const notDecoded = (names: string[]): string =>
  `[Not UTF-8, so words that are not ASCII were missed: ${listed(names)}. read takes an \`encoding\`.]`;

/** `document` is the text of `start`, if that is a document. */
type Query = { root: string; start: string; pattern: RegExp; document?: string };

export default async function findMatches({ root, start, pattern, document }: Query): Promise<string> {
  const matches: string[] = [];
  const unread: string[] = [];
  const garbled: string[] = [];
  for await (const { path, kind } of entriesAt(start)) {
    const name = relative(root, path);
    if (pattern.test(name)) matches.push(name);
    // Reports the skipped folders, except for the history, which nobody expects to be searched.
    if (kind.isDirectory() && isClutter(path) && name !== HISTORY) unread.push(`${name}/`);
    if (kind.isFile()) {
      const text = document ?? (await plainTextOf(path));
      if (text === undefined) unread.push(name);
      else if (!document && text.includes("\ufffd")) garbled.push(name);
      for (const [index, line] of text?.split(/\r?\n/).entries() ?? []) {
        const at = line.search(pattern);
        if (at >= 0 && matches.push(`${name}:${index + 1}: ${around(line, at)}`) > MAX_MATCHES) break;
      }
    }
    if (matches.length > MAX_MATCHES) break;
  }
  const lines = matches.length > 0 ? matches.slice(0, MAX_MATCHES) : ["No matches."];
  if (matches.length > MAX_MATCHES) lines.push(`[These are the first ${MAX_MATCHES}. Narrow the pattern or the path.]`);
  if (unread.length > 0) lines.push(notSearched(unread));
  if (garbled.length > 0) lines.push(notDecoded(garbled));
  return lines.join("\n");
}
