// Which embedding model besom uses, and where it lies once it is installed.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Home } from "../../config/home.js";
import type { Environment } from "../../config/schema.js";

/** A BERT sentence encoder with mean pooling and a Unigram tokenizer, as published on Hugging Face. */
export type PublishedModel = {
  repository: string;
  revision: string;
  files: Record<"config.json" | "tokenizer.json" | "model.safetensors", { bytes: number; sha256: string }>;
};

export const EMBEDDING_MODEL: PublishedModel = {
  repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
  revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
  files: {
    "config.json": { bytes: 645, sha256: "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e" },
    "tokenizer.json": { bytes: 9_081_518, sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8" },
    "model.safetensors": {
      bytes: 470_641_600,
      sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
  },
};

export const ENCODER_FILE = "encoder.onnx";
export const VOCABULARY_FILE = "vocabulary.sqlite";

export const modelFolder = (models: string, { repository, revision } = EMBEDDING_MODEL): string =>
  join(models, `${repository.split("/").at(-1)}-${revision.slice(0, 7)}`);

export const isInstalled = (folder: string): boolean =>
  [ENCODER_FILE, VOCABULARY_FILE].every((name) => existsSync(join(folder, name)));

export type ModelSource = {
  /** The folder for all models. */
  models: string;
  /** Hugging Face, or a mirror of it. */
  endpoint: string;
  isOffline: boolean;
};

export const modelSource = ({ env, home }: { env: Environment; home: Home }): ModelSource => ({
  models: resolve(env.BESOM_MODELS ?? join(home.root, "models")),
  endpoint: (env.HF_ENDPOINT ?? "https://huggingface.co").replace(/\/+$/, ""),
  isOffline: /^(?:1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? ""),
});
