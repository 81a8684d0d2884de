import { readdir, rm } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { DAY_MS } from "../../common/dates.js";
import { writeDurably } from "../../common/files.js";
import { shortHash } from "./files.js";
import { GUARDED, resolveInside } from "./paths.js";
import { RollingQuota } from "./quota.js";
import { HISTORY } from "./walk.js";

const VERSIONS_KEPT = 20;
const KEPT_MS = 30 * DAY_MS;
const SHARE_OF_WORKSPACE = 0.25;
/** File systems take names of 255 bytes, and the number needs some. */
const MAX_NAME_BYTES = 240;

/** Versions of guarded files never expire, and are evicted last. */
const isLasting = (name: string): boolean => GUARDED.includes(name.split(sep)[0] ?? "");

/**
 * The path of a file's versions, without their number. A folder named `v1.2` would collide with version 2 of the file
 * `v1`, so such a folder's name gets an underscore.
 */
function stemOf(name: string): string {
  const folders = dirname(name).split(sep);
  const file = basename(name);
  const short = Buffer.byteLength(file) > MAX_NAME_BYTES ? shortHash(file, 64) : file;
  return join(HISTORY, ...folders.map((folder) => folder.replace(/\.\d+_*$/, "$&_")), `${short}.`);
}

export const versionPath = (name: string, version: number): string => stemOf(name) + version;

/** Newest first. */
export async function versionsOf(root: string, name: string): Promise<number[]> {
  const stem = basename(stemOf(name));
  const entries = await readdir(await resolveInside(root, dirname(stemOf(name)))).catch(() => []);
  return entries
    .filter((entry) => entry.startsWith(stem) && /^\d+$/.test(entry.slice(stem.length)))
    .map((entry) => Number(entry.slice(stem.length)))
    .sort((a, b) => b - a);
}

export class History {
  readonly #quota: RollingQuota;

  constructor(maxWorkspaceBytes: number) {
    this.#quota = new RollingQuota(maxWorkspaceBytes * SHARE_OF_WORKSPACE, (version, ageMs) => {
      if (isLasting(version.replace(/\.\d+$/, ""))) return "valued";
      return ageMs > KEPT_MS ? "expired" : "old";
    });
  }

  resize(maxWorkspaceBytes: number): void {
    this.#quota.maxBytes = maxWorkspaceBytes * SHARE_OF_WORKSPACE;
  }

  /** Resolves to the version's number, or to undefined if it is larger than all the room for versions. */
  async keep(root: string, name: string, content: Buffer): Promise<number | undefined> {
    const [newest = 0] = await versionsOf(root, name);
    if (!(await this.#quota.claim(await resolveInside(root, HISTORY), content.length))) return undefined;
    const folder = await resolveInside(root, dirname(stemOf(name)));
    const pathOf = (version: number) => join(folder, basename(versionPath(name, version)));
    await writeDurably(pathOf(newest + 1), content);
    // The oldest version is kept too, so that a long run of edits cannot evict the user's original.
    const surplus = (await versionsOf(root, name)).slice(VERSIONS_KEPT, -1);
    for (const version of surplus) await rm(pathOf(version), { force: true });
    return newest + 1;
  }
}
