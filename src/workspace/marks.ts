import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { ifMissing, namesIn, syncPath } from "../../common/files.js";
import { shortHash } from "./files.js";
import { watchFiles } from "./walk.js";

const AT_ONCE = 16;
const RENEW_PERIOD_EVERY_MS = 5000;
/** How long after its last renewal a period still counts. */
const PERIOD_GRACE_MS = 3 * RENEW_PERIOD_EVERY_MS;

/** Marks the workspace files that may hold untrusted text. The marks lie beside the workspace, out of the tools' reach. */
export class FileMarks {
  readonly #folder: string;
  /** A file for each period in which a command may write untrusted text. Its name has the start, its mtime the end. */
  readonly #periods: string;

  constructor(private readonly workspace: string) {
    this.#folder = `${resolve(workspace)}.outside`;
    this.#periods = join(this.#folder, "periods");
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

  /**
   * Resolves to a function that marks the files changed since. Until that is called, and for good if besom dies first,
   * a file counts as marked if it was last changed in this period.
   */
  async watch(root: string): Promise<() => Promise<void>> {
    const changedFiles = await watchFiles(root);
    const draft = join(this.#periods, `new-${randomUUID()}`);
    await mkdir(this.#periods, { recursive: true, mode: 0o700 });
    await writeFile(draft, "");
    // The file system's own clock, which can lag behind `Date`.
    const period = join(this.#periods, `${(await stat(draft)).mtimeMs}-${randomUUID()}`);
    await rename(draft, period);
    const renew = () => writeFile(period, "\n", { flag: "r+" }).catch(() => {});
    const renewal = setInterval(renew, RENEW_PERIOD_EVERY_MS);
    return async () => {
      clearInterval(renewal);
      await this.add(await changedFiles());
      await rm(period, { force: true });
    };
  }

  async have(names: readonly string[]): Promise<boolean[]> {
    // Periods are read first, since one is removed only after its files are marked.
    const periods = await this.#readPeriods();
    const isInPeriod = async (name: string) => {
      const stats = periods.length > 0 && (await stat(join(this.workspace, name)).catch(() => undefined));
      return stats ? periods.some(({ from, to }) => stats.ctimeMs >= from && stats.ctimeMs <= to) : false;
    };
    const isMarked = (name: string) => stat(this.#pathOf(name)).then(() => true, ifMissing(false));
    return Promise.all(names.map(async (name) => (await isMarked(name)) || isInPeriod(name)));
  }

  async #readPeriods(): Promise<{ from: number; to: number }[]> {
    const read = async (name: string) => {
      const stats = await stat(join(this.#periods, name)).catch(ifMissing(undefined));
      return stats ? [{ from: Number.parseFloat(name), to: stats.mtimeMs + PERIOD_GRACE_MS }] : [];
    };
    return (await Promise.all((await namesIn(this.#periods)).map(read))).flat();
  }

  #pathOf(name: string): string {
    return join(this.#folder, shortHash(name, 32));
  }
}
