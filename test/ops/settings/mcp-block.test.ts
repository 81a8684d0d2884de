import { expect, test } from "vitest";
import { Home } from "../../../src/config/home.js";
import { checkSettings } from "../../../src/ops/settings/check.js";
import { parseJson5 } from "../../../src/ops/settings/json5.js";
import { enabledServers } from "../../../src/tools/mcp/settings.js";

const url = "https://tracker.example/mcp";
const variable = (inner: string) => `\${${inner}}`;

function serversOf(typed: object) {
  const { settings, problems } = checkSettings(typed);
  expect(problems).toEqual([]);
  const env = { HOME: "/home/me", API_KEY: "k" };
  return Object.fromEntries(enabledServers({ settings, env, home: new Home("/besom") }));
}

const block = { "github.com/o/a server": { url } };
test.each([
  { mcpServers: block },
  { servers: block, inputs: [] },
  { mcp: { servers: block } },
  { tools: { mcp: { mcpServers: block } } },
  { tools: { mcp: { servers: { mcpServers: block } } } },
])("a block is found wherever it was pasted: %j", (typed) => expect(serversOf(typed)).toMatchObject(block));

test.each([
  [
    { type: "streamable-http", url, timeout: 60 },
    { type: "http", timeout: 60_000 },
  ],
  [
    { transportType: "SSE", serverUrl: url, timeout: 30_000 },
    { type: "sse", url, timeout: 30_000 },
  ],
  [
    { type: "local", command: ["npx", "-y", "a"], environment: { PORT: 80 } },
    { args: ["-y", "a"], env: { PORT: "80" } },
  ],
  [
    { command: "npx -y a", disabled: false, autoApprove: [], description: "A." },
    { command: "npx", args: ["-y", "a"] },
  ],
  [
    { url, tools: ["*"], disabledTools: ["drop"], oauth: { scopes: ["a", "b"] } },
    { excludeTools: ["drop"], oauth: { scope: "a b" } },
  ],
  [
    { command: "a", env: { A: variable("env:API_KEY"), B: variable("input:api-key"), C: variable("UNSET:-c") } },
    { env: { A: "k", B: "k", C: "c" } },
  ],
  [
    { command: "~/a", args: [variable("API_KEY"), variable("OWN"), variable("workspaceFolder")], env: { OWN: "1" } },
    { command: "/home/me/a", args: ["k", variable("OWN"), "/besom/workspace"] },
  ],
  [{ url: `${url}?key=${variable("API_KEY")}` }, { url: `${url}?key=k` }],
])("another client's form is understood: %j", (written, meant) => {
  expect(serversOf({ mcpServers: { a: written } }).a).toMatchObject(meant);
});

test("a server that is off is not started, and needs none of its variables", () => {
  const env = { KEY: variable("UNSET") };
  const mcpServers = { a: { command: "a", env, disabled: true }, b: { command: "b", enabled: false } };
  expect(serversOf({ mcpServers })).toEqual({});
});

test("a typo is refused at the place where it stands, and a key without effect gets a warning", () => {
  expect(checkSettings({ mcpServers: { a: { url, rol: "guest" } } }).problems).toEqual([
    "mcpServers.a.rol: is not a setting. Did you mean role?",
  ]);
  expect(checkSettings({ mcpServers: { a: { url } }, tools: { mcp: { servers: { a: { url } } } } }).problems).toEqual([
    "mcpServers.a: is set twice. Keep one.",
  ]);
  expect(checkSettings({ mcpServers: { a: { url, autoApprove: ["drop"] } } }).warnings[0]).toContain("a.autoApprove");
});

test("a block that was pasted with its outer braces gets a hint", () => {
  expect(parseJson5('{ backup: {} }\n{ "mcpServers": {} }').problems[0]).toContain("without the braces around it");
});
