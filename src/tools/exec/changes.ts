import { lstatSync } from "node:fs";
import { relative } from "node:path";
import { yieldPeriodically } from "../../../common/wait.js";
import { entriesAt } from "../../workspace/walk.js";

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

/** Resolves to a function that names the files that have been made or changed since. */
export async function watchFiles(root: string): Promise<() => Promise<string[]>> {
  const before = await versionsIn(root);
  return async () =>
    [...(await versionsIn(root))].flatMap(([path, version]) =>
      before.get(path) === version ? [] : relative(root, path),
    );
}
