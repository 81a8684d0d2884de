import { type Dirent, lstatSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { yieldPeriodically } from "../../common/wait.js";

export const HISTORY = ".history";

export type Found = { path: string; kind: Pick<Dirent, "isFile" | "isDirectory" | "isSymbolicLink"> };

/** Folders that a listing or a search skips, unless it starts inside them. */
export const isClutter = (folder: string): boolean => [HISTORY, ".git", "node_modules"].includes(basename(folder));

/** Walks a folder breadth first. It follows no links, and skips what it cannot read. */
export async function* walk(start: string, skip?: (folder: string) => boolean): AsyncGenerator<Found> {
  const folders = [start];
  for (const folder of folders) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !skip?.(path)) folders.push(path);
      yield { path, kind: entry };
    }
  }
}

/** What a listing or a search of `start` covers: a folder's contents, or else the file itself. */
export async function* entriesAt(start: string): AsyncGenerator<Found> {
  const kind = await lstat(start);
  yield* kind.isDirectory() ? walk(start, isClutter) : [{ path: start, kind }];
}

/** 0 if the file has been deleted since it was found. */
export const sizeOf = async ({ path }: Found): Promise<number> => (await lstat(path).catch(() => {}))?.size ?? 0;

async function versionsIn(root: string): Promise<Map<string, string>> {
  const yieldIfDue = yieldPeriodically();
  const versions = new Map<string, string>();
  for await (const { path, kind } of entriesAt(root)) {
    try {
      const stats = kind.isFile() && lstatSync(path);
      if (stats) versions.set(path, `${stats.ino} ${stats.size} ${stats.ctimeMs}`);
    } catch {
      // It has gone since it was listed.
    }
    await yieldIfDue();
  }
  return versions;
}

/** Takes a snapshot, and resolves to a function that lists the files created or changed since. */
export async function watchFiles(root: string): Promise<() => Promise<string[]>> {
  const before = await versionsIn(root);
  return async () =>
    [...(await versionsIn(root))].flatMap(([path, version]) =>
      before.get(path) === version ? [] : relative(root, path),
    );
}
