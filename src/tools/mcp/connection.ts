import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool as McpTool,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import pLimit from "p-limit";
import { unlessAborted, withDeadline } from "../../../common/wait.js";
import type { McpServerSettings } from "../../config/mcp.js";
import { openTransport, type TransportParts } from "./transport.js";

const MAX_PAGES = 100;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 300_000;
/** How often a message or a command may cause an attempt ahead of the backoff. */
const EARLY_RETRY_MS = 5000;
const CONNECT_WAIT_MS = 10_000;
const HANDSHAKE_MS = 60_000;

type Listeners = { onTools(tools: McpTool[]): void; onFailure(error: unknown): void };

/** The server no longer knows the session, and so ran nothing. The protocol says 404; many servers say 400. */
const isStaleSession = (error: unknown): boolean =>
  error instanceof StreamableHTTPError && (error.code === 404 || error.code === 400);

/** How a server that speaks only the older SSE transport answers a handshake over the newer one. */
const mayBeSse = (error: unknown): boolean =>
  error instanceof StreamableHTTPError && [400, 404, 405].includes(error.code ?? 0);

/** Keeps one server connected, and reports its tools whenever they may have changed. */
export class Connection {
  #current: { client: Client; ready: Promise<Client>; since: number } | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  #triedAt = 0;
  readonly #closing = new AbortController();
  readonly #listing = pLimit(1);
  readonly #ending = new Set<Promise<void>>();

  constructor(
    private readonly settings: McpServerSettings,
    private readonly parts: TransportParts,
    private readonly listeners: Listeners,
  ) {}

  /** Resolves once the tools have been reported. */
  connect(): Promise<Client> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#closing.signal.reason);
    if (this.#current) return this.#current.ready;
    clearTimeout(this.#retry);
    const client = new Client({ name: "besom", version: "1" });
    this.#triedAt = performance.now();
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      // A listing that is already queued will pick up this change too.
      if (this.#listing.pendingCount === 0) this.#list(client).catch((error) => this.#drop(client, error));
    });
    const ready = this.#open(client);
    ready.catch((error) => this.#drop(client, error));
    this.#current = { client, ready, since: Date.now() };
    return ready;
  }

  retry(atOnce = false): void {
    if (atOnce || performance.now() - this.#triedAt > EARLY_RETRY_MS) this.connect().catch(() => {});
  }

  /** Finds out whether the server is up, and reports a change to the listeners. */
  async probe(): Promise<void> {
    this.retry();
    const client = await this.#current?.ready.catch(() => undefined);
    // An MCP error is an answer, as from a server that has no `ping`.
    await client?.ping().catch(async (error) => {
      if (!(error instanceof McpError)) this.#drop(client, error);
      if (isStaleSession(error)) await this.connect().catch(() => {});
    });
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
    this.#closing.abort(new Error("It has been stopped."));
    clearTimeout(this.#retry);
    if (this.#current) this.#end(this.#current.client);
    await Promise.all(this.#ending);
  }

  async #open(client: Client): Promise<Client> {
    // The SDK's timeout covers the handshake's request, but not the notification that ends it.
    const deadline = { what: "The handshake", ms: HANDSHAKE_MS, signal: this.#closing.signal };
    await withDeadline(deadline, (signal) => this.#handshake(client, signal)).catch((error) => {
      throw this.#explained(error);
    });
    client.onclose = () => this.#drop(client, new Error("The server closed the connection."));
    // The older transport would open a new stream by itself, and use that session without a handshake.
    client.onerror = (error) => error instanceof SseError && this.#drop(client, error);
    await this.#list(client);
    return client;
  }

  async #handshake(client: Client, signal: AbortSignal): Promise<void> {
    const connect = async (type: McpServerSettings["type"]) => {
      const transport = await openTransport({ ...this.settings, type }, this.parts);
      signal.throwIfAborted();
      await client.connect(transport);
    };
    try {
      await connect(this.settings.type);
    } catch (error) {
      if (!mayBeSse(error)) throw error;
      await client.close();
      await connect("sse").catch(() => Promise.reject(error));
    }
  }

  #explained(error: unknown): unknown {
    const { command } = this.settings;
    if (error instanceof StreamableHTTPError && (error.code ?? 0) > 0)
      return new Error(`It answered with HTTP ${error.code}. ${error.message.replace(/^.*?endpoint: /s, "")}`);
    if (!command || !(error instanceof Error) || !("code" in error)) return error;
    if (error.code === "ENOENT") return new Error(`The program ${command} was not found.`);
    return error.code === ErrorCode.ConnectionClosed ? new Error("Its program ended before it answered.") : error;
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
