// Runs the installed model. A call keeps its thread busy for milliseconds, so only the search process loads this.
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Onnx from "onnxruntime-common";
import { ENCODER_FILE, VOCABULARY_FILE } from "./model.js";
import { INPUT, OUTPUT } from "./onnx.js";
import { Vocabulary } from "./vocabulary.js";

// Held at 1.17.0, which lacks its own types: every later version downloads GPU libraries when it is installed.
const onnx: typeof Onnx = createRequire(import.meta.url)("onnxruntime-node");
const MAX_TOKENS = 256;

/** Texts that mean alike get vectors that point alike. A vector's length says nothing. */
export type Embed = (text: string) => Promise<Float32Array>;

export async function loadEmbedder(folder: string): Promise<Embed> {
  const vocabulary = new Vocabulary(join(folder, VOCABULARY_FILE));
  // One thread leaves the other cores to replies. The arena would keep the memory of the longest text for good.
  const options = { intraOpNumThreads: 1, enableCpuMemArena: false };
  const session = await onnx.InferenceSession.create(join(folder, ENCODER_FILE), options);
  return async (text) => {
    const pieces = vocabulary.tokenize(text, MAX_TOKENS);
    const matrix = vocabulary.embeddings(pieces);
    const input = new onnx.Tensor(matrix, [pieces.length, matrix.length / pieces.length]);
    return (await session.run({ [INPUT]: input }))[OUTPUT]?.data as Float32Array;
  };
}
