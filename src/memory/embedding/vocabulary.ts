// The model's 250,000 tokens and their embeddings. They stay on disk: in memory they would take more than all the rest.
import { DatabaseSync } from "@photostructure/sqlite";
import { LRUCache } from "lru-cache";
import { quantized } from "./weights.js";

const WORD_START = "▁";
const [START, END, UNKNOWN] = ["<s>", "</s>", "<unk>"];
const MAX_PIECE_CHARS = 16;
/** Below the log-probability of any real piece. */
const UNKNOWN_SCORE = -100;

export type Token = { piece: string; score: number; embedding: Float32Array };

export function writeVocabulary(path: string, tokens: Iterable<Token>): void {
  const database = new DatabaseSync(path);
  database.exec(`
    PRAGMA journal_mode = OFF;
    BEGIN;
    CREATE TABLE tokens (piece TEXT NOT NULL, score REAL NOT NULL, scale REAL NOT NULL, levels BLOB NOT NULL)`);
  const insert = database.prepare("INSERT INTO tokens VALUES (?, ?, ?, ?)");
  for (const { piece, score, embedding } of tokens) {
    const { scale, levels } = quantized(embedding);
    insert.run(piece, score, scale, new Uint8Array(levels.buffer));
  }
  database.exec("CREATE INDEX by_piece ON tokens (piece, score); COMMIT");
  database.close();
}

/** The likeliest way to cut a word into pieces, as SentencePiece's Unigram model finds it. */
function likeliestPieces(word: string, scoresOf: (pieces: string[]) => Map<string, number>): string[] {
  const characters = [...word];
  const endingAt = characters.map((_, last) =>
    Array.from({ length: Math.min(MAX_PIECE_CHARS, last + 1) }, (_, more) =>
      characters.slice(last - more, last + 1).join(""),
    ),
  );
  const scores = scoresOf(endingAt.flat());
  const best = [{ score: 0, pieces: [] as string[] }];
  for (const [last, pieces] of endingAt.entries()) {
    const ways = pieces.flatMap((piece, more) => {
      const [before, score] = [best[last - more], scores.get(piece)];
      if (!before || (score === undefined && more > 0)) return [];
      const added = score !== undefined ? [piece] : before.pieces.at(-1) === UNKNOWN ? [] : [UNKNOWN];
      return [{ score: before.score + (score ?? UNKNOWN_SCORE), pieces: [...before.pieces, ...added] }];
    });
    best.push(ways.reduce((a, b) => (b.score >= a.score ? b : a)));
  }
  return best.at(-1)?.pieces ?? [];
}

export class Vocabulary {
  /** Held on to, since it is closed when it is collected. */
  readonly #database;
  readonly #scores;
  readonly #embedding;
  readonly #words = new LRUCache<string, string[]>({
    maxSize: 40_000,
    sizeCalculation: (_, word) => word.length,
    memoMethod: (word) => likeliestPieces(word, (pieces) => this.#scoresOf(pieces)),
  });

  constructor(path: string) {
    this.#database = new DatabaseSync(path, { readOnly: true });
    this.#scores = this.#database.prepare(
      "SELECT piece, score FROM tokens WHERE piece IN (SELECT value FROM json_each(?))",
    );
    this.#embedding = this.#database.prepare("SELECT scale, levels FROM tokens WHERE piece = ?");
  }

  /** With the marks for the start and the end, and no more than `limit` in all. */
  tokenize(text: string, limit: number): string[] {
    const pieces = [START];
    const normalized = text.toWellFormed().normalize("NFKC");
    for (const [word] of normalized.matchAll(/[^\s\p{Cc}\u200b-\u200f]{1,200}/gu)) {
      if (pieces.push(...this.#words.memo(WORD_START + word)) >= limit) break;
    }
    return [...pieces.slice(0, limit - 1), END];
  }

  /** One row for each piece. */
  embeddings(pieces: string[]): Float32Array {
    const rows = pieces.map((piece) => this.#embedding.get(piece) as { scale: number; levels: Uint8Array });
    const matrix = new Float32Array(rows.length * (rows[0]?.levels.length ?? 0));
    let at = 0;
    for (const { scale, levels } of rows) for (const level of new Int8Array(levels)) matrix[at++] = level * scale;
    return matrix;
  }

  #scoresOf(pieces: string[]): Map<string, number> {
    const rows = this.#scores.all(JSON.stringify(pieces)) as Omit<Token, "embedding">[];
    return new Map(rows.map(({ piece, score }) => [piece, score]));
  }
}
