// What earlier imports have brought over, so that a repeat does not put back what the user has since changed or removed.
import { createHash } from "node:crypto";
import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Home } from "../../config/home.js";
import { readText } from "../settings/load.js";

const digestOf = (facts: unknown[]): string => createHash("sha256").update(JSON.stringify(facts)).digest("base64url");

export class Receipts {
  readonly #path: string;
  readonly #saved: Set<string>;
  #unsaved: string[] = [];

  constructor(private readonly home: Home) {
    this.#path = join(home.root, "imported.txt");
    this.#saved = new Set(readText(this.#path).split("\n"));
  }

  has(...facts: unknown[]): boolean {
    return this.#saved.has(digestOf(facts));
  }

  add(...facts: unknown[]): void {
    if (!this.has(...facts)) this.#unsaved.push(digestOf(facts));
  }

  /** Call once what was added is really in place. */
  async save(): Promise<void> {
    await mkdir(this.home.root, { recursive: true, mode: 0o700 });
    await appendFile(this.#path, this.#unsaved.map((digest) => `${digest}\n`).join(""), { mode: 0o600 });
    this.#unsaved = [];
  }
}
