// A BERT model small enough to write out: each dimension is one topic, and a word that it knows points along its topic.
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import convert from "../../src/memory/embedding/convert.js";
import { modelFolder } from "../../src/memory/embedding/model.js";
import { tempFolder } from "../support/folder.js";

const TOPICS = [
  "car Kia Niro 자동차",
  "peanut Thai satay",
  "address live moved street",
  "dog beagle",
  "Hello you night thank great pity understand off there going up cheerio toodle pip",
  "garden river market letter window coffee",
  "train ticket budget office kitchen report",
  "door entry code",
];
const WIDTH = 96;

function safetensors(tensors: Record<string, number[] | number[][]>): Buffer {
  const header = {};
  let offset = 0;
  const data = Object.entries(tensors).map(([name, values]) => {
    const bytes = Buffer.from(Float32Array.from(values.flat()).buffer);
    const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
    header[name] = { dtype: "F32", shape, data_offsets: [offset, offset + bytes.length] };
    offset += bytes.length;
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

/** As a publisher would serve it. Its one layer has no weights, and so passes its input on. */
export function publishedFiles(): Record<string, Buffer> {
  const row = (value: number) => Array<number>(WIDTH).fill(value);
  const zeros = (rows: number) => Array.from({ length: rows }, () => row(0));
  const known = TOPICS.flatMap((words, topic) => words.split(" ").map((word) => ({ piece: `▁${word}`, topic })));
  const pieces = [...["<s>", "</s>", "<unk>", "▁", "s", "▁ca", "r"].map((piece) => ({ piece, topic: -1 })), ...known];
  const tensors = {
    "embeddings.word_embeddings.weight": pieces.map(({ topic }) => row(0).map((_, at) => Number(at === topic))),
    "embeddings.position_embeddings.weight": zeros(256),
    "embeddings.token_type_embeddings.weight": zeros(2),
  };
  const inLayer = (names: string) => names.split(" ").map((name) => `encoder.layer.0.${name}`);
  for (const name of ["embeddings", ...inLayer("attention.output output")])
    Object.assign(tensors, { [`${name}.LayerNorm.weight`]: row(1), [`${name}.LayerNorm.bias`]: row(0) });
  const attention = "attention.self.query attention.self.key attention.self.value attention.output.dense";
  for (const name of inLayer(`${attention} intermediate.dense output.dense`))
    Object.assign(tensors, { [`${name}.weight`]: zeros(WIDTH), [`${name}.bias`]: row(0) });
  return {
    "config.json": Buffer.from(JSON.stringify({ hidden_size: WIDTH, num_attention_heads: 2, num_hidden_layers: 1 })),
    "tokenizer.json": Buffer.from(JSON.stringify({ model: { vocab: pieces.map(({ piece }) => [piece, -5]) } })),
    "model.safetensors": safetensors(tensors),
  };
}

export const pinned = (files: Record<string, Buffer>) => ({
  repository: "someone/tiny",
  revision: "0123456789",
  files: Object.fromEntries(
    Object.entries(files).map(([name, bytes]) => [
      name,
      { bytes: bytes.length, sha256: createHash("sha256").update(bytes).digest("hex") },
    ]),
  ),
});

/** Puts it in the real model's place. */
export function installTinyModel(models = tempFolder()) {
  const [from, to] = [tempFolder(), modelFolder(models)];
  for (const [name, bytes] of Object.entries(publishedFiles())) writeFileSync(join(from, name), bytes);
  mkdirSync(to, { recursive: true });
  convert({ from, to });
  return { models, endpoint: "", isOffline: true };
}
