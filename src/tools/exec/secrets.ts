// Keeps the values of `tools.exec.env` out of what the model reads.

import { escapeRegExp } from "../../../common/text.js";
import type { Environment } from "../../config/schema.js";
import { HIDDEN, passedSecrets, spellingsOf } from "../../log/secrets.js";
import type { Tool } from "../core/port.js";

/** In each spelling, the longest first. */
export const secretsIn = (names: readonly string[], env: Environment): string[] =>
  passedSecrets(names, env)
    .flatMap(spellingsOf)
    .sort((a, b) => b.length - a.length);

/** Hides secrets in a text that comes in pieces. It holds back an end that may be the start of one. */
export class SecretFilter {
  #held = "";

  constructor(private readonly secrets: readonly string[]) {}

  next(piece: string): string {
    const text = this.#held + piece;
    return this.#pass(text, this.#unfinishedFrom(text));
  }

  end(piece = ""): string {
    const text = this.#held + piece;
    return this.#pass(text, text.length);
  }

  #unfinishedFrom(text: string): number {
    for (let at = Math.max(0, text.length - (this.secrets[0]?.length ?? 0)); at < text.length; at++) {
      const rest = text.slice(at);
      if (this.secrets.some((secret) => secret.length > rest.length && secret.startsWith(rest))) return at;
    }
    return text.length;
  }

  /** Gives out the text before `limit`, and the whole of a secret that starts there. */
  #pass(text: string, limit: number): string {
    let [passed, from] = ["", 0];
    for (const { index, 0: secret } of this.secrets.length ? text.matchAll(patternOf(this.secrets)) : []) {
      if (index >= limit) break;
      passed += text.slice(from, index) + HIDDEN;
      from = index + secret.length;
    }
    this.#held = text.slice(Math.max(from, limit));
    return passed + text.slice(from, limit);
  }
}

const patternOf = (secrets: readonly string[]): RegExp => new RegExp(secrets.map(escapeRegExp).join("|"), "g");

/** For a tool that shows files, into which a command may have written a secret. */
export const hidingSecrets = (tool: Tool, secrets: readonly string[]): Tool => ({
  ...tool,
  async prepare(input, context) {
    const call = await tool.prepare(input, context);
    async function run() {
      const outcome = await call.run();
      const parts = outcome.parts.map((part) =>
        part.type === "text" ? { ...part, text: new SecretFilter(secrets).end(part.text) } : part,
      );
      return { ...outcome, parts };
    }
    return { ...call, run };
  },
});
