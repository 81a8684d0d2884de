import { existsSync } from "node:fs";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { McpServerSettings } from "../../config/mcp.js";
import type { ChildProxy } from "../../network/children.js";

export type TransportParts = {
  proxy: ChildProxy;
  fetch: FetchLike | undefined;
  /** Gets what a stdio server prints. That may hold its keys or users' text, so it is never logged. */
  onOutput?(text: string): void;
};

export async function openTransport(settings: McpServerSettings, parts: TransportParts): Promise<Transport> {
  const { url, type, headers, command = "", args, env, cwd } = settings;
  const { proxy, fetch, onOutput } = parts;
  if (url) {
    const Remote = type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Remote(new URL(url), { requestInit: { headers }, fetch });
  }
  // Node would blame the program for this.
  if (cwd && !existsSync(cwd)) throw new Error(`Its \`cwd\`, ${cwd}, does not exist.`);
  const stderr = onOutput ? "pipe" : "ignore";
  const transport = new StdioClientTransport({
    command,
    args,
    cwd,
    stderr,
    env: { ...(await proxy.variables()), ...env },
  });
  transport.stderr?.on("data", (bytes) => onOutput?.(String(bytes)));
  return transport;
}
