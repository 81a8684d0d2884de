// Arithmetic on embeddings: exact on a few of them, and by their signs alone on very many.
import { sum } from "../../../common/compute.js";

/** A stored embedding. Only its direction counts. */
export type Vector = Int8Array;

export function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += (a[at] as number) * (b[at] as number);
  return total;
}

export function unit(vector: Vector | Float32Array): Float32Array {
  const copy = new Float32Array(vector);
  const length = Math.sqrt(dot(copy, copy)) || 1;
  for (let at = 0; at < copy.length; at++) copy[at] = (copy[at] as number) / length;
  return copy;
}

/** `count` may be more than there are, which draws the mean towards zero. */
export const meanOf = (vectors: Float32Array[], count = vectors.length): Float32Array =>
  new Float32Array(vectors[0]?.length ?? 0).map((_, at) => sum(vectors, (vector) => vector[at] as number) / count);

export const minus = (a: Float32Array, b: Float32Array): Float32Array => a.map((value, at) => value - (b[at] ?? 0));

/** `dot(direction, unit(vector))`, without the copy. */
export function along(direction: Float32Array, vector: Vector): number {
  let [total, squares] = [0, 0];
  for (let at = 0; at < vector.length; at++) {
    const value = vector[at] as number;
    total += value * (direction[at] as number);
    squares += value * value;
  }
  return total / Math.sqrt(squares || 1);
}

/** One bit for each dimension, in a multiple of three words. Vectors that point alike differ in few bits. */
export function signsOf(vector: Vector | Float32Array): Int32Array {
  const signs = new Int32Array(Math.ceil(vector.length / 96) * 3);
  for (const [at, value] of vector.entries()) if (value > 0) signs[at >> 5] = (signs[at >> 5] as number) | (1 << at);
  return signs;
}

/** How many bits are set in each group of four. */
function bitsByNibble(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  return (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
}

/** Three standard deviations of the bits that differ in a part, around that part's share of all that differ. */
const LEEWAY_BITS = 13;

/**
 * The Hamming distance between `signs` and those that start at `offset`. A search runs this for every passage, so it
 * gives up with `limit + 1` as soon as the distance is all but sure to pass `limit`.
 */
export function differingBits(signs: Int32Array, others: Int32Array, offset: number, limit: number): number {
  let total = 0;
  for (let at = 0; at < signs.length; at += 3) {
    if ((total - LEEWAY_BITS) * signs.length > limit * at) return limit + 1;
    // Three counts of up to four still fit a nibble.
    const nibbles =
      (bitsByNibble((signs[at] as number) ^ (others[offset + at] as number)) +
        bitsByNibble((signs[at + 1] as number) ^ (others[offset + at + 1] as number)) +
        bitsByNibble((signs[at + 2] as number) ^ (others[offset + at + 2] as number))) |
      0;
    total += Math.imul((nibbles & 0x0f0f0f0f) + ((nibbles >>> 4) & 0x0f0f0f0f), 0x01010101) >>> 24;
  }
  return total;
}
