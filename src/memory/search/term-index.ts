// Which passages hold which terms. MiniSearch's tree finds the related spellings of a word. The lists themselves are
// plain arrays of numbers: at 100,000 messages, MiniSearch's engine takes four times the memory and three times as long.
import SearchableMap from "minisearch/SearchableMap";
import { yieldPeriodically } from "../../../common/wait.js";
import type { Word } from "../text/words.js";

const NONE = -1;
const MAX_RELATED = 8;
/** Rough sizes on the heap. */
const BYTES = { posting: 10, term: 150, spelling: 250, passage: 100 };
const IS_SPELLED = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Devanagari}\p{M}]{4,24}$/u;

export class TermIndex<Passage> {
  passages: Passage[] = [];
  /** By passage: its number of words, and its neighbours in the conversation, or -1. */
  lengths: number[] = [];
  previous: number[] = [];
  next: number[] = [];
  bytes = 0;
  #words = 0;
  /** Ascending passage ids, one for each occurrence. */
  readonly #postings = new Map<string, number[]>();
  readonly #spellings = new SearchableMap<true>();

  get size(): number {
    return this.passages.length;
  }

  get averageLength(): number {
    return this.#words / this.size || 1;
  }

  add(passage: Passage, words: Word[], previous = NONE): number {
    const id = this.passages.push(passage) - 1;
    this.lengths.push(words.length);
    this.previous.push(previous);
    this.next.push(NONE);
    if (previous !== NONE) this.next[previous] = id;
    this.#words += words.length;
    this.bytes += BYTES.passage;
    for (const word of words) for (const term of word.terms) this.#post(term, id);
    return id;
  }

  postings(term: string): readonly number[] {
    return this.#postings.get(term) ?? [];
  }

  /** How many passages hold the term. */
  frequency(term: string): number {
    const ids = this.postings(term);
    let count = 0;
    for (let at = 0; at < ids.length; at++) if (ids[at] !== ids[at - 1]) count++;
    return count;
  }

  holds(id: number, term: string): boolean {
    const ids = this.postings(term);
    let [low, high] = [0, ids.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ids[middle] as number) < id) low = middle + 1;
      else high = middle;
    }
    return ids[low] === id;
  }

  /** Terms that differ only in their ending, which stands in for stemming in other languages; else likely typos. */
  related(term: string): string[] {
    if (!IS_SPELLED.test(term)) return [];
    const found: string[] = [];
    for (const other of this.#spellings.atPrefix(term.slice(0, Math.max(4, term.length - 2))).keys()) {
      if (other !== term && other.length <= term.length + 4 && found.push(other) >= MAX_RELATED) break;
    }
    if (found.length > 0 || term.length < 5 || this.#postings.has(term)) return found;
    return [...this.#spellings.fuzzyGet(term, 1).keys()].slice(0, MAX_RELATED);
  }

  /** Keeps only some passages, and returns each old id's new one, or -1. The index is unusable until it is done. */
  async retain(keeps: (passage: Passage) => boolean): Promise<Int32Array> {
    const yieldIfDue = yieldPeriodically();
    const { passages, lengths, previous } = this;
    const ids = new Int32Array(passages.length).fill(NONE);
    [this.passages, this.lengths, this.previous, this.next, this.bytes, this.#words] = [[], [], [], [], 0, 0];
    for (const [id, passage] of passages.entries()) {
      if (id % 1000 === 0) await yieldIfDue();
      if (!keeps(passage)) continue;
      ids[id] = this.add(passage, [], ids[previous[id] ?? NONE]);
      this.lengths[this.size - 1] = lengths[id] ?? 0;
      this.#words += lengths[id] ?? 0;
    }
    for (const [term, old] of this.#postings) {
      const kept = old.map((id) => ids[id] ?? NONE).filter((id) => id !== NONE);
      if (kept.length > 0) {
        this.#postings.set(term, kept);
        this.bytes += termBytes(term) + kept.length * BYTES.posting;
      } else {
        this.#postings.delete(term);
        this.#spellings.delete(term);
      }
      await yieldIfDue();
    }
    return ids;
  }

  #post(term: string, id: number): void {
    const ids = this.#postings.get(term);
    this.bytes += BYTES.posting;
    if (ids) {
      ids.push(id);
      return;
    }
    this.#postings.set(term, [id]);
    this.bytes += termBytes(term);
    if (IS_SPELLED.test(term)) this.#spellings.set(term, true);
  }
}

const termBytes = (term: string): number => BYTES.term + (IS_SPELLED.test(term) ? BYTES.spelling : 0);
