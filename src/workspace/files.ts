import { createHash, randomUUID } from "node:crypto";
import { constants, existsSync, readFileSync, renameSync, type Stats } from "node:fs";
import { type FileHandle, open, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { syncPath } from "../../common/files.js";

const REASONS: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "has a file where a folder should be",
  EEXIST: "has a file where a folder should be",
  ENXIO: "is not a regular file",
  EACCES: "is closed to besom by its permissions",
  ENAMETOOLONG: "is too long a name",
  ENOSPC: "does not fit: the disk is full",
};

/** For `catch`: rewords a file system error with the name that the model used, and without the host's paths. */
export const explain =
  (name: string) =>
  (cause: NodeJS.ErrnoException): never => {
    if (!cause.syscall) throw cause;
    throw new Error(`${name} ${REASONS[cause.code ?? ""] ?? `cannot be used (${cause.code})`}.`, { cause });
  };

/** Open flags that neither block on a FIFO nor follow a link created after the path was resolved. */
export const READ_SAFELY = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;

/** Opens a resolved path for as long as `use` takes. */
export async function withFile<Result>(
  path: string,
  name: string,
  use: (file: FileHandle, stats: Stats) => Promise<Result>,
): Promise<Result> {
  const file = await open(path, READ_SAFELY).catch(explain(name));
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new Error(`${name} is ${stats.isDirectory() ? "a folder" : "not a regular file"}.`);
    return await use(file, stats);
  } finally {
    await file.close();
  }
}

/** Decodes a user's file, with "\n" line breaks. For UTF-16 it returns a notice instead of garbled text. */
export function writtenText(bytes: Uint8Array): string {
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  return /^\ufffd{2}.*\0/s.test(text) ? "[This file cannot be used until it is saved as UTF-8.]" : text;
}

/**
 * Replaces a file atomically, keeping its owner and mode. Writes nothing and returns false if the content is no longer
 * `before`. A lock is not enough: editors take none, and a paused worker's lock may have expired.
 */
export async function replaceIfUnchanged(
  path: string,
  before: Buffer | undefined,
  after: Buffer,
  beforeLooking?: () => Promise<void>,
): Promise<boolean> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    const old = before && (await stat(path));
    await writeFileAtomic(draft, after, old && { mode: old.mode, chown: { uid: old.uid, gid: old.gid } });
    await beforeLooking?.();
    // No await may come between the comparison and the rename.
    if (before ? !before.equals(readFileSync(path)) : existsSync(path)) return false;
    renameSync(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncPath(dirname(path));
  return true;
}

/** The first `length` hex digits of the content's SHA-256. */
export const shortHash = (content: Uint8Array | string, length: number): string =>
  createHash("sha256").update(content).digest("hex").slice(0, length);
