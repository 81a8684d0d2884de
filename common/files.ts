import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, statfs, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export async function syncPath(path: string): Promise<void> {
  const opened = await open(path);
  await opened.sync().finally(() => opened.close());
}

/** Writes atomically, and resolves once the file and any new folders would survive a power cut. */
export async function writeDurably(
  path: string,
  content: string | Uint8Array | AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  const folder = dirname(path);
  const firstMade = await mkdir(folder, { recursive: true, mode: 0o700 });
  const draft = join(folder, `.${randomUUID()}.tmp`);
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true, signal });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncPath(folder);
  for (let made = folder; firstMade && made.length >= firstMade.length; made = dirname(made))
    await syncPath(dirname(made));
}

/** For `catch`: returns `fallback` if the file does not exist, and rethrows any other error. */
export const ifMissing =
  <Fallback>(fallback: Fallback) =>
  (error: NodeJS.ErrnoException): Fallback => {
    if (error.code === "ENOENT") return fallback;
    throw error;
  };

export const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(ifMissing([]));

export async function freeBytes(folder: string): Promise<number> {
  const { bavail, blocks, bsize } = await statfs(folder);
  // Some network and virtual file systems report no size at all.
  return blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
}
