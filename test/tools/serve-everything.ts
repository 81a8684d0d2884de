import { randomUUID } from "node:crypto";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { serve } from "./serve.js";

/** The reference server behind HTTP. Its own entry point would listen on every interface. */
export async function serveEverything(port?: number, extend = (_server) => {}) {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const servers = [];
  const http = await serve(async (request, response) => {
    const id = request.headers["mcp-session-id"] as string | undefined;
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const session = randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => session });
    sessions.set(session, transport);
    const { server } = createServer();
    extend(server);
    servers.push(server);
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }, port);
  return { ...http, sessions, servers };
}
