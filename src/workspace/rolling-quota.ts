import { lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { relative } from "node:path";
import { LRUCache } from "lru-cache";
import { sum } from "../../common/compute.js";
import { yieldPeriodically } from "../../common/wait.js";
import { BLOCK_BYTES, REMEASURE_MS } from "./quota.js";
import { walk } from "./walk.js";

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
