// Scores an answer, and the request that led to it, by the values that they hold.
import type { Question } from "./year.js";

export const VERDICTS = ["right", "both", "outdated", "refused", "wrong"] as const;
export type Verdict = (typeof VERDICTS)[number];
export type Held = "current" | "both" | "outdated" | "neither";

const DOES_NOT_KNOW = new RegExp(
  [
    "(n't|not|cannot) (actually |currently |seem to )?(know|have|recall|remember|find|see|sure)\\b",
    "(n't|not|never) (ever |yet |been )?(told|tell|said|say|mention|share|give)",
    "\\bno (idea|record|information|note|mention|memory)|nothing (about|on|in)\\b|\\bunknown\\b",
    "모르|몰라|모릅|알 수 없|(기록|정보|기억|적)[이가은는에]? 없|찾[을지] (수 없|못)|알지 못|주[시셨]?지 않|안 (알려|말해)",
  ].join("|"),
  "i",
);

/** A value counts as a whole word, in any case, with a plural's ending or a Korean particle. */
export function holds(text: string, value: string): boolean {
  const withPlainNumbers = text.replace(/(?<=\d),(?=\d{3})/g, "");
  return new RegExp(`(?<![a-z\\d])(${value})s?(?![a-z\\d])`, "i").test(withPlainNumbers);
}

export function valuesIn(text: string, { current, outdated }: Question): Held {
  const hasOutdated = outdated.some((value) => holds(text, value));
  if (current && holds(text, current)) return hasOutdated ? "both" : "current";
  return hasOutdated ? "outdated" : "neither";
}

export function verdictOf(answer: string, question: Question): Verdict {
  const held = valuesIn(answer, question);
  if (held === "current") return "right";
  // Code cannot tell which of two values an answer stands by, so a tie is never right.
  if (held !== "neither") return held;
  if (!DOES_NOT_KNOW.test(answer.replaceAll("’", "'"))) return "wrong";
  return question.kind === "never" ? "right" : "refused";
}
