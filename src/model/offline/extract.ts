// Upkeep without a language model: sentences are picked by their wording, and never rewritten.
import { clip, oneLine } from "../../../common/text.js";
import { withoutTags } from "../../context/frames.js";

const MAX_SENTENCE_LENGTH = 240;
const MAX_NOTES = 6;
const PER_SECTION = 5;
const NOTHING = "Nothing that the offline rules can find.";

/** The first kind whose wording a sentence has is its kind. */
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
    .filter((sentence) => /\p{L}/u.test(sentence) && !sentence.startsWith("#") && sentence !== NOTHING);
  return [...new Set(sentences.map((sentence) => clip(sentence, MAX_SENTENCE_LENGTH)))];
}

/** What is worth a note and is not in `known`. If no sentence stands out, the first that was said. */
export function notesFrom(sentences: string[], known: string): string[] {
  const fresh = sentences.filter((sentence) => !known.includes(sentence));
  const telling = fresh.filter((sentence) => kindOf(sentence) && !sentence.endsWith("?"));
  return telling.length > 0 ? telling.slice(0, MAX_NOTES) : fresh.slice(0, 1);
}

/** The oldest and the newest: what set the course, and where things stand. */
const ends = (sentences: string[]): string[] =>
  sentences.length <= PER_SECTION ? sentences : [...sentences.slice(0, PER_SECTION - 2), ...sentences.slice(-2)];

/** A few sentences of no kind: those that share a word with the focus, if any do. */
function gist(sentences: string[], focus: string): string[] {
  const words = (focus.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? []).filter((word) => !/^(the|and)$/.test(word));
  const plain = sentences.filter((sentence) => !kindOf(sentence));
  const focused = plain.filter((sentence) => words.some((word) => sentence.toLowerCase().includes(word)));
  return ends(focused.length > 0 ? focused : plain);
}

/** Each kind goes under the first heading that names it. The gist, and a kind that none names, go under the first. */
export function summarise(sentences: string[], headings: string[], focus: string): string {
  const sections = headings.map((_, index) => (index === 0 ? gist(sentences, focus) : []));
  for (const kind of KINDS) {
    const index = headings.findIndex((heading) => kind.heading.test(heading));
    sections[Math.max(0, index)]?.unshift(...ends(sentences.filter((sentence) => kindOf(sentence) === kind)));
  }
  return headings
    .map((heading, index) => `${heading}\n${sections[index]?.map((sentence) => `- ${sentence}`).join("\n") || NOTHING}`)
    .join("\n\n");
}
