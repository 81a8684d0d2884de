// Tells small talk, which needs nothing from the past, from a message with a topic.
import { isChatter, words } from "../text/words.js";
import { ABOUT_ONESELF, ASKING } from "./phrases.js";
import { dot } from "./vectors.js";

/** One of each kind. The model finds their like in other words and other languages. */
export const PLEASANTRIES = [
  "Hello, how are you?",
  "What are you up to?",
  "How is everything going?",
  "Good night, sleep well.",
  "I have to go now, see you.",
  "Thank you, that was kind.",
  "That's great news!",
  "Oh no, what a pity.",
  "I must be off.",
  "Okay, I understand.",
  "Are you there?",
];
const PLEASANTRY_COSINE = 0.5;
const MAX_SMALL_TALK_WORDS = 3;

/** Judged by the words that are neither chatter nor codes. A statement needs two. "Where do I work?" has none. */
export function mayBeSmallTalk(text: string): "surely" | "maybe" | "no" {
  const spelled = words(text).filter(({ stem }) => !/\d/.test(stem));
  const topical = spelled.filter((word) => !isChatter(word)).length;
  if (topical > MAX_SMALL_TALK_WORDS) return "no";
  const isAboutOneself = spelled.length > 0 && ABOUT_ONESELF.test(text);
  return topical >= 2 || (ASKING.test(text) && (topical > 0 || isAboutOneself)) ? "maybe" : "surely";
}

export const isPleasantry = (vector: Float32Array, pleasantries: Float32Array[]): boolean =>
  pleasantries.some((pleasantry) => dot(vector, pleasantry) >= PLEASANTRY_COSINE);
