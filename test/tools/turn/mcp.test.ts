import { expect, test } from "vitest";
import { z } from "zod";
import { intendedCall, lookUp } from "../../../src/tools/mcp/lookup.js";
import { use } from "../../support/script.js";
import { until } from "../../support/until.js";
import { GUEST, startWorld } from "../../support/world.js";
import { serveEverything } from "../serve-everything.js";

const namesIn = ({ body }) => body.tools.map(({ name }) => name).filter((name) => /^mcp_|__/.test(name));
const lastResult = ({ body }) => JSON.stringify(body.messages.at(-1));

test("a server that is down shows in /status, and once it is up it reaches a chat whose cache is warm", async () => {
  const first = await serveEverything();
  await first.close();
  const world = await startWorld({ settings: { mcpServers: { web: { url: first.url, tools: ["echo"] } } } });
  expect(namesIn(await world.ask("hello"))).toEqual([]);
  expect(await world.status()).toMatch(/MCP: web is down. .*ECONNREFUSED/);
  expect(await world.status(GUEST)).toMatch(/MCP: web is down.$/m);

  const second = await serveEverything(first.port);
  await world.running.serving.mcp.retry({ atOnce: true });
  await until(() => world.logged("MCP server available").length);
  expect(namesIn(await world.ask("and now?"))).toEqual(["web__echo"]);
  expect(await world.status()).not.toContain("MCP");
  await second.close();
  expect(await world.status()).toContain("MCP: web is down");
});

test("many tools are looked up, from an unchanged prefix, and called with a direct call's rights and approvals", async () => {
  const { url } = await serveEverything(0, (server) => {
    for (let index = 0; index < 60; index++) {
      const tool = { description: `Closes a ticket in queue ${index}.`, inputSchema: { ticket: z.number() } };
      server.registerTool(`close_${index}`, tool, ({ ticket }) => ({
        content: [{ type: "text", text: `Closed ${ticket}` }],
      }));
    }
  });
  const world = await startWorld({ settings: { mcpServers: { web: { url } } } });
  const close = () => use("mcp_call", { tool: "web__close_7", input: '{"ticket": "12"}' });
  const last = await world.ask("close it", {
    steps: [use("mcp_find", { query: "closing tickets, queue 7" }), close()],
  });
  const [first, second] = world.requests("turn");
  expect(namesIn(first)).toEqual(["mcp_find", "mcp_call"]);
  expect(lastResult(second)).toMatch(/mcp_call[^:]*:\\n\{\\"name\\":\\"web__close_7.*ticket/);
  expect(lastResult(last)).toContain("Closed 12");
  expect(last.usage.cache_read_input_tokens).toBe(second.tokens);

  expect(lastResult(await world.ask("me too", { user: GUEST, steps: [close()] }))).toContain(
    "web__close_7 is only for",
  );
  world.script.push(close());
  expect((await world.send("again", { awaits: /\?/ })).text).toMatch(/Use web__close_7\?.*"ticket": 12/s);
});

const definitions = [
  ["git__createIssue", "Opens a new issue."],
  ["git__list_issues", "Shows what was created."],
  ["mail__search", "Finds letters."],
].map(([name, description]) => ({ name, description, inputSchema: {} }));

test.each([
  ["create an issue", /^Run.*\n.*createIssue.*\n.*list_issues.*$/],
  ["mail__search, list_issues", /^Run.*\n.*list_issues.*\n.*mail__search.*$/],
  ["Git", /\ngit__createIssue: Opens a new issue.\ngit__list_issues: Shows what was created.$/],
  ["weather", /^No tool matches.*\ngit \(2\): createIssue list_issues\nmail \(1\): search$/],
])("a lookup of %s", (query, found) => expect(lookUp(definitions, query)).toMatch(found));

test("mcp_call takes its input in any clear form, and stands for no built-in tool", () => {
  const meant = (input) => intendedCall({ name: "mcp_call", input });
  for (const form of [{ input: '{"a":1}' }, { input: { a: 1 } }, { a: 1 }])
    expect(meant({ tool: "s__t", ...form })).toEqual({ name: "s__t", input: { a: 1 } });
  expect(() => meant({ tool: "s__t", input: "{a" })).toThrow("valid JSON object");
  expect(meant({ tool: "exec" }).name).toBe("mcp_call");
});

test("a lookup goes by what a tool needs as well, since descriptions may be terse", () => {
  const tools = [
    ["pw__click", "Click on a web page", ["target"]],
    ["pw__close", "Close all open tabs", undefined],
    ["pw__navigate", "Navigate to a URL", ["url"]],
  ].map(([name, description, required]) => ({ name, description, inputSchema: { required } }));
  expect(lookUp(tools, "open a web page url")).toMatch(/^Run one.*if none fits.*\n.*pw__navigate/);
});
