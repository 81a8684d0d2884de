// Reads a backup. Whatever is wrong with the file is a SetupError.

import { appendFileSync, createReadStream, mkdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import pLimit from "p-limit";
import { extract, type Header } from "tar-stream";
import { SetupError } from "../../../common/errors.js";
import { syncPath } from "../../../common/files.js";
import { refuseNewer } from "../../chat/store/format.js";
import { countChats, parseWrites } from "../store/backup.js";
import { HOME_FOLDER, HOME_PARTS, MANIFEST, type Manifest, REDIS_FOLDER, ZLIB_BYTES } from "./layout.js";

const BLOCK_BYTES = 4096;
const SYNCS_AT_ONCE = 16;
const LARGEST_MANIFEST_BYTES = 4096;

type Entry = AsyncIterable<Buffer> & { header: Header };

async function* entriesOf(file: string): AsyncGenerator<Entry> {
  const tar = extract();
  const packed = createReadStream(file, { highWaterMark: ZLIB_BYTES });
  const piped = pipeline(packed, createGunzip({ chunkSize: ZLIB_BYTES }), tar as unknown as NodeJS.WritableStream);
  // Errors also surface in the iteration below, except a bad gzip checksum at the end, which the `await` catches.
  piped.catch(() => {});
  yield* tar as AsyncIterable<Entry>;
  await piped;
}

/** A path's segments, without the leading `./` or trailing `/` that tar programs add. */
const stepsOf = ({ name }: Header): string[] => name.split("/").filter((step) => step && step !== ".");

function isInPlace(header: Header): boolean {
  const steps = stepsOf(header);
  const [folder, part = ""] = steps;
  if (steps.includes("..") || !["file", "directory", "symlink"].includes(header.type)) return false;
  if (folder === REDIS_FOLDER) return header.type === "file" && steps.length === 2 && /^\d+\.jsonl$/.test(part);
  return folder === HOME_FOLDER && HOME_PARTS.includes(part) && (header.type !== "symlink" || steps.length > 2);
}

export type Inspected = Manifest & { chats: number; unpackedBytes: number };

/** Validates the whole file, and writes nothing. */
export async function inspectBackup(file: string): Promise<Inspected> {
  const foreign = new SetupError(
    `${file} is not a besom backup, which is a .tar.gz from \`besom backup\`. Nothing was changed.`,
  );
  let found: Inspected | undefined;
  try {
    for await (const entry of entriesOf(file)) {
      const { header } = entry;
      if (!found) {
        if (header.name !== MANIFEST || header.size > LARGEST_MANIFEST_BYTES) throw foreign;
        const { format, createdAt }: Manifest = JSON.parse(await text(entry));
        if (!Number.isInteger(format)) throw foreign;
        refuseNewer(format, file);
        if (!Number.isInteger(createdAt)) throw foreign;
        found = { format, createdAt, chats: 0, unpackedBytes: 0 };
        continue;
      }
      if (!isInPlace(header)) throw new Error("it holds a file that has no place in a home");
      found.unpackedBytes += header.size + BLOCK_BYTES;
      if (stepsOf(header)[0] === REDIS_FOLDER) {
        found.chats += countChats(parseWrites(await text(entry)));
      } else for await (const _chunk of entry);
    }
  } catch (cause) {
    const { syscall, code, message } = cause as NodeJS.ErrnoException;
    if (cause instanceof SetupError) throw cause;
    if (syscall) throw new SetupError(`${file} cannot be read (${code}). Nothing was changed.`, { cause });
    const isBrokenGzip = code?.startsWith("Z_") && message !== "incorrect header check";
    if (!found && !isBrokenGzip) throw foreign;
    // The parser's own message would quote a conversation.
    const reason = cause instanceof SyntaxError ? "its Redis data is not JSON" : message;
    throw new SetupError(`${file} is cut short or damaged (${reason}). Nothing was changed.`, { cause });
  }
  if (!found) throw foreign;
  return found;
}

/** Unpacks an inspected backup into a new folder, and syncs all of it to disk. */
export async function unpackBackup(file: string, folder: string): Promise<void> {
  const links: [target: string, path: string][] = [];
  const written = new Set<string>();
  // Synchronous calls are faster for small files, and block nothing else in this process.
  for await (const entry of entriesOf(file)) {
    const { type, mode, mtime, linkname } = entry.header;
    const path = join(folder, isInPlace(entry.header) ? join(...stepsOf(entry.header)) : MANIFEST);
    const parent = type === "directory" ? path : dirname(path);
    if (!written.has(parent)) mkdirSync(parent, { recursive: true, mode: 0o700 });
    for (let made = parent; made.length >= folder.length; made = dirname(made)) written.add(made);
    if (type === "symlink") links.push([linkname, path]);
    if (type !== "file") for await (const _chunk of entry);
    else {
      writeFileSync(path, "", { mode: 0o600 | (mode & 0o100) });
      for await (const chunk of entry) appendFileSync(path, chunk);
      utimesSync(path, mtime, mtime);
      written.add(path);
    }
  }
  // Links are created last, so that no file can be written through one.
  for (const [target, path] of links) symlinkSync(target, path);
  // Parallel syncs share the file system's journal commits.
  const limit = pLimit(SYNCS_AT_ONCE);
  await Promise.all([...written].map((path) => limit(syncPath, path)));
}
