import { describe, expect, test } from "vitest";
import { withoutSilence, withoutSilenceSoFar } from "../../src/context/silence.js";

const prefixesOf = (text) => Array.from({ length: text.length + 1 }, (_, length) => text.slice(0, length));

describe.each(["NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP"])("%s", (marker) => {
  const fill = (template) => template.replaceAll("§", marker);

  test.each([
    ...["§", " §.\n", "**§**", "`§`", '"§"', "[§]", ".§", "§\n\n§", "```\n§\n```", marker.toLowerCase()],
    ...['{"action": "§"}', '```json\n{"action":"§"}\n```'],
  ])("%j shows nothing, at any point of its stream", (template) => {
    expect(withoutSilence(fill(template))).toBe("");
    expect(prefixesOf(fill(template)).map(withoutSilenceSoFar).join("")).toBe("");
  });

  test.each([
    ["Nothing has changed.\n\n§", "Nothing has changed."],
    ["Nothing has changed. §", "Nothing has changed."],
    ["Nothing has changed.§", "Nothing has changed."],
    ["Nothing has changed §", "Nothing has changed"],
    ["Nichts Neues damit §", "Nichts Neues damit"],
    ["Rien n'a changé §", "Rien n'a changé"],
    ["Done ✅ **§**.", "Done ✅"],
    ["変更なし。§", "変更なし。"],
    ["§\nThe disk is full.", "The disk is full."],
    ["§ The disk is full.", "The disk is full."],
    ["§ — the disk is full.", "the disk is full."],
    ["**§**: the disk is full.", "the disk is full."],
    ["One.\n\n§\n\nTwo.", "One.\n\nTwo."],
    ["§\n\nOne.\n\n§\n§", "One."],
    ["```\ncode\n```\n§", "```\ncode\n```"],
  ])("the words of %j are delivered, and its stream shows no more than them", (template, words) => {
    expect(withoutSilence(fill(template))).toBe(words);
    for (const prefix of prefixesOf(fill(template))) {
      const shown = withoutSilenceSoFar(prefix).replace(/\s*\*+$/, "");
      expect(words.slice(0, shown.length)).toBe(shown);
    }
  });

  test.each([
    "§ is what I write when nothing needs saying.",
    "§는 침묵 표시입니다.",
    "When nothing needs saying, I reply §.",
    "Tell it to answer with §",
    ...["Dann antworte mit §", "Réponds simplement §", "Responde con §", "Просто ответь §", "没事就回复§"],
    "Write this:\n\n§",
    "Write `§`",
    "Like so.\n\n`§`",
    "Like so.\n```\n§\n```\nThat is all.",
    "Like so.\n\n~~~\nfirst.\n§",
    "Like so.\n\n    §",
    "There are two.\n- §\n- §",
    "There are two.\n1. §\n2. §",
    "§, § and others are markers.",
    "§_ADDRESS is unset. So is MY_§",
    "Mail from §@example.com came.",
  ])("%j stays as it is", (template) => {
    expect(withoutSilence(fill(template))).toBe(fill(template));
  });

  test("one that is spoken of stays while another ends the reply", () => {
    expect(withoutSilence(fill("I write § to be quiet.\n\n§"))).toBe(fill("I write § to be quiet."));
  });
});

test.each(["No", "NO, that is wrong", "Take plan A.", "Hello", "👍", "42"])("%j is not held back", (text) => {
  expect(withoutSilenceSoFar(text)).toBe(text);
});
