import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { referenceFiles } from "../../../scripts/reference.js";
import { PROVIDERS } from "../../../src/model/registry/providers.js";
import { VARIABLES } from "../../../src/ops/settings/environment.js";
import { jsonSchema, outline } from "../../../src/ops/settings/schema.js";

test.each(Object.entries(referenceFiles()))("%s is as `npm run docs` makes it", (path, text) => {
  expect(readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8")).toBe(text);
});

test("every setting is described", () => {
  const bare = outline(jsonSchema()).filter(({ schema }) => !schema.properties && !schema.description);
  expect(bare.map(({ path }) => path.join("."))).toEqual([]);
});

test.each(PROVIDERS)("every variable of provider $name is described", (provider) => {
  const { keyVariables = [], tokenVariable, urlVariable } = provider;
  expect([...keyVariables, tokenVariable, urlVariable].filter((name) => name && !VARIABLES[name])).toEqual([]);
});
