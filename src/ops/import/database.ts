// Reads a copy of one of OpenClaw's SQLite files, since even opening the original would create files beside it.
import { constants, existsSync } from "node:fs";
import { chmod, copyFile, mkdtemp, open, stat } from "node:fs/promises";
import { join } from "node:path";
import sqlite from "node-sqlite3-wasm";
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

export type Tables = Awaited<ReturnType<typeof openTables>>;

/** A file that is missing has no tables. The copy is left in `scratch`. */
export async function openTables(path: string, scratch: string) {
  const database = existsSync(path) ? new sqlite.Database(await snapshot(path, scratch)) : undefined;
  // The WebAssembly build has no shared memory, and can read a write-ahead log only in exclusive mode.
  database?.exec("PRAGMA locking_mode = EXCLUSIVE");

  /** Tables come and go between OpenClaw's versions, so one that is missing has no rows. */
  function* rows<Row>(table: string, clause = "", ...values: string[]): Generator<Row> {
    try {
      if (!database?.get("SELECT 1 FROM sqlite_master WHERE name = ?", table)) return;
      const statement = database.prepare(`SELECT * FROM ${table} ${clause}`);
      try {
        for (const row of statement.iterate(values)) yield row as Row;
      } finally {
        statement.finalize();
      }
    } catch (error) {
      throw new SetupError(`${path} cannot be read: ${(error as Error).message}. Try \`openclaw doctor\`.`);
    }
  }
  return { rows, close: () => database?.close() };
}

/** A set of strings on disk, so that a large import does not have to fit in memory. */
export function openDiskSet(scratch: string) {
  const database = new sqlite.Database(join(scratch, "set.sqlite"));
  database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  database.exec("CREATE TABLE members (member TEXT PRIMARY KEY) WITHOUT ROWID");
  const find = database.prepare("SELECT 1 FROM members WHERE member = ?");
  const insert = database.prepare("INSERT OR IGNORE INTO members VALUES (?)");
  return {
    has: (member: string): boolean => find.all(member).length > 0,
    add: (member: string) => insert.run(member),
    close(): void {
      find.finalize();
      insert.finalize();
      database.close();
    },
  };
}
