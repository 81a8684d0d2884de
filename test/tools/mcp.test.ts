import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { describe, expect, test } from "vitest";
import { tools } from "../../src/config/tools.js";
import { prefixFor, toDefinition } from "../../src/tools/mcp/definition.js";
import { toOutcome } from "../../src/tools/mcp/result.js";
import { tempFolder } from "../support/folder.js";
import { until } from "../support/until.js";
import { openToolbox, textOf } from "./open-toolbox.js";
import { serve } from "./serve.js";
import { serveEverything } from "./serve-everything.js";

const program = (name: string) => resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

async function connect(servers: object, awaited: string, env = {}) {
  const opened = openToolbox({ mcp: { servers } }, env);
  await until(() => opened.toolbox.find(awaited));
  return opened;
}

describe("a stdio server", () => {
  test("gives its tools to owners, gets only its own environment, and its pictures come through", async () => {
    const all = { command: process.execPath, args: [program("everything")], env: { TOKEN: `\${MY_TOKEN}` } };
    const { toolbox, run, text } = await connect({ all }, "all__echo", { MY_TOKEN: "mine", ANTHROPIC_API_KEY: "hush" });
    expect((await toolbox.find("all__echo"))?.needs).toBe("owner");
    expect(await run("all__echo", { message: "hi" })).toMatchObject({
      parts: [{ text: "Echo: hi" }],
      source: "MCP server all",
      untrusted: true,
    });
    const { HOME, LOGNAME, PATH, SHELL, TERM, USER, __CF_USER_TEXT_ENCODING, ...rest } = JSON.parse(
      await text("all__get-env", {}),
    );
    expect(rest).toEqual({ TOKEN: "mine" });
    expect((await run("all__get-tiny-image", {})).parts).toMatchObject([{ type: "text" }, { type: "image" }]);
    expect(await run("all__get-sum", { a: "x" })).toMatchObject({ isError: true, untrusted: true });
  });

  test("asks before a call that is not read-only, once outside text is in view", async () => {
    const files = { command: process.execPath, args: [program("filesystem"), tempFolder()] };
    const { prepare } = await connect({ files }, "files__write_file");
    const provenance = { own: [], untrusted: [{ text: "a page", level: true as const }] };
    const untrusted = { untrustedInView: { ...provenance, level: true as const, turn: provenance } };
    const input = { path: "a.txt", content: "door\u202E code" };
    expect((await prepare("files__write_file", input)).approval).toBeUndefined();
    expect((await prepare("files__read_text_file", input, untrusted)).approval).toBeUndefined();
    expect((await prepare("files__write_file", input, untrusted)).approval).toEqual({
      question: expect.stringMatching(/^Use files__write_file\?.*a\.txt.*door⟦U\+202E⟧ code/s),
      standing: "MCP tool: files__write_file",
    });
  });

  test("is started again after it dies, keeps its tools meanwhile, and ends with the toolbox", async () => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, "a.txt"), "hello");
    const args = ["-c", 'echo $$ > pid; exec "$@"', "sh", process.execPath, program("filesystem"), cwd];
    const files = { command: "sh", args, cwd, role: "guest" };
    const { toolbox, text, log, names } = await connect({ files }, "files__read_text_file");
    const pid = () => Number(readFileSync(join(cwd, "pid"), "utf8"));
    const listed = await names();
    expect(await toolbox.find("files__read_text_file")).toMatchObject({ needs: "guest", repeatable: true });
    expect(await toolbox.find("files__write_file")).toMatchObject({ repeatable: false });
    expect(log.lines).toEqual([]);
    process.kill(pid(), "SIGKILL");
    await until(() => log.lines.some(({ msg }) => msg === "MCP server unavailable"));
    expect(await names()).toEqual(listed);
    expect(await text("files__read_text_file", { path: join(cwd, "a.txt") })).toBe("hello");
    await toolbox.close();
    expect(() => process.kill(pid(), 0)).toThrow("ESRCH");
  });
});

describe("an HTTP server", () => {
  test("gets its headers, offers only the chosen tools in order, and its changes are picked up", async () => {
    const { url, seen, servers } = await serveEverything();
    const web = { url, headers: { authorization: "Bearer k" }, tools: ["get-sum", "echo", "late"] };
    const { names, toolbox } = await connect({ web }, "web__echo");
    expect((await names()).filter((name) => name.includes("__"))).toEqual(["web__echo", "web__get-sum"]);
    expect(seen.requests.every(({ headers }) => headers.authorization === "Bearer k")).toBe(true);
    await until(() => seen.requests.some(({ method }) => method === "GET"));
    const late = servers[0].registerTool("late", {}, () => ({ content: [] }));
    await until(() => toolbox.find("web__late"));
    late.remove();
    await until(async () => !(await toolbox.find("web__late")));
  });

  test("that speaks only the older SSE transport is reached without being told so", async () => {
    let transport: SSEServerTransport;
    const { url } = await serve((request, response) => {
      if (request.url.startsWith("/messages")) return transport.handlePostMessage(request, response);
      if (request.method !== "GET") return response.writeHead(405).end();
      transport = new SSEServerTransport("/messages", response);
      return createServer().server.connect(transport);
    });
    const { text } = await connect({ old: { url, tools: ["e*"], excludeTools: ["get-*"] } }, "old__echo");
    expect(await text("old__echo", { message: "hi" })).toBe("Echo: hi");
  });

  test("that has forgotten the session runs the call in a new one", async () => {
    const { url, sessions } = await serveEverything();
    const { text } = await connect({ web: { url } }, "web__echo");
    sessions.clear();
    expect(await text("web__echo", { message: "again" })).toBe("Echo: again");
  });

  test("that is down fails its calls, and is found again once it is up", async () => {
    const first = await serveEverything();
    const { run } = await connect({ web: { url: first.url } }, "web__echo");
    await first.close();
    expect(await run("web__echo", { message: "x" })).toMatchObject({ isError: true });
    const second = await serveEverything(first.port);
    await until(() => second.sessions.size > 0);
    expect(textOf(await run("web__echo", { message: "x" }))).toBe("Echo: x");
  });

  test("is told when a call is stopped", async () => {
    const { url, servers } = await serveEverything();
    const { run, toolbox } = await connect({ web: { url } }, "web__echo");
    const calls: AbortSignal[] = [];
    servers[0].registerTool("hang", {}, ({ signal }) => new Promise(() => calls.push(signal)));
    await until(() => {
      servers[0].sendToolListChanged();
      return toolbox.find("web__hang");
    });
    const turn = new AbortController();
    const stopped = run("web__hang", {}, { signal: turn.signal }).catch((error) => error.message);
    await until(() => calls[0]);
    turn.abort(new Error("Stopped"));
    expect(await stopped).toBe("Stopped");
    await until(() => calls[0].aborted);
  });

  test("that is taken out of the settings first finishes its call", async () => {
    let finish: (result: object) => void;
    const { url } = await serveEverything(0, (server) =>
      server.registerTool("slow", {}, () => new Promise((resolve) => (finish = resolve))),
    );
    const { text, toolbox } = await connect({ web: { url } }, "web__slow");
    const called = text("web__slow", {});
    await until(() => finish);
    toolbox.mcp.configure(new Map());
    expect(await toolbox.find("web__slow")).toBeUndefined();
    finish({ content: [{ type: "text", text: "Done" }] });
    expect(await called).toBe("Done");
  });

  test("that is slow to answer a call is given up", async () => {
    const { text } = await connect({ web: { url: (await serveEverything()).url, timeout: "50ms" } }, "web__echo");
    expect(await text("web__trigger-long-running-operation", { duration: 600, steps: 1 })).toContain("timed out");
  });
});

test("dead, silent and refusing servers cost only their own tools, and no key is logged", async () => {
  const good = await serveEverything();
  const silent = await serve(() => {});
  const refusing = await serve(({ url, headers }, response) =>
    response.writeHead(401).end(`${url} ${headers.authorization}`),
  );
  const servers = {
    good: { url: good.url, tools: ["echo"] },
    dead: { command: join(tempFolder(), "missing") },
    silent: { url: silent.url },
    refusing: { url: `${refusing.url}/?key=hush-in-url`, headers: { authorization: "Bearer hush-in-header" } },
  };
  const { names, log } = await connect(servers, "good__echo");
  expect((await names()).filter((name) => name.includes("__"))).toEqual(["good__echo"]);
  await until(() => ["dead", "refusing"].every((name) => log.lines.some(({ server }) => server === name)));
  expect(JSON.stringify(log.lines)).toContain("missing was not found");
  expect(JSON.stringify(log.lines)).not.toContain("hush");
});

describe("definitions", () => {
  const define = (name: string, schema = {}) => toDefinition("s", { name, inputSchema: { type: "object", ...schema } });

  test("get valid names that differ wherever the server's names do", () => {
    const names = ["a_b", "a.b", "a b", "日本", "中国", "x".repeat(90), "x".repeat(91)].map(
      (name) => define(name).definition.name,
    );
    expect(names[0]).toBe("s__a_b");
    expect(new Set(names).size).toBe(7);
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
  });

  test("get a valid prefix from any server's name", () => {
    const prefixes = ["my_db-2", "a__b", "a b", "github.com/o/git", "@21st-dev/magic", "地図", "x".repeat(90)].map(
      prefixFor,
    );
    expect(prefixes.slice(0, 4).map((each) => each.replace(/-\w{4}$/, ""))).toEqual(["my_db-2", "a-b", "a-b", "git"]);
    expect(new Set(prefixes).size).toBe(7);
    for (const prefix of prefixes) expect(prefix).toMatch(/^(?!.*__)[a-z][\w-]{0,23}$/);
  });

  test("keep the parameters of a choice of shapes, without the choice", () => {
    const anyOf = [{ properties: { a: { type: "string" } } }, { properties: { b: { type: "number" } } }];
    expect(define("t", { anyOf }).definition.inputSchema).toEqual({
      type: "object",
      properties: { a: { type: "string" }, b: { type: "number" } },
    });
  });

  test.each([{ a: { type: "text" } }, { "a[]": {} }, { a: { description: "x".repeat(30_000) } }])(
    "are left out if a provider would refuse them, or they are too large (%#)",
    (properties) => expect(define("t", { properties }).kind).toBe("unusable"),
  );
});

test("a result's other kinds of content become text", async () => {
  const content = [
    { type: "resource", resource: { uri: "a://1", text: "inside" } },
    { type: "resource_link", name: "Two", uri: "a://2" },
    { type: "audio", data: "AAAA", mimeType: "audio/wav" },
  ];
  expect(textOf(await toOutcome({ content }, openToolbox().context))).toMatch(
    /^inside\n\[Resource Two: a:\/\/2\]\n.*audio\/wav.*left out/,
  );
  expect(textOf(await toOutcome({ content: [], structuredContent: { a: 1 } }, openToolbox().context))).toBe('{"a":1}');
});

test("structured data is given unless the text holds it already", async () => {
  const shown = async (text) => {
    const result = { content: [{ type: "text", text }], structuredContent: { hits: [{ to: "Oslo", at: 9 }] } };
    return textOf(await toOutcome(result, openToolbox().context));
  };
  expect(await shown("Found one.")).toBe('Found one.\n{"hits":[{"to":"Oslo","at":9}]}');
  expect(await shown("Oslo at 9")).toBe("Oslo at 9");
});

test("faulty server settings are refused with the reason", () => {
  expect(() => tools.parse({ mcp: { servers: { a: {} } } })).toThrow("either `command` or `url`");
  const servers = { a: { command: "x", env: { KEY: `\${UNSET}` } } };
  expect(() => openToolbox({ mcp: { servers } })).toThrow("uses UNSET, which is not set");
});
