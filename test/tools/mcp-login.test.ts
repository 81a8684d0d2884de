import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, test } from "vitest";
import { Home } from "../../src/config/home.js";
import { mcpServer } from "../../src/config/mcp.js";
import { Bearer } from "../../src/tools/mcp/bearer.js";
import { type Invite, logIn } from "../../src/tools/mcp/login.js";
import { SignIns } from "../../src/tools/mcp/sign-ins.js";
import { until } from "../support/until.js";
import { openToolbox } from "./open-toolbox.js";
import { serve } from "./serve.js";

/** The SDK's example, with refresh tokens that are good for one use. */
class Provider extends DemoInMemoryAuthProvider {
  valid: { access_token?: string; refresh_token?: string } = {};
  refreshes = 0;
  isDown = false;

  issue() {
    this.valid = { access_token: randomUUID(), refresh_token: randomUUID() };
    return { ...this.valid, token_type: "bearer", expires_in: 3600 };
  }
  async exchangeAuthorizationCode(...given) {
    await super.exchangeAuthorizationCode(...given);
    return this.issue();
  }
  async exchangeRefreshToken(_client, token) {
    if (this.isDown) throw new Error("down");
    if (token !== this.valid.refresh_token) throw new InvalidGrantError("used");
    this.refreshes++;
    return this.issue();
  }
}

async function serveProtected() {
  const app = createMcpExpressApp();
  const { url: origin } = await serve(app);
  const url = `${origin}/mcp`;
  const provider = new Provider();
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(url) }));
  app.all("/mcp", async (request, response) => {
    const { authorization } = request.headers;
    const challenge = `Bearer resource_metadata="${getOAuthProtectedResourceMetadataUrl(new URL(url))}"`;
    if (authorization !== `Bearer ${provider.valid.access_token}`)
      return response.status(401).set("www-authenticate", challenge).end();
    if (request.method !== "POST") return response.status(405).end();
    if (request.body.params?.name === "fail") return response.status(500).end(`Failed for ${authorization}`);
    const server = new McpServer({ name: "tracker", version: "1" });
    for (const name of ["hello", "fail"])
      server.registerTool(name, {}, () => ({ content: [{ type: "text", text: "Hi" }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    return transport.handleRequest(request, response, request.body);
  });
  return { url, provider };
}

const signIn = (url: string, invite: Invite) => logIn(mcpServer.parse({ url }), invite, new AbortController().signal);
const redirectOf = async (page: URL) => (await fetch(page, { redirect: "manual" })).headers.get("location");

test("after a sign-in the tools are offered, and the token is kept private, renewed once, and never logged", async () => {
  const { url, provider } = await serveProtected();
  const { toolbox, home: root, text, log } = openToolbox({ mcp: { servers: { tracker: { url } } } });
  await until(() => log.lines.length);
  expect(await toolbox.mcp.problems()).toEqual([
    { server: "tracker", reason: "It wants a sign-in (401). Run: besom mcp login tracker" },
  ]);

  const home = new Home(root);
  const signIns = new SignIns(home);
  await signIns.update("tracker", () => signIn(url, (page) => void fetch(page).catch(() => {})));
  expect(statSync(home.mcpSignIns).mode & 0o777).toBe(0o600);
  expect(await signIns.get("tracker", "https://elsewhere.example/mcp")).toBeUndefined();
  await toolbox.mcp.retry({ atOnce: true });
  await until(() => toolbox.find("tracker__hello"));

  provider.valid.access_token = undefined;
  const otherProcess = new Bearer("tracker", url, new SignIns(home));
  const answers = await Promise.all([text("tracker__hello", {}), text("tracker__hello", {}), otherProcess.fetch(url)]);
  expect(answers).toMatchObject(["Hi", "Hi", { status: 405 }]);
  expect(provider.refreshes).toBe(1);
  expect(await text("tracker__fail", {})).toContain("Failed for Bearer [redacted]");
  expect(JSON.stringify(log.lines)).not.toContain(provider.valid.access_token);

  provider.valid.access_token = undefined;
  provider.isDown = true;
  expect(await text("tracker__hello", {})).toContain("could not be renewed");
  provider.isDown = false;
  expect(await text("tracker__hello", {})).toBe("Hi");
  provider.valid = {};
  expect(await text("tracker__hello", {})).toContain("besom mcp login tracker");
});

test("without a browser the address is pasted, and only this sign-in's own is taken", async () => {
  const { url, provider } = await serveProtected();
  const taken: boolean[] = [];
  const { tokens } = await signIn(url, async (page, answer) => {
    const address = await redirectOf(page);
    taken.push(answer("code"), answer(address.replace(/state=./, "state=")), answer(` "${address}" `));
  });
  expect(taken).toEqual([false, false, true]);
  expect(tokens).toMatchObject(provider.valid);
});

test("a refusal, and a server without OAuth, are explained", async () => {
  const deny: Invite = (page, answer) => answer(`?error=access_denied&state=${page.searchParams.get("state")}`);
  await expect(signIn((await serveProtected()).url, deny)).rejects.toThrow("The sign-in failed: access_denied");
  const plain = await serve((_request, response) => response.writeHead(404).end());
  await expect(signIn(plain.url, deny)).rejects.toThrow("put its key in `headers`");
});
