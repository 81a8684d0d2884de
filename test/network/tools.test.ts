// The tools behind a proxy. Every address here is on loopback.
import { resolve as resolvePath } from "node:path";
import { describe, expect, test } from "vitest";
import { tools } from "../../src/config/tools.js";
import { readProxies } from "../../src/network/proxies.js";
import { webFetchTool } from "../../src/tools/web/fetch.js";
import { startProxy } from "../fakes/proxy.js";
import { until } from "../support/until.js";
import { openToolbox, textOf } from "../tools/open-toolbox.js";
import { serve } from "../tools/serve.js";

const REFUSED = "private or local address";

/** 127.0.0.1 and .3 stand for public addresses, and .2 for a private one. */
async function fetcher(answer: (name: string) => string[], settings = {}) {
  const proxy = await startProxy();
  const site = await serve(({ url, headers }, response) => {
    const location = new URL(url, "http://site.test").searchParams.get("to");
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end(`page of ${headers.host}`);
  });
  const { context } = openToolbox();
  const fetch = { allowPrivate: ["127.0.0.1/32", "127.0.0.3/32"], ...settings };
  const resolve = async (name: string) => answer(name).map((address) => ({ address, family: 4 }));
  const tool = webFetchTool(
    tools.parse({ web: { fetch } }).web.fetch,
    readProxies({ HTTP_PROXY: proxy.address }),
    resolve,
  );
  const at = (host: string) => `http://${host}:${site.port}/`;
  const get = async (url: string) => textOf(await (await tool.prepare({ url }, context)).run());
  return { proxy, site, at, get };
}

function noDns(): never {
  throw new Error("getaddrinfo EAI_AGAIN");
}

describe("web_fetch", () => {
  test("gives the proxy the address that it checked, and checks a name anew at each redirect", async () => {
    const answers = ["127.0.0.1", "127.0.0.1"];
    const { proxy, site, at, get } = await fetcher(() => [answers.shift() ?? "127.0.0.2"]);
    expect(await get(at("site.test"))).toBe(`page of site.test:${site.port}`);
    expect(await get(`${at("site.test")}?to=/`)).toContain(REFUSED);
    expect(proxy.tunnels).toEqual(Array(2).fill(`127.0.0.1:${site.port}`));
    expect(proxy.forwarded).toEqual([]);
  });

  test.each([false, true])("refuses private hosts and redirects to them, with trustProxy %s", async (trustProxy) => {
    const { site, at, get } = await fetcher((name) => [name === "site.test" ? "127.0.0.1" : "127.0.0.2"], {
      trustProxy,
    });
    for (const host of ["127.0.0.2", "inner.test", "localhost"]) {
      expect(await get(at(host))).toContain(REFUSED);
      expect(await get(`${at("site.test")}?to=${at(host)}`)).toContain(REFUSED);
    }
    expect(site.seen.requests.map(({ headers }) => headers.host)).toEqual(Array(3).fill(`site.test:${site.port}`));
  });

  test("tries a name's next address, and says what to set if the proxy tunnels to none", async () => {
    const { proxy, at, get } = await fetcher(() => ["127.0.0.3", "127.0.0.1"]);
    proxy.refusesTunnel = (target) => target.startsWith("127.0.0.3");
    expect(await get(at("site.test"))).toContain("page of");
    proxy.refusesTunnel = () => true;
    expect(await get(at("site.test"))).toMatch(/the proxy at .* HTTP 403.*trustProxy/);
  });

  test("without DNS it fetches nothing, unless the proxy is trusted, and then no local name", async () => {
    const wary = await fetcher(noDns);
    expect(await wary.get(wary.at("site.test"))).toContain("trustProxy");
    expect(wary.site.seen.connections).toBe(0);
    const { at, get } = await fetcher(noDns, { trustProxy: true });
    expect(await get(at("site.test"))).toContain("page of");
    for (const host of ["wiki", "wiki.internal."]) expect(await get(at(host))).toContain(REFUSED);
  });
});

describe("children", () => {
  const LOGIN = "ann:hush-hush";
  const curl = (url: string, flags = "") => ({ command: `curl -sS ${flags} ${url}` });

  test("a command reaches the network through a proxy whose password it never sees", async () => {
    const proxy = await startProxy(LOGIN);
    const { port } = await serve((_, response) => response.end("the page"));
    const { text } = openToolbox({}, { HTTP_PROXY: `${LOGIN}@${proxy.address}` });
    const url = `http://site.test:${port}/`;
    for (const flags of ["", "--proxytunnel"]) expect(await text("exec", curl(url, flags))).toContain("the page");
    expect([proxy.forwarded, proxy.tunnels]).toEqual(Array(2).fill([`site.test:${port}`]));
    expect(await text("exec", { command: "env" })).toMatch(/^(?!.*hush).*https_proxy=/s);
    expect(await text("exec", curl(url, `-i -x "\${http_proxy#*@}"`))).toContain("407");
    await proxy.close();
    expect(await text("exec", curl(url, "-v"))).not.toMatch(/the page|hush/);
  });

  test("a proxy with no login is passed on as it is", async () => {
    const { text } = openToolbox({}, { HTTPS_PROXY: "proxy.test:3128" });
    expect(await text("exec", { command: "echo $https_proxy" })).toContain("http://proxy.test:3128/");
  });

  test("a stdio MCP server gets the same, and its own env wins", async () => {
    const args = [resolvePath("node_modules/@modelcontextprotocol/server-everything/dist/index.js")];
    const all = { command: process.execPath, args, env: { NO_PROXY: "own.test" } };
    const { toolbox, text } = openToolbox({ mcp: { servers: { all } } }, { HTTPS_PROXY: `${LOGIN}@proxy.test` });
    await until(() => toolbox.find("all__get-env"));
    const env = JSON.parse(await text("all__get-env", {}));
    expect(env).toMatchObject({ HTTPS_PROXY: expect.stringContaining("@127.0.0.1:"), NO_PROXY: "own.test" });
    expect(JSON.stringify(env)).not.toContain("hush");
  });
});
