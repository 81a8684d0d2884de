import { join } from "node:path";
import bytes from "bytes";
import { LRUCache } from "lru-cache";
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
