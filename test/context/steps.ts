// Random chats, for the property tests of the pure functions and of the whole product.
import fc from "fast-check";
import { filler } from "../support/script.js";

const SCRIPTS = [
  filler(400).slice(7),
  "내일 정원에 물을 줍니다. ",
  "庭に水をやる。",
  "Полью сад. ",
  "🐝👩‍👩‍👧",
  '{"id":"A-17","n":[1,2]}\n',
];

/** Text in one script or another, cut anywhere between characters. */
const words = (longest) =>
  fc
    .tuple(fc.constantFrom(...SCRIPTS), fc.integer({ min: 1, max: longest }), fc.boolean())
    .map(([script, size, isFull]) => {
      const length = isFull ? longest - size + 1 : size;
      return script
        .repeat(Math.ceil(length / script.length))
        .slice(0, length)
        .replace(/[\ud800-\udbff]$/, "");
    });

export const PICTURE = "a picture";

export function actions(longestOutput, count) {
  const output = fc.oneof(
    { weight: 4, arbitrary: words(3000) },
    { weight: 2, arbitrary: words(longestOutput) },
    { weight: 1, arbitrary: fc.constant(PICTURE) },
  );
  const rarely = fc.integer({ min: 0, max: 6 }).map((roll) => roll === 3);
  const turn = fc.record({
    kind: fc.constant("turn"),
    text: words(2000),
    hasPicture: rarely,
    /** Each step's parallel calls, by their outputs. */
    steps: fc.array(fc.array(output, { minLength: 1, maxLength: 3 }), { maxLength: 3 }),
    reply: words(1500),
    /** The provider calls the turn's last request too long. */
    isRefused: rarely,
    /** The process dies in the turn's last call. */
    crashes: rarely,
  });
  const other = fc.record({ kind: fc.constantFrom("compact", "pause", "undo", "restart"), crashes: rarely });
  return fc.array(fc.oneof({ weight: 3, arbitrary: turn }, { weight: 2, arbitrary: other }), {
    minLength: count,
    maxLength: count,
  });
}

/** The results that a pruning round between turns has touched, though they belong to the last three steps before it. */
export const protectedButPruned = (entries) =>
  entries.flatMap(({ kind, reason, midTurn, replacements }, index) => {
    if (kind !== "projection" || reason !== "prune" || midTurn) return [];
    const thirdLast = entries
      .slice(0, index)
      .filter((entry) => entry.kind === "assistant")
      .at(-3);
    return replacements.filter(({ seq }) => seq > (thirdLast?.seq ?? 0) || entries[seq - 1].kind !== "result");
  });

export const editsIn = (entries) =>
  entries.filter(({ kind }) => ["prefix", "compaction", "undo", "projection"].includes(kind)).length;
