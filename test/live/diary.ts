// Messages of a given size in the model's tokens, each ending in a question that a tiny model answers briefly.

export const QUESTION = "Is the sky blue? Answer yes or no.";

const PEOPLE = ["my sister", "the neighbour", "a colleague", "my father", "the baker", "an old friend", "the doctor"];
const DEEDS = ["repaired", "painted", "borrowed", "sold", "cleaned", "found", "lost", "ordered", "carried"];
const THINGS = [
  "a ladder",
  "the blue bicycle",
  "some garden chairs",
  "a radio",
  "the kitchen table",
  "two lamps",
  "a tent",
  "the old boat",
];
const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"];
const TOKENS_PER_SENTENCE = 9.5;
let sentences = 0;

export function diary(tokens) {
  const pick = (words) => words[sentences % words.length];
  const told = Array.from({ length: tokens / TOKENS_PER_SENTENCE }, () => {
    sentences++;
    return `On ${pick(DAYS)} ${pick(PEOPLE)} ${pick(DEEDS)} ${pick(THINGS)}.`;
  });
  return `From my diary: ${told.join(" ")}\n\n${QUESTION}`;
}

/** Each digit is a token to this model, so besom's first estimate of such rows is about half of the truth. */
export function ledger(tokens) {
  const rows = Array.from({ length: tokens / 19 }, (_, row) => `2026-03-${10 + (row % 20)} ${1000 + row * 37}.50`);
  return `My expenses:\n${rows.join("\n")}\n\n${QUESTION}`;
}
