// A hosted MCP server on loopback that wants an OAuth sign-in.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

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

export async function startProtectedMcp() {
  const app = createMcpExpressApp();
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const origin = `http://127.0.0.1:${http.address().port}`;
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
  return { url, provider, close: () => new Promise((done) => http.close(done).closeAllConnections()) };
}
