// The index files that the search process has open, and what it remembers about each.
import { rmSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { HOUR_MS, MINUTE_MS } from "../../../common/dates.js";
import { Background, type Likeness } from "./background.js";
import { type Indexed, IndexFile } from "./index-file.js";
import { DamagedIndexError, withJournals } from "./location.js";
import type { NoteTraits } from "./unasked.js";

/** Each takes up to 3 MB, and its share of the signs that are kept. */
const MAX_OPEN = 8;
const SAMPLE_SIZE = 512;
/** The sample is drawn again once the index has grown by this factor. */
const RESAMPLE_GROWTH = 1.1;
const MAX_REMEMBERED_NOTES = 10_000;
/** Only a collection lets go of a closed file, and an idle process would make none. */
const COLLECT_AFTER_MS = 2000;
/** SQLite's codes for a damaged file, and for one that is no database. */
const DAMAGED = [11, 26];

export class OpenIndex {
  users = 0;
  #sampled: { background: Background; vectors: number; removed: number } | undefined;
  readonly #traits = new Map<number, NoteTraits>();

  constructor(readonly file: IndexFile) {}

  background(): Background {
    const { vectors, removed } = this.file.totals();
    if (this.#sampled?.removed !== removed || vectors > this.#sampled.vectors * RESAMPLE_GROWTH) {
      this.#sampled = { background: new Background(this.file.sampleOfVectors(SAMPLE_SIZE)), vectors, removed };
      this.#traits.clear();
    }
    return this.#sampled.background;
  }

  /** `lastingFact` is the vector of a typical one. It must be the same in every call. */
  traits(lastingFact: Float32Array | undefined): (note: Indexed) => NoteTraits {
    const background = lastingFact && this.background();
    let likeness: Likeness | undefined;
    if (this.#traits.size > MAX_REMEMBERED_NOTES) this.#traits.clear();
    return ({ id, vector }) => {
      if (!vector || !background) return { lasting: 0, crowding: 0 };
      let traits = this.#traits.get(id);
      if (!traits) {
        likeness ??= background.likenessTo(lastingFact, "angle");
        traits = { lasting: likeness.of(vector), crowding: background.crowding(vector) };
        this.#traits.set(id, traits);
      }
      return traits;
    };
  }
}

export class OpenIndexes {
  #collection: NodeJS.Timeout | undefined;
  /** One stays open through the pauses of a conversation, since what it remembers takes a while to work out. */
  readonly #open = new LRUCache<string, OpenIndex>({
    max: MAX_OPEN,
    ttl: HOUR_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (index) => this.#release(index),
  });

  constructor() {
    // An open file keeps its room on disk even after it is deleted.
    setInterval(() => {
      for (const [path, { file }] of [...this.#open]) if (!file.exists) this.#open.delete(path);
    }, MINUTE_MS).unref();
  }

  /** Makes the file if there is none. A damaged one is deleted, so that the next call starts afresh. */
  async use<Result>(path: string, work: (index: OpenIndex) => Result | Promise<Result>): Promise<Result> {
    let index = this.#open.get(path);
    try {
      if (!index?.file.exists) {
        this.#open.delete(path);
        index = undefined;
        index = new OpenIndex(new IndexFile(path));
        index.users++;
        this.#open.set(path, index);
      }
      index.users++;
      return await work(index);
    } catch (error) {
      const code = ((error as { errcode?: number }).errcode ?? 0) & 0xff;
      if (!(error instanceof DamagedIndexError || DAMAGED.includes(code))) throw error;
      this.#open.delete(path);
      for (const each of withJournals(path)) rmSync(each, { force: true });
      throw new DamagedIndexError("The search index was damaged, and is being built again.", { cause: error });
    } finally {
      if (index) this.#release(index);
    }
  }

  #release(index: OpenIndex): void {
    if (--index.users > 0) return;
    index.file.close();
    this.#collection ??= setTimeout(() => {
      this.#collection = undefined;
      globalThis.gc?.();
    }, COLLECT_AFTER_MS).unref();
  }
}
