// What a chat or its notes are usually about. A match by meaning counts by how far it stands out from that.
import { memoized, sum } from "../../../common/compute.js";
import { along, dot, meanOf, minus, NearestSigns, signsOf, unit, type Vector } from "./vectors.js";

/** A small sample is filled up with this many imagined passages, which are unrelated to everything. */
const IMAGINED = { passages: 10, deviation: 0.1 };
/** How many of the sample count as near, and among how many, picked by their signs, they are looked for. */
const NEAREST = { counted: 3, compared: 10 };
/** The sample may hold the passage itself. */
const ITSELF = 0.999;

/**
 * "angle" asks only whether a passage departs from the usual in the query's direction. "distance" also counts how
 * far, and so prefers what is unusual for the chat.
 */
export type Measure = "angle" | "distance";

export type Likeness = {
  /** The query, less what every passage has in common. */
  direction: Float32Array;
  /** By how many standard deviations a passage is nearer to the query than the average one. */
  of(vector: Vector, cosine?: number): number;
};

export class Background {
  readonly #mean: Float32Array;
  readonly #centred: Float32Array[];
  readonly #directions: Float32Array[];
  readonly #alongMean = memoized((vector: Vector) => along(this.#mean, vector));
  #signs: Int32Array | undefined;

  constructor(sample: Vector[]) {
    const units = sample.map(unit);
    this.#mean = meanOf(units, units.length + IMAGINED.passages);
    this.#centred = units.map((vector) => minus(vector, this.#mean));
    this.#directions = this.#centred.map(unit);
  }

  likenessTo(query: Float32Array, measure: Measure): Likeness {
    const mean = this.#mean;
    const direction = minus(query, mean);
    const sample = measure === "angle" ? this.#directions : this.#centred;
    const squares = sum(sample, (vector) => dot(direction, vector) ** 2);
    const spread = Math.sqrt(
      (squares + IMAGINED.passages * IMAGINED.deviation ** 2) / (sample.length + IMAGINED.passages),
    );
    const [average, meanSquared] = [dot(mean, direction), dot(mean, mean)];
    const of = (vector: Vector, cosine = along(query, vector)): number => {
      const alongMean = this.#alongMean(vector);
      const fromMean = measure === "angle" ? Math.sqrt(1 - 2 * alongMean + meanSquared) : 1;
      return (cosine - alongMean - average) / spread / fromMean;
    };
    return { direction, of };
  }

  /** From 0 to 1: how near a passage is to its nearest others. One with many like it is near to many queries by chance. */
  crowding(vector: Vector): number {
    const direction = unit(minus(unit(vector), this.#mean));
    this.#signs ??= Int32Array.from(this.#directions.flatMap((each) => [...signsOf(each)]));
    const nearest = new NearestSigns(signsOf(direction), NEAREST.compared);
    nearest.scan(this.#signs, 0, 0, this.#directions.length - 1);
    const cosines = nearest.ids().map((at) => dot(direction, this.#directions[at] as Float32Array));
    const highest = cosines.filter((cosine) => cosine > 0 && cosine <= ITSELF).sort((a, b) => b - a);
    return sum(highest.slice(0, NEAREST.counted), (cosine) => cosine) / NEAREST.counted;
  }
}
