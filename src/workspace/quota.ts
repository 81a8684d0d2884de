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
const REMEASURE_MS = 60_000;
const SIZES_AT_ONCE = 64;

/** Limits the size of each folder that it is asked about. Sizes are cached, so that a write seldom walks the folder. */
export class Quota {
  readonly #known = new LRUCache<string, { used: number; measuredAt: number }>({ max: 1000 });

  constructor(public maxBytes: number) {}

  /** Reserves `growth` more bytes in the folder. False if they do not fit. */
  async claim(folder: string, growth: number): Promise<boolean> {
    if (growth <= 0) return true;
    let known = this.#known.get(folder);
    if (!known || Math.abs(Date.now() - known.measuredAt) > REMEASURE_MS || known.used + growth > this.maxBytes) {
      known = { used: await this.measure(folder, growth), measuredAt: Date.now() };
      this.#known.set(folder, known);
    }
    if (known.used + growth > this.maxBytes) return false;
    known.used += growth;
    return true;
  }

  /** The bytes that the folder uses. `RollingQuota` first deletes files to make room for the growth. */
  protected async measure(root: string, _growth: number): Promise<number> {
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

/** "expired" files are always deleted, "old" ones when room is needed, "valued" ones after those, the others never. */
export type Retention = "uncounted" | "expired" | "old" | "valued" | "kept";

type CountedFile = { path: string; size: number; ageMs: number; retention: Retention };

/** Makes room by deleting the oldest files. If the new file cannot fit anyway, only expired files are deleted. */
export class RollingQuota extends Quota {
  constructor(
    maxBytes: number,
    private readonly retentionOf: (name: string, ageMs: number) => Retention,
  ) {
    super(maxBytes);
  }

  override claim(folder: string, size: number): Promise<boolean> {
    return super.claim(folder, Math.max(BLOCK_BYTES, size));
  }

  protected override async measure(folder: string, growth: number): Promise<number> {
    const files = (await this.#list(folder)).sort((a, b) => b.ageMs - a.ageMs);
    const withRetention = (retention: Retention) => files.filter((file) => file.retention === retention);
    const total = (some: CountedFile[]) => sum(some, ({ size }) => size);
    let used = total(files);
    async function remove({ path, size }: CountedFile): Promise<void> {
      await rm(path, { force: true });
      used -= size;
    }
    for (const file of withRetention("expired")) await remove(file);
    if (used + growth <= this.maxBytes || total(withRetention("kept")) + growth > this.maxBytes) return used;
    for (const file of withRetention("old"))
      if (used + growth > this.maxBytes * SHARE_AFTER_EVICTION) await remove(file);
    for (const file of withRetention("valued")) if (used + growth > this.maxBytes) await remove(file);
    return used;
  }

  async #list(folder: string): Promise<CountedFile[]> {
    const yieldIfDue = yieldPeriodically();
    const files: CountedFile[] = [];
    for await (const { path, kind } of walk(folder)) {
      // Synchronous, because an async stat costs several times as much.
      const stats = kind.isFile() && lstatSync(path, { throwIfNoEntry: false });
      if (!stats) continue;
      const ageMs = Date.now() - stats.mtimeMs;
      const retention = this.retentionOf(relative(folder, path), ageMs);
      if (retention !== "uncounted") files.push({ path, size: Math.max(BLOCK_BYTES, stats.size), ageMs, retention });
      await yieldIfDue();
    }
    return files;
  }
}
