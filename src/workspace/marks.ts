import { mkdir, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { ifMissing, syncPath } from "../../common/files.js";
import { shortHash } from "./files.js";

const AT_ONCE = 16;

/** Marks the workspace files that may hold untrusted text. The marks lie beside the workspace, out of the tools' reach. */
export class FileMarks {
  readonly #folder: string;

  constructor(workspace: string) {
    this.#folder = `${resolve(workspace)}.outside`;
  }

  /** Resolves once the marks would outlast a power cut. */
  async add(names: readonly string[]): Promise<void> {
    if (!names.length) return;
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    const limit = pLimit(AT_ONCE);
    await Promise.all(names.map((name) => limit(() => writeFile(this.#pathOf(name), ""))));
    await syncPath(this.#folder);
  }

  remove(name: string): Promise<void> {
    return rm(this.#pathOf(name), { force: true });
  }

  have(names: readonly string[]): Promise<boolean[]> {
    return Promise.all(names.map((name) => stat(this.#pathOf(name)).then(() => true, ifMissing(false))));
  }

  #pathOf(name: string): string {
    return join(this.#folder, shortHash(name, 32));
  }
}
