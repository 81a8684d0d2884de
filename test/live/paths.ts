// Where the live tests keep what they download. Nothing of it enters the repository.
import { homedir } from "node:os";
import { join } from "node:path";

export const CACHE = process.env.BESOM_LIVE_CACHE ?? join(homedir(), ".cache", "besom-live");

/** The short form leaves out the runs on llama-server, whose CPU build needs many minutes for each. */
export const IS_SHORT = process.env.BESOM_LIVE === "short";

export const MODEL = {
  repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
  revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
  file: join(CACHE, "SmolLM2-135M-Instruct-Q8_0.gguf"),
};

/** Each has an environment of its own, since both bring a ggml library of the same name. */
export const SERVERS = {
  ollama: { packageSpec: "ollama=0.24.0=cpu*", program: join(CACHE, "ollama", "bin", "ollama") },
  llama: { packageSpec: "llama.cpp=9222=cpu*", program: join(CACHE, "llama", "bin", "llama-server") },
};
