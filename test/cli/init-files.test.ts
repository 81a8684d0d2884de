import { parse } from "dotenv";
import fc from "fast-check";
import JSON5 from "json5";
import { expect, test } from "vitest";
import { valueAt } from "../../common/json.js";
import { withSetting, withVariable } from "../../src/ops/settings/save.js";

const OWNERS = ["channels", "telegram", "owners"];

test.each([
  ["", []],
  ["// only a remark", []],
  ["{ /* } */ }", []],
  ["{ a: 'channels: {' // last\r\n}\r\n", []],
  ["{ tools: { channels: {} }, 'channels': { discord: { owners: [5] }, } }", []],
  ['{ channels: { "telegram": { owners: [ /* none */ ] } } }', []],
  ["{ channels: { telegram: { owners: [1 // Ann\n] } } }", [1]],
  ["{ channels: { telegram: { owners: [1, 2,], groups: [] } } }", [1, 2]],
])("an id is added to %j, and every character that was there stays", (text, before) => {
  const amended = withSetting(text, OWNERS, ["7"]);
  expect(valueAt(JSON5.parse(amended), OWNERS)).toEqual([...before, "7"]);
  const kept = [...text.replace(/\s/g, "")].map((character) => `\\u{${character.codePointAt(0).toString(16)}}`);
  expect(amended).toMatch(new RegExp(kept.join(".*?"), "su"));
  expect(amended).not.toMatch(text.includes("\r") ? /(?<!\r)\n/ : /\r/);
});

test("a variable is replaced on its own line, with its remark", () => {
  expect(withVariable("# A=0\r\nexport A = old # mine\r\nB=2", "A", "new")).toBe("# A=0\r\nexport A=new # mine\r\nB=2");
});

test("any value reads back as it was written, beside the others", () => {
  const readsBack = fc.property(fc.stringMatching(/^[ -[\]-_a-~]*$/), (value) => {
    expect(parse(withVariable("A=1\nB=2", "A", value))).toEqual({ A: value, B: "2" });
  });
  fc.assert(readsBack, { seed: 1, numRuns: 300 });
});
