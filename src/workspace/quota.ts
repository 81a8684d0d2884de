import { lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import bytes from "bytes";
import { LRUCache } from "lru-cache";
import { sum } from "../../common/compute.js";
import { yieldPeriodically } from "../../common/wait.js";
import { HISTORY, sizeOf, walk } from "./walk.js";

/** The least that a file or folder counts for, which bounds their number too. */
export const BLOCK_BYTES = 4096;
export const REMEASURE_MS = 60_000;
const SIZES_AT_ONCE = 64;

/** Bounds the size of each folder of a kind, without walking it at every write. */
export class Quota {
  readonly #known = new LRUCache<string, { used: number; measuredAt: number }>({ max: 1000 });

  constructor(readonly maxBytes: number) {}

  /** Counts `growth` more bytes for the folder, if they fit. */
  async claim(root: string, growth: number): Promise<boolean> {
    if (growth <= 0) return true;
    let known = this.#known.get(root);
    if (!known || Math.abs(Date.now() - known.measuredAt) > REMEASURE_MS || known.used + growth > this.maxBytes) {
      known = { used: await this.#measure(root), measuredAt: Date.now() };
      this.#known.set(root, known);
    }
    if (known.used + growth > this.maxBytes) return false;
    known.used += growth;
    return true;
  }

  async #measure(root: string): Promise<number> {
    let used = 0;
    const sizes: Promise<number>[] = [];
    const addUp = async () => {
      for (const size of await Promise.all(sizes.splice(0))) used += Math.max(BLOCK_BYTES, size);
      return used;
    };
    // Earlier versions have a bound of their own, so that they never keep a file from being written.
    const history = join(root, HISTORY);
    for await (const found of walk(root, (folder) => folder === history)) {
      if (found.path === history) continue;
      if (sizes.push(sizeOf(found)) === SIZES_AT_ONCE && (await addUp()) > this.maxBytes) break;
    }
    return addUp();
  }
}

export const workspaceFull = ({ maxBytes }: Quota): string =>
  `the workspace would pass its limit of ${bytes(maxBytes)} (tools.files.maxWorkspaceBytes)`;

/** Room is made in bulk, so that a full folder is not walked at every write. */
const SHARE_AFTER_EVICTION = 0.9;

/** What may become of a file. "expired" goes at once; "old" goes when room is needed, and "valued" only after those. */
export type Standing = "uncounted" | "expired" | "old" | "valued" | "kept";

type Stored = { path: string; size: number; ageMs: number; standing: Standing };

/** Bounds each folder of a kind by deleting its oldest files. */
export class RollingQuota {
  readonly #known = new LRUCache<string, { used: number; measuredAt: number }>({ max: 1000 });

  constructor(
    readonly maxBytes: number,
    private readonly standingOf: (name: string, ageMs: number) => Standing,
  ) {}

  /** Makes room for a file of `size` bytes and counts it. False, with only expired files gone, if it cannot fit. */
  async claim(folder: string, size: number): Promise<boolean> {
    const growth = Math.max(BLOCK_BYTES, size);
    let known = this.#known.get(folder);
    if (!known || Date.now() - known.measuredAt > REMEASURE_MS || known.used + growth > this.maxBytes) {
      known = { used: await this.#makeRoom(folder, growth), measuredAt: Date.now() };
      this.#known.set(folder, known);
    }
    if (known.used + growth > this.maxBytes) return false;
    known.used += growth;
    return true;
  }

  /** Resolves to the bytes that remain. */
  async #makeRoom(folder: string, growth: number): Promise<number> {
    const files = (await this.#list(folder)).sort((a, b) => b.ageMs - a.ageMs);
    const those = (standing: Standing) => files.filter((file) => file.standing === standing);
    const sizeOf = (some: Stored[]) => sum(some, ({ size }) => size);
    let used = sizeOf(files);
    async function remove({ path, size }: Stored): Promise<void> {
      await rm(path, { force: true });
      used -= size;
    }
    for (const file of those("expired")) await remove(file);
    if (used + growth <= this.maxBytes || sizeOf(those("kept")) + growth > this.maxBytes) return used;
    for (const file of those("old")) if (used + growth > this.maxBytes * SHARE_AFTER_EVICTION) await remove(file);
    for (const file of those("valued")) if (used + growth > this.maxBytes) await remove(file);
    return used;
  }

  async #list(folder: string): Promise<Stored[]> {
    const yieldIfDue = yieldPeriodically();
    const files: Stored[] = [];
    for await (const { path, kind } of walk(folder)) {
      // A trip to the thread pool costs several times the call itself.
      const stats = kind.isFile() && lstatSync(path, { throwIfNoEntry: false });
      if (!stats) continue;
      const ageMs = Date.now() - stats.mtimeMs;
      const standing = this.standingOf(relative(folder, path), ageMs);
      if (standing !== "uncounted") files.push({ path, size: Math.max(BLOCK_BYTES, stats.size), ageMs, standing });
      await yieldIfDue();
    }
    return files;
  }
}
