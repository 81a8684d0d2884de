import { expect, test } from "vitest";
import { coerceInput } from "../../src/tools/coerce.js";

const number = { type: "number" };
const point = { type: "object", properties: { x: number }, required: ["x"] };
const coerced = (schema, value, required = []) =>
  coerceInput({ value }, { type: "object", properties: { value: schema }, required, $defs: { point } });

test.each([
  [number, " -2.5", -2.5],
  [{ type: "integer" }, "2000", 2000],
  [{ type: "boolean" }, "False", false],
  [{ type: "string" }, 7, "7"],
  [{ enum: [1, 2] }, "2", 2],
  [{ type: "array", items: number }, '[1, "2"]', [1, 2]],
  [{ anyOf: [{ $ref: "#/$defs/point" }, { type: "null" }] }, '{"x": "1"}', { x: 1 }],
  [{ type: "object", additionalProperties: number }, { a: "1", b: null }, { a: 1 }],
])("for %j, %j is read as %j", (schema, given, value) => {
  expect(coerced(schema, given)).toEqual({ value });
});

test.each([
  [{ type: ["string", "number"] }, "7"],
  [{}, "7"],
  [{ type: "string" }, '{"a": 1}'],
  [{ type: "string" }, ""],
  [{ type: "string" }, "null"],
  [{ type: "string" }, 1.1],
  [{ type: ["string", "null"] }, null],
  [{ type: "integer" }, "2.5"],
  [{ type: "boolean" }, "1"],
  [{ type: "array" }, "a, b"],
  [{ $ref: "#/properties/value" }, "7"],
  ...["1,000", "007", "0x10", "12345678901234567890"].map((text) => [number, text]),
])("for %j, %j is left as it is", (schema, value) => {
  expect(coerced(schema, value)).toEqual({ value });
});

test.each([null, "", "null"])("%j unsets an optional number, and not a required one", (value) => {
  expect(coerced(number, value)).toEqual({});
  expect(coerced(number, value, ["value"])).toEqual({ value });
});
