// One index on disk, in SQLite: passages, their words in FTS5, and their vectors. Several processes may share it.
import { mkdirSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { quantized } from "../embedding/weights.js";
import { words } from "../text/words.js";
import { DamagedIndexError } from "./location.js";
import { SignCache } from "./sign-cache.js";
import { NearestSigns, signsOf, type Vector } from "./vectors.js";

/** Long enough for another process to finish erasing a large index. */
const BUSY_MS = 60_000;
/** The signs of this many consecutive passages share a row, since a search reads all of them. */
const BLOCK = 512;
const MAX_REMEMBERED_NOTES = 4000;
/** Scatters the ids, so that the first rows in this order are a fair sample. */
const SCATTERED = "((id & 0xfffff) * 648055) & 0xfffff";

/** Linux's numbers for the file systems that only one machine can have mounted. */
const LOCAL = {
  ext: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  zfs: 0x2fc12fc1,
  f2fs: 0xf2f52010,
  tmpfs: 0x01021994,
  overlay: 0x794c7630,
};
const isLocal = (path: string): boolean => Object.values(LOCAL).includes(statfsSync(path).type);

const SCHEMA = `
  CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE passages (
    id INTEGER PRIMARY KEY, thread INTEGER, kind TEXT, source TEXT, seq INTEGER, start INTEGER, at INTEGER, day INTEGER,
    isUntrusted INTEGER, text TEXT, terms TEXT, length INTEGER);
  CREATE INDEX notes ON passages (source) WHERE kind = 'note';
  CREATE TABLE speakers (stem TEXT, name TEXT, PRIMARY KEY (stem, name)) WITHOUT ROWID;
  CREATE VIRTUAL TABLE postings USING fts5 (terms, content = passages, content_rowid = id, tokenize = ascii);
  -- FTS5 can count a term's passages too, but only by reading all of them.
  CREATE TABLE vocabulary (term TEXT PRIMARY KEY, passages INTEGER) WITHOUT ROWID;
  CREATE TABLE totals (passages INTEGER, words INTEGER, vectors INTEGER, removed INTEGER);
  INSERT INTO totals VALUES (0, 0, 0, 0);
  CREATE TABLE unembedded (id INTEGER PRIMARY KEY);
  CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB);
  CREATE INDEX scattered ON vectors (${SCATTERED});
  CREATE TABLE signs (block INTEGER PRIMARY KEY, bits BLOB);
  PRAGMA user_version = 1`;

export type Passage = {
  id: number;
  /** Passages of one thread whose ids are next to each other are neighbours in a conversation. */
  thread: number;
  kind: "user" | "assistant" | "tool" | "note";
  /** The speaker. Or a note's file, and on a second line the heading above the note. */
  source: string;
  /** A message's entry, where in its text the passage starts, and its time. 0 for a note. */
  seq: number;
  start: number;
  at: number;
  /** Counted from 1970-01-01 in the user's time zone. 0 for a note in a file without a date. */
  day: number;
  isUntrusted: boolean;
  text: string;
};
/** `length` is the number of words. */
export type Indexed = Passage & { terms: string[]; length: number; vector: Vector | undefined };
export type IdRange = { from: number; to: number };
export type Totals = { passages: number; words: number; vectors: number; removed: number };
type Value = string | number | Uint8Array;

export const ALL_IDS: IdRange = { from: 0, to: Number.MAX_SAFE_INTEGER };
/** Each passage is also indexed under its day, by a term that no text can give. */
export const dayTerm = (day: number): string => `§${Math.max(0, day)}`;

const bytesOf = (array: Int8Array | Int32Array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
const asVector = (blob: Uint8Array): Vector => new Int8Array(blob.buffer, blob.byteOffset, blob.byteLength);
const asSigns = (blob: Uint8Array): Int32Array => new Int32Array(blob.buffer, blob.byteOffset, blob.byteLength / 4);
const anyOf = (terms: string[]): string => `(${terms.map((term) => `"${term}"`).join(" OR ")})`;

export class IndexFile {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  readonly #inode: number;
  /** By how much the open transaction changes each term's count. */
  readonly #counted = new Map<string, number>();
  readonly #signs = new SignCache({
    blocks: () => this.#values("SELECT block FROM signs"),
    signsIn: (block) => this.#signsIn(block),
  });
  #notes = { removed: 0, byId: new Map<number, Indexed>() };

  constructor(readonly path: string) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    this.#database = new DatabaseSync(path, { timeout: BUSY_MS });
    try {
      this.#inode = statSync(path).ino;
      this.#database.exec(
        `PRAGMA page_size = 8192; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = ${8 * 2 ** 20}`,
      );
      const isNew = () => !this.#values<number>("PRAGMA user_version")[0];
      // A write-ahead log is quicker, but rests on shared memory, so two machines would corrupt the file. The machine
      // that serves the volume sees it as local, and must not turn the log on again.
      if (!isLocal(path)) this.#database.exec("PRAGMA journal_mode = DELETE");
      else if (isNew()) this.#database.exec("PRAGMA journal_mode = WAL");
      if (isNew()) this.transaction(() => isNew() && this.#database.exec(SCHEMA));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** False once the file has been deleted, which anyone may do at any time. */
  get exists(): boolean {
    return statSync(this.path, { throwIfNoEntry: false })?.ino === this.#inode;
  }

  /** The file stays open until its statements are collected: the library has no other way to end them. */
  close(): void {
    this.#signs.clear();
    this.#statements.clear();
    this.#database.close();
  }

  /** Every change is made within one. */
  transaction<Result>(work: () => Result): Result {
    this.#database.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.#storeCounts();
      this.#database.exec("COMMIT");
      return result;
    } finally {
      this.#counted.clear();
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
    }
  }

  state<State>(name: string): State | undefined {
    const [json] = this.#values<string>("SELECT json FROM state WHERE name = ?", name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  setState(name: string, state: unknown): void {
    this.#run("REPLACE INTO state VALUES (?, ?)", name, JSON.stringify(state));
  }

  totals(): Totals {
    const [[passages = 0, words = 0, vectors = 0, removed = 0] = []] = this.#rows<number[]>("SELECT * FROM totals");
    return { passages, words, vectors, removed };
  }

  /** Adding a passage again changes nothing, and keeps its vector. Tools' results get none: they are too many. */
  add({ id, thread, kind, source, seq, start, at, day, isUntrusted, text }: Passage): void {
    const [held] = this.#rows<[number, string]>("SELECT seq, text FROM passages WHERE id = ?", id);
    if (held?.[0] === seq && held[1] === text) return;
    if (held) this.remove(id);
    const found = words(text);
    const terms = [...found.flatMap((word) => word.terms), dayTerm(day)].join(" ");
    const row = [id, thread, kind, source, seq, start, at, day, Number(isUntrusted), text, terms, found.length];
    this.#run("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row);
    this.#run("INSERT INTO postings (rowid, terms) VALUES (?, ?)", id, terms);
    this.#count(terms, 1);
    this.#run("UPDATE totals SET passages = passages + 1, words = words + ?", found.length);
    if (kind !== "tool") this.#run("INSERT INTO unembedded VALUES (?)", id);
    const [name] = kind === "user" ? words(source) : [];
    if (name) this.#run("INSERT OR IGNORE INTO speakers VALUES (?, ?)", name.stem, source);
  }

  /** Traces stay in the file until `erase`. */
  remove(id: number): void {
    const [held] = this.#rows<[string, number]>("SELECT terms, length FROM passages WHERE id = ?", id);
    if (!held) return;
    const [terms, length] = held;
    this.#count(terms, -1);
    const [vector] = this.#values<Uint8Array>("DELETE FROM vectors WHERE id = ? RETURNING vector", id);
    if (vector) this.#setSigns([[id, new Int8Array(vector.length)]]);
    this.#run("DELETE FROM postings WHERE rowid = ?", id);
    for (const table of ["passages", "unembedded"]) this.#run(`DELETE FROM ${table} WHERE id = ?`, id);
    const counts = "passages = passages - 1, words = words - ?, vectors = vectors - ?, removed = removed + 1";
    this.#run(`UPDATE totals SET ${counts}`, length, vector ? 1 : 0);
  }

  #count(terms: string, change: number): void {
    for (const term of new Set(terms.split(" "))) this.#counted.set(term, (this.#counted.get(term) ?? 0) + change);
  }

  #storeCounts(): void {
    const sql = "INSERT INTO vocabulary VALUES (?1, ?2) ON CONFLICT DO UPDATE SET passages = passages + ?2";
    for (const [term, change] of this.#counted) {
      this.#run(sql, term, change);
      if (change <= 0) this.#run("DELETE FROM vocabulary WHERE term = ? AND passages = 0", term);
    }
  }

  /** Rewrites the file if passages were removed. Their bytes would stay in free pages, FTS5's segments and the log. */
  erase(): void {
    const { removed } = this.totals();
    if (removed === (this.state("erased") ?? 0)) return;
    try {
      this.#database.exec("INSERT INTO postings (postings) VALUES ('optimize'); VACUUM");
    } catch (cause) {
      // Rewriting takes room, which a full disk lacks. Deleting the file takes none.
      throw new DamagedIndexError("The search index could not be rewritten.", { cause });
    }
    const [isBlocked] = this.#values<number>("PRAGMA wal_checkpoint(TRUNCATE)");
    if (!isBlocked) this.setState("erased", removed);
  }

  notesIn(file: string): Indexed[] {
    const sql = "SELECT id FROM passages WHERE kind = 'note' AND source BETWEEN ? AND ?";
    // The vertical tab follows the line feed, so this is the file's name with any heading or none.
    return this.#read(this.#values(sql, file, `${file}\v`));
  }

  /** The highest id in the range of a passage whose entry lies before `seq`. */
  lastId({ from, to }: IdRange, seq = Number.MAX_SAFE_INTEGER): number | undefined {
    const sql = "SELECT id FROM passages WHERE id BETWEEN ? AND ? AND seq < ? ORDER BY id DESC LIMIT 1";
    return this.#values<number>(sql, from, to, seq)[0];
  }

  /** The users whose name starts with one of these words, in their order. */
  speakersCalled(stems: string[]): string[] {
    return this.#values(
      "SELECT name FROM json_each(?) CROSS JOIN speakers ON stem = value ORDER BY key",
      JSON.stringify(stems),
    );
  }

  /** How many passages hold each term. Terms that none holds are left out. */
  frequencies(terms: string[]): Map<string, number> {
    const sql = "SELECT term, passages FROM json_each(?) CROSS JOIN vocabulary ON term = value";
    return new Map(this.#rows<[string, number]>(sql, JSON.stringify(terms)));
  }

  termsStartingWith(prefix: string, limit: number): string[] {
    return this.#values(
      "SELECT term FROM vocabulary WHERE term >= ? AND term < ? LIMIT ?",
      prefix,
      `${prefix}\uffff`,
      limit,
    );
  }

  /** The passages that hold a term of each group: the best by BM25, which reads all of them, or else the newest. */
  matching(groups: string[][], { from, to }: IdRange, order: "best" | "newest", limit: number): number[] {
    if (groups.some((terms) => terms.length === 0)) return [];
    const sql = `SELECT rowid FROM postings WHERE postings MATCH ? AND rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER)
      ORDER BY ${order === "best" ? "bm25(postings), " : ""} rowid DESC LIMIT ?`;
    return this.#values(sql, groups.map(anyOf).join(" AND "), from, to, limit);
  }

  /** The passages whose signs differ least from those of `direction`. Some of the ids may be unused. */
  nearest(direction: Float32Array, { from, to }: IdRange, limit: number): number[] {
    const signs = signsOf(direction);
    const nearest = new NearestSigns(signs, limit);
    const [version = 0] = this.#values<number>("PRAGMA data_version");
    for (const [block, bits] of this.#signs.between(Math.floor(from / BLOCK), Math.floor(to / BLOCK), version)) {
      const base = block * BLOCK;
      nearest.scan(bits, base, Math.max(0, from - base) | 0, Math.min(bits.length / signs.length - 1, to - base) | 0);
    }
    return nearest.ids();
  }

  /** In the order of their ids. Notes are remembered, since every message is compared with most of them. */
  passages(ids: Iterable<number>): Indexed[] {
    const { vectors, removed } = this.totals();
    if (removed !== this.#notes.removed || this.#notes.byId.size > MAX_REMEMBERED_NOTES)
      this.#notes = { removed, byId: new Map() };
    const { byId } = this.#notes;
    const [found, unknown]: [Indexed[], number[]] = [[], []];
    for (const id of ids) {
      const note = byId.get(id);
      if (note && (note.vector || vectors === 0)) found.push(note);
      else unknown.push(id);
    }
    for (const passage of this.#read(unknown)) {
      if (passage.kind === "note") byId.set(passage.id, passage);
      found.push(passage);
    }
    return found.sort((a, b) => a.id - b.id);
  }

  #read(ids: number[]): Indexed[] {
    type Row = [
      number,
      number,
      Passage["kind"],
      string,
      number,
      number,
      number,
      number,
      number,
      string,
      string,
      number,
    ];
    const sql = `SELECT passages.*, vector FROM passages LEFT JOIN vectors USING (id)
      WHERE passages.id IN (SELECT value FROM json_each(?))`;
    return this.#rows<[...Row, Uint8Array | null]>(sql, JSON.stringify(ids)).map(
      ([id, thread, kind, source, seq, start, at, day, untrusted, text, joined, length, blob]) => {
        const [isUntrusted, terms, vector] = [untrusted === 1, joined.split(" "), blob ? asVector(blob) : undefined];
        return { id, thread, kind, source, seq, start, at, day, isUntrusted, text, terms, length, vector };
      },
    );
  }

  sampleOfVectors(size: number): Vector[] {
    return this.#values<Uint8Array>(`SELECT vector FROM vectors ORDER BY ${SCATTERED} LIMIT ?`, size).map(asVector);
  }

  /** The newest passages that have no vector yet. */
  unembedded(limit: number): [id: number, text: string][] {
    return this.#rows(
      "SELECT id, text FROM unembedded CROSS JOIN passages USING (id) ORDER BY unembedded.id DESC LIMIT ?",
      limit,
    );
  }

  /** A passage that was removed, changed or embedded by another process meanwhile is left alone. */
  setVectors(embedded: { id: number; text: string; vector: Float32Array }[]): void {
    const sql = "DELETE FROM unembedded WHERE id = ?1 AND (SELECT text FROM passages WHERE id = ?1) = ?2 RETURNING id";
    const vectors = embedded
      .filter(({ id, text }) => this.#values(sql, id, text).length > 0)
      .map(({ id, vector }): [number, Vector] => [id, quantized(vector).levels]);
    for (const [id, vector] of vectors) this.#run("INSERT INTO vectors VALUES (?, ?)", id, bytesOf(vector));
    this.#run("UPDATE totals SET vectors = vectors + ?", vectors.length);
    this.#setSigns(vectors);
  }

  #signsIn(block: number): Int32Array {
    const [blob] = this.#values<Uint8Array>("SELECT bits FROM signs WHERE block = ?", block);
    return blob ? asSigns(blob) : new Int32Array();
  }

  #setSigns(vectors: [id: number, Vector][]): void {
    for (const block of new Set(vectors.map(([id]) => Math.floor(id / BLOCK)))) {
      let bits = this.#signsIn(block);
      for (const [id, vector] of vectors.filter(([id]) => Math.floor(id / BLOCK) === block)) {
        const signs = signsOf(vector);
        const end = ((id % BLOCK) + 1) * signs.length;
        if (end > bits.length) {
          const grown = new Int32Array(end);
          grown.set(bits);
          bits = grown;
        }
        bits.set(signs, end - signs.length);
      }
      this.#run("REPLACE INTO signs VALUES (?, ?)", block, bytesOf(bits));
      this.#signs.changed(block);
    }
  }

  #statement(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(sql);
      statement.setReturnArrays(true);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #run(sql: string, ...values: Value[]): void {
    this.#statement(sql).run(...values);
  }

  #rows<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#statement(sql).all(...values) as Row[];
  }

  #values<Each>(sql: string, ...values: Value[]): Each[] {
    return this.#rows<[Each]>(sql, ...values).map(([value]) => value);
  }
}
