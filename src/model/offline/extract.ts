// Notes and summaries without a language model: sentences are picked by their wording, and never rewritten.
import { clip, oneLine } from "../../../common/text.js";
import { withoutTags } from "../../context/frames.js";

const MAX_SENTENCE_LENGTH = 240;
const MAX_NOTES = 6;
const PER_SECTION = 5;
const EMPTY_TEXT = "Nothing that the offline rules can find.";

/** A sentence belongs to the first kind whose `wording` it matches. */
const KINDS = [
  { heading: /rule|constraint|preference|instruction/i, wording: /\b(never|always|from now on|i prefer)\b/i },
  { heading: /decision/i, wording: /\b(decided|decision|agreed|settled on|let's (use|go with))\b/i },
  { heading: /open|pending|to.?do|next|\basks?\b/i, wording: /\b(still (need|have) to|to-?do|don't forget)\b/i },
  { heading: /identifier|fact|detail/i, wording: /\b([A-Z]{2,}-\d+|\d{4,})\b|https?:\/\/|^remember\b/i },
];

const kindOf = (sentence: string) => KINDS.find(({ wording }) => wording.test(sentence));

/** Each sentence once, in order, without the bullets, labels and headings of earlier summaries and notes. */
export function sentencesOf(text: string): string[] {
  const sentences = withoutTags(text)
    .split(/\n|(?<=[.!?]) +|(?<=[。！？])/)
    .map((piece) => oneLine(piece).replace(/^([-*>] |\[?(user|assistant)\b[^:\]]{0,80}[:\]]+ ?)+/i, ""))
    .filter((sentence) => /\p{L}/u.test(sentence) && !sentence.startsWith("#") && sentence !== EMPTY_TEXT);
  return [...new Set(sentences.map((sentence) => clip(sentence, MAX_SENTENCE_LENGTH)))];
}

/** The new sentences that are worth a note. If none stands out, the first new one. */
export function notesFrom(sentences: string[], known: string): string[] {
  const fresh = sentences.filter((sentence) => !known.includes(sentence));
  const telling = fresh.filter((sentence) => kindOf(sentence) && !sentence.endsWith("?"));
  return telling.length > 0 ? telling.slice(0, MAX_NOTES) : fresh.slice(0, 1);
}

const ends = (sentences: string[]): string[] =>
  sentences.length <= PER_SECTION ? sentences : [...sentences.slice(0, PER_SECTION - 2), ...sentences.slice(-2)];

/** A few sentences that match no kind, preferring those that share a word with the focus. */
function gist(sentences: string[], focus: string): string[] {
  const words = (focus.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? []).filter((word) => !/^(the|and)$/.test(word));
  const plain = sentences.filter((sentence) => !kindOf(sentence));
  const focused = plain.filter((sentence) => words.some((word) => sentence.toLowerCase().includes(word)));
  return ends(focused.length > 0 ? focused : plain);
}

/** Files each kind under the first heading that matches it. Everything else goes under the first heading. */
export function summarise(sentences: string[], headings: string[], focus: string): string {
  const sections = headings.map((_, index) => (index === 0 ? gist(sentences, focus) : []));
  for (const kind of KINDS) {
    const index = headings.findIndex((heading) => kind.heading.test(heading));
    sections[Math.max(0, index)]?.unshift(...ends(sentences.filter((sentence) => kindOf(sentence) === kind)));
  }
  const list = (index: number) => sections[index]?.map((sentence) => `- ${sentence}`).join("\n") || EMPTY_TEXT;
  return headings.map((heading, index) => `${heading}\n${list(index)}`).join("\n\n");
}
