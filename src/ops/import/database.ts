// Reads a copy of one of OpenClaw's SQLite files, since even opening the original would create files beside it.
import { constants, existsSync } from "node:fs";
import { chmod, copyFile, mkdtemp, open, stat } from "node:fs/promises";
import { join } from "node:path";
import sqlite, { type Database, type Statement } from "node-sqlite3-wasm";
import { SetupError } from "../../../common/errors.js";

const ATTEMPTS = 5;
const LOG_HEADER_BYTES = 32;

/** Changes when SQLite checkpoints, which would corrupt a copy in progress. Appends to its log are harmless. */
async function versionOf(path: string): Promise<string> {
  const { size, mtimeMs } = await stat(path);
  const log = await open(`${path}-wal`).catch(() => undefined);
  const header = await log?.read(Buffer.alloc(LOG_HEADER_BYTES)).finally(() => log.close());
  return `${size} ${mtimeMs} ${header?.buffer.toString("hex")}`;
}

/** The newest commits lie only in the write-ahead log, so that is copied too. */
async function snapshot(path: string, scratch: string): Promise<string> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const copy = join(await mkdtemp(join(scratch, "copy-")), "copy.sqlite");
    const before = await versionOf(path);
    for (const suffix of ["", "-wal"].filter((each) => existsSync(path + each))) {
      await copyFile(path + suffix, copy + suffix, constants.COPYFILE_FICLONE);
      await chmod(copy + suffix, 0o600);
    }
    if ((await versionOf(path)) === before) return copy;
  }
  throw new SetupError(`${path} keeps changing. Stop OpenClaw, and run this again.`);
}

export class Tables {
  private constructor(
    private readonly path: string,
    private readonly database: Database | undefined,
  ) {}

  /** A file that is missing has no tables. The copy is left in `scratch`. */
  static async open(path: string, scratch: string): Promise<Tables> {
    if (!existsSync(path)) return new Tables(path, undefined);
    const database = new sqlite.Database(await snapshot(path, scratch));
    // The WebAssembly build has no shared memory, and can read a write-ahead log only in exclusive mode.
    database.exec("PRAGMA locking_mode = EXCLUSIVE");
    return new Tables(path, database);
  }

  /** Tables come and go between OpenClaw's versions, so one that is missing has no rows. */
  *rows<Row>(table: string, clause = "", ...values: string[]): Generator<Row> {
    try {
      if (!this.database?.get("SELECT 1 FROM sqlite_master WHERE name = ?", table)) return;
      const statement = this.database.prepare(`SELECT * FROM ${table} ${clause}`);
      try {
        for (const row of statement.iterate(values)) yield row as Row;
      } finally {
        statement.finalize();
      }
    } catch (error) {
      throw new SetupError(`${this.path} cannot be read: ${(error as Error).message}. Try \`openclaw doctor\`.`);
    }
  }

  close(): void {
    this.database?.close();
  }
}

/** A set of strings on disk, so that a large import does not have to fit in memory. */
export class DiskSet {
  readonly #database: Database;
  readonly #find: Statement;
  readonly #insert: Statement;

  constructor(scratch: string) {
    this.#database = new sqlite.Database(join(scratch, "set.sqlite"));
    this.#database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    this.#database.exec("CREATE TABLE members (member TEXT PRIMARY KEY) WITHOUT ROWID");
    this.#find = this.#database.prepare("SELECT 1 FROM members WHERE member = ?");
    this.#insert = this.#database.prepare("INSERT OR IGNORE INTO members VALUES (?)");
  }

  has(member: string): boolean {
    return this.#find.all(member).length > 0;
  }

  add(member: string): void {
    this.#insert.run(member);
  }

  close(): void {
    this.#find.finalize();
    this.#insert.finalize();
    this.#database.close();
  }
}
