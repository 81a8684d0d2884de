import { expect, test } from "vitest";
import { openToolbox } from "./open-toolbox.js";

const search = { provider: "searxng", url: "http://127.0.0.1/" };

test("each built-in tool has its place, its least role, and says whether it may be run again", async () => {
  const { toolbox } = openToolbox({ web: { search } });
  expect(
    (await toolbox.list()).map(({ definition, needs, repeatable }) => [definition.name, needs, repeatable]),
  ).toEqual([
    ["read", "member", true],
    ["write", "guest", false],
    ["edit", "guest", false],
    ["list", "member", true],
    ["search", "member", true],
    ["send_file", "member", true],
    ["exec", "owner", false],
    ["web_fetch", "member", true],
    ["web_search", "member", true],
    ["remember", "member", true],
    ["recall", "member", true],
    ["schedule", "guest", true],
    ["job", "member", true],
    ["delegate", "guest", false],
  ]);
  expect(await toolbox.find("gone__tool")).toBeUndefined();
});

test("the definitions of the file, command and web tools together stay under 750 tokens", async () => {
  const tools = await openToolbox({ web: { search } }).toolbox.list();
  const definitions = tools.map((tool) => tool.definition);
  const counted = definitions.filter(({ name }) => !["remember", "recall", "schedule", "job"].includes(name));
  expect(JSON.stringify(counted).length / 4).toBeLessThan(750);
});

test("what is switched off or not configured is not listed", async () => {
  expect(await openToolbox().names()).not.toContain("web_search");
  const off = { enabled: false };
  const { names } = openToolbox({ exec: off, web: { fetch: off, search: { ...search, ...off } } });
  expect(await names()).toEqual([
    "read",
    "write",
    "edit",
    "list",
    "search",
    "send_file",
    "remember",
    "recall",
    "schedule",
    "job",
    "delegate",
  ]);
});
