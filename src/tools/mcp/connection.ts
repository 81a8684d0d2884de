import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ListToolsResultSchema,
  McpError,
  type Tool as McpTool,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import pLimit from "p-limit";
import { unlessAborted, withDeadline } from "../../../common/wait.js";
import type { McpServerSettings } from "../../config/tools.js";
import type { ChildProxy } from "../../network/children.js";

const MAX_PAGES = 20;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 300_000;
const CONNECT_WAIT_MS = 10_000;
const HANDSHAKE_MS = 60_000;

type Listeners = { onTools(tools: McpTool[]): void; onFailure(error: unknown): void };

/** The server no longer knows the session, and so ran nothing. The protocol says 404; many servers say 400. */
const isStaleSession = (error: unknown): boolean =>
  error instanceof StreamableHTTPError && (error.code === 404 || error.code === 400);

/** Keeps one server connected, and reports its tools whenever they may have changed. */
export class Connection {
  #current: { client: Client; ready: Promise<Client>; since: number } | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  readonly #closing = new AbortController();
  readonly #listing = pLimit(1);
  readonly #ending = new Set<Promise<void>>();

  constructor(
    private readonly settings: McpServerSettings,
    private readonly proxy: ChildProxy,
    private readonly listeners: Listeners,
  ) {}

  /** Resolves once the tools have been reported. */
  connect(): Promise<Client> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#closing.signal.reason);
    if (this.#current) return this.#current.ready;
    clearTimeout(this.#retry);
    const client = new Client({ name: "besom", version: "1" });
    client.onclose = () => this.#drop(client, new Error("The server closed the connection."));
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      // A listing that is already queued will pick up this change too.
      if (this.#listing.pendingCount === 0) this.#list(client).catch((error) => this.#drop(client, error));
    });
    const ready = this.#open(client);
    ready.catch((error) => this.#drop(client, error));
    this.#current = { client, ready, since: Date.now() };
    return ready;
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    const attempt = async () => {
      const client = await withDeadline({ what: "Connecting", ms: CONNECT_WAIT_MS, signal }, () => this.connect());
      const request = { method: "tools/call", params: { name, arguments: input } } as const;
      // The SDK never removes its abort listener, so with the turn's signal it would cancel calls that have ended.
      const cancel = new AbortController();
      try {
        const options = { signal: cancel.signal, timeout: this.settings.timeout };
        return await unlessAborted(client.request(request, CallToolResultSchema, options), signal);
      } catch (error) {
        if (signal.aborted) cancel.abort("Stopped");
        else if (!(error instanceof McpError)) this.#drop(client, error);
        throw error;
      }
    };
    return attempt().catch((error) => (isStaleSession(error) ? attempt() : Promise.reject(error)));
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("besom is shutting down."));
    clearTimeout(this.#retry);
    if (this.#current) this.#end(this.#current.client);
    await Promise.all(this.#ending);
  }

  async #open(client: Client): Promise<Client> {
    const { url, headers, command = "", args, env, cwd } = this.settings;
    // What a server prints may hold its keys or users' text, so it stays out of besom's log.
    const program = { command, args, cwd, stderr: "ignore" } as const;
    const transport = url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new StdioClientTransport({ ...program, env: { ...(await this.proxy.variables()), ...env } });
    // The SDK's timeout covers the handshake's request, but not the notification that ends it.
    const deadline = { what: "The handshake", ms: HANDSHAKE_MS, signal: this.#closing.signal };
    await withDeadline(deadline, () => client.connect(transport));
    await this.#list(client);
    return client;
  }

  #list(client: Client): Promise<void> {
    return this.#listing(async () => {
      const tools: McpTool[] = [];
      let cursor: string | undefined;
      for (let page = 0; page < MAX_PAGES && client.getServerCapabilities()?.tools; page++) {
        // Not `listTools`, which compiles every output schema and fails them all for one.
        const answer = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema);
        tools.push(...answer.tools);
        cursor = answer.nextCursor;
        if (!cursor) break;
      }
      this.listeners.onTools(tools);
    });
  }

  #end(client: Client): void {
    this.#current = undefined;
    const ending = client
      .close()
      .catch(this.listeners.onFailure)
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }

  #drop(client: Client, error: unknown): void {
    if (this.#current?.client !== client) return;
    // The backoff resets only after a lasting connection, so that a crashing server is not restarted every second.
    if (Date.now() - this.#current.since > LAST_RETRY_MS) this.#retryMs = FIRST_RETRY_MS;
    this.#end(client);
    this.listeners.onFailure(error);
    this.#retry = setTimeout(() => this.connect(), this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
  }
}
