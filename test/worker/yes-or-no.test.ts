import { expect, test } from "vitest";
import { yesOrNo } from "../../src/worker/yes-or-no.js";

test.each([
  [
    "approve",
    [
      "yes",
      "Yes.",
      "yes go ahead",
      "OK, do it please!",
      "@besom_bot y",
      "👍🏽",
      "ok👍",
      "네",
      "응 해줘",
      "Sí",
      "好的。",
    ],
  ],
  ["deny", ["no", "No, don’t do it", "nope, thanks", "아니요", "Нет", "❌"]],
  [
    undefined,
    ["", "please", "yes?", "yes but in /tmp", "no, use Python", "yes no", "yesterday", "not ok", "ok ".repeat(40)],
  ],
])("reads %s", (choice, texts) => {
  expect(texts.map((text) => [text, yesOrNo(text)])).toEqual(texts.map((text) => [text, choice]));
});
