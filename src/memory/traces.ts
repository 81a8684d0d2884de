// What gives a forgotten fact away: its topic's words, its values, and the words that were said with it.
import { OVERLAP_CHARS, split } from "./passages.js";
import { periodIn } from "./period.js";
import { distinct, fold, isChatter, tokens, type Word, wordOf, words } from "./words.js";

/** Addresses, links, paths, and anything with a digit in it. */
const LITERAL = /[a-z0-9][\w.%+~:/?=&#@-]{0,200}/g;
const DATE_OR_TIME = /^(?:(?:19|20)\d\d(?:-\d\d?){0,2}|\d\d?[:.]\d\d(?:[ap]m)?|\d\d?(?:[ap]m|st|nd|rd|th))$/;
const NAME = /(?<=[\p{L}\p{N},:]\s|\b\p{Lu}\p{Ll}{1,2}\.\s)\p{Lu}\p{L}{2,}/gu;
const MAX_PAIRED = 4;

export type Traces = {
  /** Stems that together name the topic. */
  topic: string[];
  /** Codes, numbers and addresses, without their punctuation. Each gives the fact away on its own. */
  values: string[];
  /** For each sentence, the stems of its other telling words. */
  facts: string[][];
};

const bare = (literal: string): string => literal.replace(/[^a-z0-9]/g, "");

/** A text, read once for any number of comparisons. */
export class Reading {
  readonly #text: string;
  readonly #terms = new Set<string>();
  #foldedText: string | undefined;
  #bareText: string | undefined;

  constructor(text: string) {
    this.#text = text;
    for (const token of tokens(text)) for (const term of wordOf(token).terms) this.#terms.add(term);
  }

  get #folded(): string {
    this.#foldedText ??= fold(this.#text);
    return this.#foldedText;
  }

  /** Where words are not spaced, or take endings freely, a stem may lie anywhere. */
  has(stem: string): boolean {
    return this.#terms.has(stem) || (stem >= "\u0e00" && stem.length > 1 && this.#folded.includes(stem));
  }

  hasAll(stems: string[]): boolean {
    return stems.length > 0 && stems.every((stem) => this.has(stem));
  }

  /** Whatever its punctuation. A short value must stand alone: 7315 is not in 173150. */
  hasValue(value: string): boolean {
    const text = this.#folded;
    this.#bareText ??= bare(text);
    if (!this.#bareText.includes(value)) return false;
    const forms = [LITERAL, /[a-z0-9]+/g, /\d+(?:[ ,.()-]{1,2}\d+)+/g].flatMap((form) => text.match(form) ?? []);
    return forms.map(bare).some((form) => (value.length >= 8 ? form.includes(value) : form === value));
  }

  /** Most of a fact's words, or some of them with part of its topic. */
  rewords(fact: string[], topic: string[]): boolean {
    const count = (stems: string[]): number => stems.filter((stem) => this.has(stem)).length;
    const needed = Math.min(fact.length, Math.max(2, Math.ceil(fact.length * 0.6)));
    const shared = count(fact);
    return shared > 0 && (shared >= needed || shared + count(topic) >= Math.max(3, needed));
  }

  tells({ topic, values, facts }: Traces): boolean {
    return values.some((value) => this.hasValue(value)) || facts.some((fact) => this.rewords(fact, topic));
  }

  shows(traces: Traces): boolean {
    return this.hasAll(traces.topic) || this.tells(traces);
  }
}

/** The passages of a text that pass the test. They overlap, so that a cut hides nothing from it. */
export async function passagesWhere(
  text: string,
  test: (reading: Reading) => boolean,
  pace: () => unknown,
): Promise<string[]> {
  const found: string[] = [];
  for (const { start, end } of split(text)) {
    const passage = text.slice(Math.max(0, start - OVERLAP_CHARS), end);
    if (test(new Reading(passage))) found.push(passage);
    await pace();
  }
  return found;
}

export const topicOf = (text: string): string[] => distinct(words(text)).map(({ stem }) => stem);

export const sentences = (text: string): string[] =>
  text.split(/(?<=[.!?])(?<!\b\p{Lu}\p{Ll}{0,2}\.)\s+|(?<=[。！？\n])/u).filter((sentence) => sentence.trim());

export const isQuestion = (sentence: string): boolean => /[?？]\s*$/.test(sentence);

/** A sentence's words beside its topic and its filler. */
export const detailsOf = (sentence: string, topic: string[]): Word[] =>
  distinct(words(sentence)).filter((word) => !topic.includes(word.stem) && !isChatter(word));

export function valuesIn(sentence: string): string[] {
  const folded = fold(sentence);
  const literals = (folded.match(LITERAL) ?? [])
    .map((literal) => literal.replace(/[^a-z0-9]+$/, "").replace(/^https?:\/\//, ""))
    .filter((literal) => /\d|@|\/.*[/.]|\..*\//.test(literal) && !DATE_OR_TIME.test(literal));
  const spacedNumbers = folded.match(/\b\d{2,4}(?: \d{2,4}){1,5}\b/g) ?? [];
  return [...literals, ...spacedNumbers].map(bare).filter((value) => value.length >= 2);
}

/** `isRare` tells whether the terms are seldom used together in the chat, apart from this topic. */
export function tracesOf(topic: string[], said: string[], isRare: (...terms: string[]) => boolean): Traces {
  const values = new Set<string>();
  const facts = new Map<string, string[]>();
  for (const sentence of said) {
    // A short or round number means many things, unless this chat hardly uses it.
    for (const value of valuesIn(sentence)) if (!/^(?:..|\d0+)$/.test(value) || isRare(value)) values.add(value);
    if (isQuestion(sentence)) continue;
    const details = detailsOf(sentence, topic).map(({ stem }) => stem);
    const rare = details.filter((stem) => stem.length > 1 && isRare(stem));
    const proper = (sentence.match(NAME) ?? []).filter((name) => !name.endsWith("day") && !periodIn(`in ${name}`));
    const names = topicOf(proper.join(" ")).filter((stem) => rare.includes(stem));
    // One rare word out of several is too little to go by, but two words that seldom meet will do.
    const few = details.slice(0, MAX_PAIRED);
    const pairs = few.flatMap((first, at) => few.slice(at + 1).map((second) => [first, second]));
    const telling = rare.length > 1 || details.length === 1 ? [rare] : pairs.filter((pair) => isRare(...pair));
    for (const stems of [...telling, ...names.map((name) => [name])])
      if (stems.length > 0) facts.set(stems.join(), stems);
  }
  return { topic, values: [...values], facts: [...facts.values()] };
}
