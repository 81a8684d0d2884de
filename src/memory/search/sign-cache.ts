// Keeps an index's blocks of signs in memory, since reading them takes longer than comparing them.

/** For all indexes together. That is about a million passages, and the rest is read from disk at each search. */
const MAX_BYTES = 48 * 2 ** 20;
let usedBytes = 0;

export class SignCache {
  /** All blocks that the index has. Those that are not kept have no signs here. */
  readonly #blocks = new Map<number, Int32Array | undefined>();
  #version: number | undefined;

  constructor(private readonly file: { blocks(): number[]; signsIn(block: number): Int32Array }) {}

  /** The last first. `version` must differ once another process has changed the file. */
  *between(first: number, last: number, version: number): Generator<[block: number, signs: Int32Array]> {
    if (version !== this.#version) {
      this.clear();
      for (const block of this.file.blocks()) this.#blocks.set(block, undefined);
      this.#version = version;
    }
    const wanted = [...this.#blocks.keys()].filter((block) => block >= first && block <= last);
    for (const block of wanted.sort((a, b) => b - a)) yield [block, this.#blocks.get(block) ?? this.#read(block)];
  }

  /** Call when this process writes a block. */
  changed(block: number): void {
    usedBytes -= this.#blocks.get(block)?.byteLength ?? 0;
    this.#blocks.set(block, undefined);
  }

  clear(): void {
    for (const block of this.#blocks.keys()) this.changed(block);
    this.#blocks.clear();
  }

  #read(block: number): Int32Array {
    const signs = this.file.signsIn(block);
    if (usedBytes + signs.byteLength > MAX_BYTES) return signs;
    usedBytes += signs.byteLength;
    this.#blocks.set(block, signs);
    return signs;
  }
}
