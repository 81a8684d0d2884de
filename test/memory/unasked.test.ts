import { expect, test } from "vitest";
import { notesToBringUp } from "../../src/memory/search/unasked.js";
import { words } from "../../src/memory/text/words.js";

/** The given notes among a hundred whose meanings scatter around nothing. */
function broughtUp(message: string, notes: Record<string, { meaning: number; words?: number; lasting?: number }>) {
  const others = Array.from({ length: 100 }, (_, at) => [`other note ${at}`, { meaning: (at % 3) - 1 }]);
  const candidates = [...Object.entries(notes), ...others].map(([text, scores], id) => {
    const terms = words(text).map(({ stem }) => stem);
    return { passage: { id, thread: id, text, terms, length: terms.length }, cosine: 0.1, words: 0, ...scores };
  });
  const query = { asks: message.endsWith("?"), words: words(message), frequency: () => 1 };
  const traitsOf = ({ text }) => ({ lasting: notes[text]?.lasting ?? 0, crowding: 0 });
  return notesToBringUp({ query, candidates, size: candidates.length }, traitsOf).map(({ text }) => text);
}

test("only notes that stand out are brought up, and a lasting fact does so sooner than an event", () => {
  const notes = {
    "ate noodles": { meaning: 1.2 },
    "nut allergy": { meaning: 1.2, lasting: 4 },
    "colour blind": { meaning: 0, lasting: 6 },
  };
  expect(broughtUp("Suggest a dinner", notes)).toEqual(["nut allergy"]);
  expect(broughtUp("Suggest a dinner", {})).toEqual([]);
});

test("a note that plainly answers a question comes without the faint associations", () => {
  const notes = { "the door code is 7315 for now": { meaning: 6, words: 0.6 }, "keys hang upstairs": { meaning: 3.5 } };
  expect(broughtUp("door code?", notes)).toEqual(["the door code is 7315 for now"]);
  expect(broughtUp("door code trouble", notes)).toHaveLength(2);
});
