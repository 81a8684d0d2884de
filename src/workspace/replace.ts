import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { syncPath } from "../../common/files.js";

/**
 * Replaces a file in one step, keeping its owner and mode. False, with nothing written, if it no longer holds `before`:
 * an editor takes no lock, and a worker that was frozen wakes with a very old reading.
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
    // No await may come between the look and the rename.
    if (before ? !before.equals(readFileSync(path)) : existsSync(path)) return false;
    renameSync(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncPath(dirname(path));
  return true;
}
