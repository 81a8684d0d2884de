// Gives passages their vectors in the background, one at a time, so that a search never waits behind more than one.
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Embed } from "../embedding/embedder.js";
import type { OpenIndexes } from "./open-indexes.js";

/** How many are stored together. */
const BATCH = 32;

type Waiter = { resolve(): void; reject(error: unknown): void };

export class Backfill {
  /** The indexes that lack vectors. Each gets a batch in turn, so a small one is not held up by a large one. */
  readonly #waiting = new Map<string, Waiter & { done: Promise<void> }>();

  constructor(
    private readonly indexes: OpenIndexes,
    private readonly embed: Embed,
  ) {}

  /** Resolves once every passage in the index has its vector. */
  complete(path: string): Promise<void> {
    const known = this.#waiting.get(path);
    if (known) return known.done;
    let waiter!: Waiter;
    const done = new Promise<void>((resolve, reject) => {
      waiter = { resolve, reject };
    });
    this.#waiting.set(path, { ...waiter, done });
    if (this.#waiting.size === 1) void this.#run();
    return done;
  }

  async #run(): Promise<void> {
    while (this.#waiting.size > 0) {
      for (const [path, { resolve, reject }] of this.#waiting) {
        const isDone = await this.#embedBatch(path).catch((error: unknown) => {
          reject(error);
          return true;
        });
        if (!isDone) continue;
        this.#waiting.delete(path);
        resolve();
      }
    }
  }

  /** True if there was nothing left to do. */
  async #embedBatch(path: string): Promise<boolean> {
    if (!existsSync(path)) return true;
    return this.indexes.use(path, async ({ file }) => {
      const embedded: { id: number; text: string; vector: Float32Array }[] = [];
      for (const [id, text] of file.unembedded(BATCH)) {
        await setImmediate();
        embedded.push({ id, text, vector: await this.embed(text) });
      }
      if (embedded.length > 0) file.transaction(() => file.setVectors(embedded));
      return embedded.length === 0;
    });
  }
}
