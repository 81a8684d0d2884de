import { expect, test } from "vitest";
import { reasoningFilters } from "../../src/model/reasoning-tags.js";

function run(written: string, size: number, newFilter = reasoningFilters("deepseek-r1")) {
  const pieces: string[] = [];
  const filter = newFilter((piece) => pieces.push(piece));
  for (let at = 0; at < written.length; at += size) filter.push(written.slice(at, at + size));
  const streamed = pieces.join("");
  return { answer: filter.end(), previewed: pieces.join(""), streamed };
}

const SIZES = [1, 2, 3, 7, 1000];

test.each([
  ["<think>Be short.</think>\n\nLisbon.", "Lisbon."],
  ["\n<THINKING>\nBe short.\n</THINKING>Lisbon.", "Lisbon."],
  ["<thought> hmm</thought><think></think> Lisbon.", "Lisbon."],
  ["Be short.</think>Lisbon.", "Lisbon."],
  ["Be short\n</think>\n\nLisbon.", "Lisbon."],
  ["</think>Lisbon.", "Lisbon."],
  ["<think>Be short, and", ""],
  ["<think>They ask about `</think>` here.</think>It ends reasoning.", "It ends reasoning."],
  ["Let me see.\n<think>Be short.</think>Lisbon.", "Let me see.\nLisbon."],
  ["Lisbon.\n<think>Was that", "Lisbon.\n"],
])("the reasoning in %j is in no preview and no answer, however it is split", (written, answer) => {
  for (const size of SIZES) expect(run(written, size)).toMatchObject({ answer, previewed: answer });
});

test.each([
  "Models wrap it in <think>...</think> tags.",
  "Use `<think>` to open it and `</think>` to close it.",
  "It ends with </think>, as a rule.",
  'The closing tag is "</think>"',
  "<think> and </think> are its tags.",
  "There are two. <think> opens it.\n</think> closes it.",
  "Like so:\n```xml\n<think>\nSome reasoning.\n</think>\n```\nSee?",
  "Like so:\n\n    <think>Some reasoning.</think>",
  " a < b, <thin and <b>bold</b> <",
])("%j stays as it was written", (written) => {
  for (const size of SIZES) expect(run(written, size)).toMatchObject({ answer: written, previewed: written });
});

test("text is held back only for a model that may leave out the opening tag", () => {
  const plain = reasoningFilters("plain");
  expect(run("Lisbon.", 3, plain).streamed).toBe("Lisbon.");
  expect(run("Be short.</think>Lisbon.", 3, plain).answer).toBe("Lisbon.");
  expect(run("Be short.</think>Lisbon.", 3, plain).previewed).toBe("Lisbon.");

  const suspected = reasoningFilters("qwen3-8b");
  expect(run("Lisbon.", 3, suspected).streamed).toBe("");
  expect(run("Lisbon.", 3, suspected).streamed).toBe("Lisbon.");
});
