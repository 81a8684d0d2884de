// Which passages are worth bringing up unasked. What is attached is paid for on every later request, so in doubt, none.
import { sum } from "../../../common/compute.js";
import { isChatter, openingOf, type Word } from "../text/words.js";
import { bestFirst, type Candidate, charsToShow, neighbour } from "./candidates.js";
import type { Indexed } from "./index-file.js";
import type { Query } from "./query.js";

/** A question about something that the chat has named gets more room than a mere association. */
const ROOM = { answer: 1850, association: 1000, notes: 3000 };
const JUDGED = 5;
const SHORT_CHARS = 300;
/** A word is common in a chat if more than this share of the passages hold it. */
const COMMON_SHARE = 0.15;
/** A match by words comes along if it scores this share of the best. */
const WORDS_FLOOR = 0.4;
/** Against a standard deviation of meaning. Lengths are the logarithm of the characters that a passage takes. */
const WEIGHT = { words: 2, answerWords: 8, length: 1, noteLength: 0.5, crowding: 5, lasting: 0.5 };
/** How far below the best that chance gives a passage's meaning may stay, in standard deviations. */
const SLACK = { messages: 1.6, notes: 0.5, answer: -0.25 };
/** A note also stands out if its worth is this many standard deviations above that of the others. */
const NOTE_DEVIATIONS = 2;
/** A note with this score by words may plainly answer a question. Those `gap` below it in worth are then left out. */
const ANSWER = { words: 0.2, gap: 2 };

/** The kinds of fact that advice must heed. The model finds their like in other words and other languages. */
export const LASTING_FACTS = [
  "The user has an allergy or a medical condition.",
  "The user cannot eat or drink certain things.",
  "The user is afraid of something.",
  "The user cannot do that, and does not have it.",
  "The user owns and uses this device.",
  "The user lives there with family.",
  "The user must follow a rule.",
];
/** What can be said of a note whatever the message. `lasting` is in standard deviations, and `crowding` from 0 to 1. */
export type NoteTraits = { lasting: number; crowding: number };

/** One index's candidates for a new message. `size` is how many passages they were picked from. */
export type Pool = { query: Query; candidates: Candidate[]; size: number };

const formsOf = ({ stem, roots }: Word): string[] => [stem, ...roots, openingOf(stem)];
const topicalWords = ({ words }: Query): Word[] => words.filter((word) => !isChatter(word));

/** Nothing, unless one of the best passages shares more words with the message than chance would give. */
function byWords({ query, candidates, size }: Pool): Set<Candidate> {
  const topical = topicalWords(query);
  const telling = topical.filter(({ stem }) => query.frequency(stem) <= Math.max(4, size * COMMON_SHARE));
  const passages = candidates.map(({ passage }) => passage);
  const beside = (candidate: Candidate, distance: number): Indexed | undefined =>
    passages[neighbour(passages, candidates.indexOf(candidate), distance) ?? -1];

  // One word is enough only for a short question, or if it is a code. Otherwise, the more words a message has, the
  // more of them meet in some passage by accident.
  const asks = query.asks;
  const isCode = ({ stem }: Word): boolean => /\d{3}/.test(stem) && query.frequency(stem) > 0;
  const isPointed = topical.length <= 2 && (asks || telling.some(isCode));
  const needed = isPointed ? 1 : Math.min(4, Math.max(2, Math.ceil(topical.length / 6)));
  const chance = Math.log(Math.min(size, 2000) / 30);
  const forms = new Set(telling.flatMap(formsOf));
  const isOnTopic = (passage?: Indexed): boolean => passage?.terms.some((term) => forms.has(term)) ?? false;

  function isStrong(candidate: Candidate): boolean {
    const near = new Set([-1, 0, 1].flatMap((distance) => beside(candidate, distance)?.terms ?? []));
    // How unlikely it is, in nats, that these passages hold each word by chance.
    const shared = telling
      .flatMap((word) => formsOf(word).find((form) => near.has(form)) ?? [])
      .map((form) => Math.log((size + 1) / (query.frequency(form) || 1)));
    if (shared.length === 0 || sum(shared, (nats) => nats) < chance) return false;
    if (shared.length + Number(candidate.isByNamed) < needed) return false;
    // An echo of the message tells nothing, unless it is the same question, with its answer beside it.
    const addsWords = candidate.passage.length >= shared.length + 2 && isOnTopic(candidate.passage);
    return addsWords || (asks && shared.length > 1);
  }

  const ranked = bestFirst(
    candidates.filter(({ words }) => words > 0),
    ({ words }) => words,
  );
  if (!ranked.slice(0, JUDGED).some(isStrong)) return new Set();
  // A mere neighbour comes along if it is short, or the assistant's answer to a match.
  const isWorthIt = (candidate: Candidate): boolean =>
    candidate.passage.text.length <= SHORT_CHARS ||
    isOnTopic(candidate.passage) ||
    (candidate.passage.kind === "assistant" && isOnTopic(beside(candidate, -1)));
  return new Set(ranked.filter(({ words }) => words >= (ranked[0]?.words ?? 0) * WORDS_FLOOR).filter(isWorthIt));
}

/** The more passages there are, the nearer the nearest is by chance. */
function standsOut({ passage, meaning, cosine }: Candidate, size: number, slack: number): boolean {
  return passage.length >= 2 && cosine > 0 && meaning >= Math.max(1, Math.sqrt(2 * Math.log(size)) - slack);
}

function within(room: number, ranked: { passage: Indexed }[]): Indexed[] {
  let left = room;
  return ranked.flatMap(({ passage }) => {
    if (charsToShow(passage) > left) return [];
    left -= charsToShow(passage);
    return [passage];
  });
}

/** Best first, with the characters that they may take. By meaning alone, only what a user said comes up. */
export function messagesToBringUp(pool: Pool): { passages: Indexed[]; room: number } {
  const strong = byWords(pool);
  const isAnswer = strong.size > 0 && pool.query.asks;
  const chosen = pool.candidates.filter(
    (each) => strong.has(each) || (each.passage.kind === "user" && standsOut(each, pool.size, SLACK.messages)),
  );
  const room = isAnswer ? ROOM.answer : ROOM.association;
  const score = ({ passage, words, meaning, isByNamed, when }: Candidate): number =>
    meaning -
    WEIGHT.length * Math.log(charsToShow(passage)) +
    (isAnswer ? WEIGHT.answerWords * words + 2 * Number(isByNamed) + (when ? 3 : 0) : WEIGHT.words * words);
  return { passages: within(room, bestFirst(chosen, score)), room };
}

/** Best first. Of notes that are equally near, a lasting fact says more than an event, and one of a kind than one of many. */
export function notesToBringUp(pool: Pool, traitsOf: (note: Indexed) => NoteTraits): Indexed[] {
  const strong = byWords(pool);
  const facts = pool.candidates.filter(({ passage }) => !passage.text.startsWith("#"));
  const notes = facts.map((candidate) => {
    const { passage, words, meaning } = candidate;
    const { lasting, crowding } = traitsOf(passage);
    const prior =
      WEIGHT.lasting * lasting - WEIGHT.crowding * crowding - WEIGHT.noteLength * Math.log(charsToShow(passage));
    return { passage, candidate, worth: meaning + WEIGHT.words * words + prior };
  });
  const mean = sum(notes, ({ worth }) => worth) / notes.length;
  const deviation = Math.sqrt(sum(notes, ({ worth }) => (worth - mean) ** 2) / notes.length);
  const chosen = notes.filter(
    ({ candidate, passage, worth }) =>
      strong.has(candidate) ||
      standsOut(candidate, pool.size, SLACK.notes) ||
      (passage.length >= 2 && candidate.meaning > 0 && worth > mean + NOTE_DEVIATIONS * deviation),
  );
  const ranked = bestFirst(chosen, ({ worth }) => worth);
  const answer = ranked.find(
    ({ candidate }) =>
      pool.query.asks &&
      strong.has(candidate) &&
      candidate.words >= ANSWER.words &&
      standsOut(candidate, pool.size, SLACK.answer),
  );
  return within(ROOM.notes, answer ? ranked.filter(({ worth }) => worth >= answer.worth - ANSWER.gap) : ranked);
}
