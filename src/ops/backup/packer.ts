// Streams Redis commands and files into a tar, in constant memory. File calls are synchronous, because a home has many
// small files and the thread pool's overhead would dominate. It yields to the event loop between them.

import { closeSync, fstatSync, lstatSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Header, pack } from "tar-stream";
import { ifMissing } from "../../../common/files.js";
import { yieldPeriodically } from "../../../common/wait.js";
import type { Write } from "../../../queue/keys.js";
import { READ_SAFELY } from "../../workspace/files.js";
import { HOME_FOLDER, REDIS_FOLDER } from "./layout.js";

const COMMAND_FILE_CHARS = 2 ** 19;
const CHUNK_BYTES = 2 ** 18;

type Entry = Partial<Header> & { name: string };

/** Yields exactly `size` bytes, as the tar header states. A file that shrinks meanwhile is padded, as tar does. */
function* bytesOf(file: number, size: number, onShrunk: () => void): Generator<Buffer> {
  let hasShrunk = false;
  for (let at = 0; at < size; ) {
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, size - at));
    const bytesRead = readSync(file, chunk, 0, chunk.length, at);
    hasShrunk ||= bytesRead === 0;
    at += bytesRead || chunk.length;
    yield bytesRead ? chunk.subarray(0, bytesRead) : chunk;
  }
  if (hasShrunk) onShrunk();
}

export class Packer {
  readonly tar = pack();
  /** A sentence for each thing that could not be saved whole. */
  readonly problems: string[] = [];
  readonly #yieldIfDue = yieldPeriodically();
  #commands = "";
  #commandFiles = 0;

  constructor(private readonly root: string) {}

  add(entry: Entry, content = ""): Promise<void> {
    return new Promise((resolve, reject) => {
      this.tar
        .entry({ mode: 0o600, ...entry }, content, (error) => (error ? reject(error) : resolve()))
        .on("error", reject);
    });
  }

  async addWrites(writes: Write[]): Promise<void> {
    for (const write of writes) {
      this.#commands += `${JSON.stringify(write)}\n`;
      await (this.#commands.length >= COMMAND_FILE_CHARS ? this.#flush() : this.#yieldIfDue());
    }
  }

  /** `name` is a path within the home. If that is itself a link it is followed, and links further down are not. */
  async addTree(name: string, wants: (name: string) => boolean = () => true): Promise<void> {
    const path = await realpath(join(this.root, name)).catch(ifMissing(undefined));
    if (path) await this.#addPath(path, name, wants);
  }

  async finish(): Promise<void> {
    await this.#flush();
    this.tar.finalize();
  }

  async #flush(): Promise<void> {
    const text = this.#commands;
    this.#commands = "";
    if (text) await this.add({ name: `${REDIS_FOLDER}/${++this.#commandFiles}.jsonl` }, text);
  }

  async #addPath(path: string, name: string, wants: (name: string) => boolean): Promise<void> {
    await this.#yieldIfDue();
    try {
      const stats = lstatSync(path);
      const entry = { name: `${HOME_FOLDER}/${name}`, mtime: stats.mtime, mode: 0o700 };
      if (stats.isFile()) await this.#addFile(path, entry);
      if (stats.isSymbolicLink()) await this.add({ ...entry, type: "symlink", linkname: readlinkSync(path) });
      if (!stats.isDirectory()) return;
      await this.add({ ...entry, type: "directory" });
      for (const child of readdirSync(path)) {
        if (wants(`${name}/${child}`)) await this.#addPath(join(path, child), `${name}/${child}`, wants);
      }
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EACCES" || code === "EPERM") this.problems.push(`${path} may not be read, and was left out.`);
      // Temporary files can vanish while besom runs.
      else if (code !== "ENOENT") throw error;
    }
  }

  async #addFile(path: string, entry: Entry): Promise<void> {
    const file = openSync(path, READ_SAFELY);
    try {
      const { size, mode } = fstatSync(file);
      const sink = this.tar.entry({ ...entry, size, mode: 0o600 | (mode & 0o100) });
      const onShrunk = () => this.problems.push(`${path} shrank while it was read, so its copy ends in zeros.`);
      await pipeline(bytesOf(file, size, onShrunk), sink as unknown as NodeJS.WritableStream);
    } finally {
      closeSync(file);
    }
  }
}
