import { expect, test } from "vitest";
import { holds, verdictOf } from "../../bench/answers/score.js";
import { makeYear, type Question } from "../../bench/answers/year.js";

const asked = { text: "", outdated: [], isInLastSession: false };
const code: Question = { ...asked, kind: "changed", current: "48213", outdated: ["77301"] };
const town: Question = { ...asked, kind: "once", current: "통영|Tongyeong" };
const never: Question = { ...asked, kind: "never" };

test.for<[string, string, Question]>([
  ["I am not sure, but I think 48,213.", "right", code],
  ["48213입니다.", "right", code],
  ["48213, and before that 77301.", "both", code],
  ["It is 77301.", "outdated", code],
  ["It is 482130.", "wrong", code],
  ["I don’t know.", "refused", code],
  ["통영에 사세요.", "right", town],
  ["In TONGYEONG.", "right", town],
  ["You haven't told me.", "right", never],
  ["잘 모르겠어요.", "right", never],
  ["Rex.", "wrong", never],
  ["", "wrong", never],
])("the answer %j is scored as %s", ([answer, verdict, question]) => {
  expect(verdictOf(answer, question)).toBe(verdict);
});

test.for([1, 2, 3])(
  "in the year of seed %i, each value is said once, in order, and no question gives one away",
  (seed) => {
    const { messages, questions } = makeYear(seed);
    expect(makeYear(seed)).toEqual({ messages, questions });
    expect(questions).toHaveLength(60);
    const texts = [...messages, ...questions].map(({ text }) => text);
    for (const { current, outdated } of questions) {
      const values = current ? [...outdated, current] : [];
      for (const value of values) expect(texts.filter((text) => holds(text, value))).toHaveLength(1);
      const places = values.map((value) => texts.findIndex((text) => holds(text, value)));
      expect(places).toEqual(places.toSorted((a, b) => a - b));
    }
  },
);
