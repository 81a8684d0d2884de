// How long a local server may be silent. A CPU can need minutes for what a GPU does in a second.
import type { ModelRequest } from "../../context/request.js";

/** Used until a reply has been timed. */
const ASSUMED_TOKENS_PER_SECOND = 10;
/** Includes the time to load the model. */
const SHORTEST_SILENCE_MS = 120_000;
const LONGEST_SILENCE_MS = 6 * 3_600_000;
/** A shorter reply says little about the speed. */
const LEAST_CHUNKS = 8;

export class Speed {
  #tokensPerSecond = ASSUMED_TOKENS_PER_SECOND;

  /** A chunk holds one token or more. `ms` runs from the first to the last. */
  noteStream(chunks: number, ms: number): void {
    if (chunks >= LEAST_CHUNKS && ms > 0) this.#tokensPerSecond = ((chunks - 1) * 1000) / ms;
  }

  /** The server may only have been slower than measured, so the next attempt gets twice as long. */
  noteTimeout(request: ModelRequest): void {
    this.#tokensPerSecond = ((request.promptTokens + request.maxTokens) * 1000) / (2 * this.silenceMs(request));
  }

  /**
   * A model reads at least as fast as it writes. The whole prompt is counted, since the server may have lost its
   * cache, and so is the longest reply, since some servers hold a tool call back until it is complete.
   */
  silenceMs({ promptTokens, maxTokens }: Pick<ModelRequest, "promptTokens" | "maxTokens">): number {
    const needed = ((promptTokens + maxTokens) * 1000) / this.#tokensPerSecond;
    return Math.ceil(Math.min(LONGEST_SILENCE_MS, Math.max(SHORTEST_SILENCE_MS, needed)));
  }
}
