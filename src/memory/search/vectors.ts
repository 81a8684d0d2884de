// Arithmetic on embeddings: exact on a few of them, and by their signs alone on very many.

/** A stored embedding. Only its direction counts. */
export type Vector = Int8Array;

/** Keeps four sums, which the processor can work on side by side. The length is a multiple of four. */
export function dot(a: Float32Array, b: Float32Array): number {
  let [first, second, third, fourth] = [0, 0, 0, 0];
  for (let at = 0; at < a.length; at += 4) {
    first += (a[at] as number) * (b[at] as number);
    second += (a[at + 1] as number) * (b[at + 1] as number);
    third += (a[at + 2] as number) * (b[at + 2] as number);
    fourth += (a[at + 3] as number) * (b[at + 3] as number);
  }
  return first + second + third + fourth;
}

export function unit(vector: Vector | Float32Array): Float32Array {
  const copy = new Float32Array(vector);
  const length = Math.sqrt(dot(copy, copy)) || 1;
  for (let at = 0; at < copy.length; at++) copy[at] = (copy[at] as number) / length;
  return copy;
}

/** `count` may be more than there are, which draws the mean towards zero. */
export function meanOf(vectors: Float32Array[], count = vectors.length): Float32Array {
  const mean = new Float32Array(vectors[0]?.length ?? 0);
  for (const vector of vectors)
    for (let at = 0; at < mean.length; at++) mean[at] = (mean[at] as number) + (vector[at] as number) / count;
  return mean;
}

export function minus(a: Float32Array, b: Float32Array): Float32Array {
  const difference = a.slice();
  for (let at = 0; at < b.length; at++) difference[at] = (a[at] as number) - (b[at] as number);
  return difference;
}

/** `dot(direction, unit(vector))`, without the copy. */
export function along(direction: Float32Array, vector: Vector): number {
  let [even, odd, squares] = [0, 0, 0];
  for (let at = 0; at < vector.length; at += 2) {
    const first = vector[at] as number;
    const second = vector[at + 1] as number;
    even += first * (direction[at] as number);
    odd += second * (direction[at + 1] as number);
    squares = (squares + Math.imul(first, first) + Math.imul(second, second)) | 0;
  }
  return (even + odd) / Math.sqrt(squares || 1);
}

/** One bit for each dimension, in a multiple of three words. Vectors that point alike differ in few bits. */
export function signsOf(vector: Vector | Float32Array): Int32Array {
  const signs = new Int32Array(Math.ceil(vector.length / 96) * 3);
  for (let at = 0; at < vector.length; at++)
    signs[at >> 5] = (signs[at >> 5] as number) | (Number((vector[at] as number) > 0) << at);
  return signs;
}

/** How many bits are set in each group of four. */
function bitsByNibble(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  return (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
}

/** How many bits differ in three words. Three counts of up to four still fit a nibble. */
function differingInThree(signs: Int32Array, at: number, others: Int32Array, offset: number): number {
  const nibbles =
    (bitsByNibble((signs[at] as number) ^ (others[offset] as number)) +
      bitsByNibble((signs[at + 1] as number) ^ (others[offset + 1] as number)) +
      bitsByNibble((signs[at + 2] as number) ^ (others[offset + 2] as number))) |
    0;
  return Math.imul((nibbles & 0x0f0f0f0f) + ((nibbles >>> 4) & 0x0f0f0f0f), 0x01010101) >>> 24;
}

/** Three standard deviations of the bits that differ in a part, around that part's share of all that differ. */
const LEEWAY_BITS = 13;

/** Keeps the ids whose signs differ least from the given ones. Among equals, those that were offered first stay. */
export class NearestSigns {
  readonly #byDistance: number[][] = [];
  #farthest: number;
  #kept = 0;

  constructor(
    private readonly signs: Int32Array,
    private readonly limit: number,
  ) {
    this.#farthest = signs.length * 32;
  }

  /**
   * Offers the signs in `block` from slot `last` down to `first`, as the ids from `base` on. A search runs this loop for
   * every passage, so it leaves one as soon as its distance is all but sure to be too great.
   */
  scan(block: Int32Array, base: number, first: number, last: number): void {
    const { signs } = this;
    const width = signs.length;
    for (let slot = last; slot >= first; slot--) {
      const farthest = this.#farthest;
      let distance = differingInThree(signs, 0, block, slot * width);
      let at = 3;
      for (; at < width && (distance - LEEWAY_BITS) * width <= farthest * at; at += 3)
        distance += differingInThree(signs, at, block, slot * width + at);
      if (at >= width && distance <= farthest) this.#keep(base + slot, distance);
    }
  }

  /** The nearest first. */
  ids(): number[] {
    return ([] as number[]).concat(...this.#byDistance.filter(Boolean)).slice(0, this.limit);
  }

  #keep(id: number, distance: number): void {
    if (distance === this.#farthest && this.#kept >= this.limit) return;
    const byDistance = this.#byDistance;
    byDistance[distance] ??= [];
    byDistance[distance].push(id);
    this.#kept++;
    while (this.#kept - (byDistance[this.#farthest]?.length ?? 0) >= this.limit)
      this.#kept -= byDistance[this.#farthest--]?.length ?? 0;
  }
}
