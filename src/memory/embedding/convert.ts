// Turns the publisher's files into the two that besom runs: a quarter of the size, and quicker on a CPU.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bertGraph } from "./bert.js";
import { ENCODER_FILE, VOCABULARY_FILE } from "./model.js";
import { type Token, writeVocabulary } from "./vocabulary.js";
import { Weights } from "./weights.js";

export default function convert({ from, to }: { from: string; to: string }): void {
  const json = (name: string) => JSON.parse(readFileSync(join(from, name), "utf8"));
  const weights = new Weights(join(from, "model.safetensors"));

  function* tokens(): Iterable<Token> {
    const pieces: [piece: string, score: number][] = json("tokenizer.json").model.vocab;
    for (const [id, [piece, score]] of pieces.entries())
      yield { piece, score, embedding: weights.rows("embeddings.word_embeddings.weight", id, 1) };
  }

  try {
    writeFileSync(join(to, ENCODER_FILE), bertGraph(weights, json("config.json")), { flush: true });
    writeVocabulary(join(to, VOCABULARY_FILE), tokens());
  } finally {
    weights.close();
  }
}
