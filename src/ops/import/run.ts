// The state of one import: its report, and what earlier imports copied.

import { createHash } from "node:crypto";
import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Home } from "../../config/home.js";
import type { Environment } from "../../config/schema.js";
import { readText } from "../settings/load.js";

/** `shell` is the process's environment, which OpenClaw is assumed to have run in too. */
export type ImportRun = {
  shell: Environment;
  history: ReturnType<typeof readHistory>;
  report: Report;
  dryRun: boolean;
};

/** What an import copied, and what it skipped. It never holds a secret or a message's text. */
export class Report {
  readonly imported: string[] = [];
  /** By the reason for leaving them out. */
  readonly skipped = new Map<string, Set<string>>();

  skip(what: string, why: string): void {
    this.skipped.set(why, (this.skipped.get(why) ?? new Set()).add(what));
  }
}

const digestOf = (item: unknown[]): string => createHash("sha256").update(JSON.stringify(item)).digest("base64url");

/** Hashes of what was imported, so that a repeat does not restore what the user has since changed or removed. */
export function readHistory(home: Home) {
  const path = join(home.root, "imported.txt");
  const saved = new Set(readText(path).split("\n"));
  const unsaved: string[] = [];
  return {
    has: (...item: unknown[]): boolean => saved.has(digestOf(item)),
    add(...item: unknown[]): void {
      if (!saved.has(digestOf(item))) unsaved.push(digestOf(item));
    },
    /** Call once, after the added items have been written. */
    async save(): Promise<void> {
      await mkdir(home.root, { recursive: true, mode: 0o700 });
      await appendFile(path, unsaved.map((digest) => `${digest}\n`).join(""), { mode: 0o600 });
    },
  };
}
