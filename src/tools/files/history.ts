import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { resolveInside } from "../../workspace/paths.js";
import { HISTORY } from "../../workspace/walk.js";

const VERSIONS_KEPT = 20;

/** Saves a file's content as `.history/<name>.<n>`, where the highest n is the newest. */
export async function keepVersion(root: string, name: string, content: Buffer): Promise<void> {
  const folder = await resolveInside(root, join(HISTORY, dirname(name)));
  await mkdir(folder, { recursive: true });
  const stem = `${basename(name)}.`;
  const versions = (await readdir(folder))
    .filter((entry) => entry.startsWith(stem) && /^\d+$/.test(entry.slice(stem.length)))
    .map((entry) => Number(entry.slice(stem.length)))
    .sort((a, b) => b - a);
  await writeFile(join(folder, stem + ((versions[0] ?? 0) + 1)), content, { flag: "wx" });
  for (const old of versions.slice(VERSIONS_KEPT - 1)) await rm(join(folder, stem + old), { force: true });
}
