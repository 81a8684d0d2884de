// Tests whether a text contains what one /forget was about: its words, or a value that belongs to them.
import { z } from "zod";
import { oneLine } from "../../../common/text.js";
import { FORGOTTEN, type Span } from "../text/passages.js";
import { bare, type Finder, literalFinder, literalsIn } from "./literals.js";
import { Phrase } from "./phrase.js";
import { comparable, linesOf, sentences } from "./text.js";
import { type Value, valueSchema } from "./values.js";

/** A common value matches only this close to one of the words, as in "IELTS: 5.5". */
const NEAR_CHARS = 16;

/** `spared` holds the sentences of the lines that the user chose to keep. */
export const termsSchema = z.object({ words: z.string(), values: z.array(valueSchema), spared: z.array(z.string()) });
export type Terms = z.output<typeof termsSchema>;

export type MatchOptions = {
  /** Match only the values, because a user has brought the topic up again. */
  allowsWords?: boolean;
  /** The text gave a value or replies to one that did, so a common value matches even without the words. */
  isReply?: boolean;
};

/** Normalizes a sentence, so that it compares equal in a message, a note and a summary. */
export const sentenceKey = (sentence: string): string =>
  oneLine(comparable(sentence))
    .replace(/^(?:[-*•] |\[unverified\] )+/, "")
    .replace(/[.!。]$/, "");

function finderFor({ text }: Value): Finder {
  const isWord = literalsIn(text).length === 0 && bare(text).length < 7;
  const [word] = isWord ? new Phrase(text).words : [];
  return word ?? literalFinder(text);
}

const isNear = (a: Span, b: Span): boolean => Math.max(a.start - b.end, b.start - a.end) <= NEAR_CHARS;

export class Matcher {
  readonly phrase: Phrase;
  readonly #values: (Value & { find: Finder })[];
  readonly #spared: string[];

  constructor({ words, values, spared }: Terms) {
    this.phrase = new Phrase(words);
    this.#values = values.map((value) => ({ ...value, find: finderFor(value) }));
    this.#spared = spared;
  }

  covers(text: string, options: MatchOptions = {}): boolean {
    const holds = (part: string): boolean => this.#holds(comparable(part.replaceAll(FORGOTTEN, " ")), options);
    return holds(text) && linesOf(this.#withoutSpared(text)).some(holds);
  }

  /** For a self-contained text such as a note or an identifier, which also matches if it is just a common value. */
  coversLine(line: string, options: MatchOptions = {}): boolean {
    const isValueAlone = line.length < 40 && this.#values.some(({ text }) => sentenceKey(text) === sentenceKey(line));
    return this.covers(line, { ...options, isReply: isValueAlone });
  }

  /** The values in a text, including common ones that are not near the words. */
  valuesIn(text: string): Value[] {
    const lower = comparable(text);
    return this.#values.filter(({ find }) => find(lower).length > 0);
  }

  /** Where the first of the words or values begins, or -1. */
  firstIn(text: string): number {
    const lower = comparable(text);
    const finders = [...this.phrase.terms, ...this.#values.map(({ find }) => find)];
    const starts = finders.flatMap((find) => find(lower)[0]?.start ?? []);
    return starts.length ? Math.min(...starts) : -1;
  }

  #holds(text: string, { allowsWords, isReply }: MatchOptions): boolean {
    if (!allowsWords && this.phrase.isIn(text)) return true;
    return this.#values.some(({ find, isCommon }) => {
      const spans = find(text);
      if (spans.length === 0 || !isCommon || isReply) return spans.length > 0;
      return this.phrase.words.some((word) => word(text).some((at) => spans.some((span) => isNear(at, span))));
    });
  }

  #withoutSpared(text: string): string {
    if (this.#spared.length === 0) return text;
    // In a digest, the speaker's name precedes the sentence. The name is kept, and so is still tested.
    const rest = (sentence: string): string => {
      const key = sentenceKey(sentence);
      const spared = this.#spared.find((each) => key === each || key.endsWith(`: ${each}`));
      return spared === undefined ? sentence : key.slice(0, -spared.length);
    };
    const lines = text.split(/[\r\n]/);
    return lines.map((line) => sentences(line).map(rest).join(" ")).join("\n");
  }
}
