// Reads a model's weights from a safetensors file, a part at a time, and rounds them to bytes.
import { closeSync, openSync, readSync } from "node:fs";

type Header = Record<string, { dtype: string; shape: number[]; data_offsets: [start: number, end: number] }>;

export class Weights {
  readonly #file: number;
  readonly #header: Header;
  readonly #dataStart: number;

  constructor(path: string) {
    this.#file = openSync(path, "r");
    const headerBytes = Number(this.#read(0, 8).readBigUInt64LE());
    this.#header = JSON.parse(this.#read(8, headerBytes).toString());
    this.#dataStart = 8 + headerBytes;
  }

  /** `count` rows from `first` on, or else all. A vector's rows are its numbers. */
  rows(name: string, first = 0, count?: number): Float32Array {
    const tensor = this.#header[name];
    if (tensor?.dtype !== "F32") throw new Error(`The model has no float32 tensor ${name}.`);
    const [height = 0, width = 1] = tensor.shape;
    const start = this.#dataStart + tensor.data_offsets[0] + first * width * 4;
    return new Float32Array(this.#read(start, (count ?? height) * width * 4).buffer);
  }

  close(): void {
    closeSync(this.#file);
  }

  #read(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    if (readSync(this.#file, bytes, 0, length, position) < length) throw new Error("The model's file is cut short.");
    return bytes;
  }
}

/** Whole numbers from `-limit` to `limit`, which give `values` back when multiplied by `scale`. */
export function quantized(values: Float32Array, limit = 127): { levels: Int8Array; scale: number } {
  let largest = 0;
  for (const value of values) largest = Math.max(largest, Math.abs(value));
  const scale = largest / limit || 1;
  const levels = new Int8Array(values.length);
  for (let at = 0; at < values.length; at++) levels[at] = Math.round((values[at] as number) / scale);
  return { levels, scale };
}
