// The MCP servers that the settings name. The SDK is loaded only if there is one.

import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Home } from "../../config/home.js";
import type { McpServerSettings } from "../../config/mcp.js";
import type { ChildProxy } from "../../network/children.js";
import type { Tool } from "../core/port.js";
import { areTooMany, isLookupTool, lookupTools, SEPARATOR } from "./lookup.js";
import type { McpServer } from "./server.js";

export type ServerProblem = { server: string; reason: string };

type Running = { settings: McpServerSettings; loaded: Promise<McpServer> };
type Options = { home: Home; proxy: ChildProxy; log: Logger };

const definitionsOf = (tools: readonly Tool[]) => tools.map(({ definition }) => definition);

export class McpServers {
  /** A new object whenever a server has first given its tools, which running chats should then get. */
  revision: object = {};
  #running = new Map<string, Running>();
  readonly #retiring = new Set<Running>();

  constructor(private readonly options: Options) {}

  /** Starts the servers that are new or changed. One that is no longer wanted first finishes its calls. */
  configure(wanted: ReadonlyMap<string, McpServerSettings>): void {
    const before = this.#running;
    const onFirstTools = () => {
      this.revision = {};
    };
    const options = { ...this.options, onFirstTools };
    this.#running = new Map(
      [...wanted].map(([name, settings]) => {
        const old = before.get(name);
        if (old && isDeepStrictEqual(old.settings, settings)) return [name, old];
        const loaded = import("./server.js").then(({ McpServer }) => new McpServer(name, settings, options));
        return [name, { settings, loaded }];
      }),
    );
    for (const [name, old] of before) if (this.#running.get(name) !== old) void this.#retire(old);
  }

  /** What the model is offered: every tool, or the two through which it reaches them. */
  async list(): Promise<Tool[]> {
    const tools = await this.#tools();
    return areTooMany(definitionsOf(tools)) ? lookupTools(definitionsOf(tools)) : tools;
  }

  /** Finds a tool whichever way it is offered now, since a chat's prompt may have been made earlier. */
  async find(name: string): Promise<Tool | undefined> {
    const isIt = ({ definition }: Tool) => definition.name === name;
    if (isLookupTool(name)) return lookupTools(definitionsOf(await this.#tools())).find(isIt);
    const server = (await this.#servers()).find(({ prefix }) => name.startsWith(prefix + SEPARATOR));
    return (await server?.tools())?.find(isIt);
  }

  /** Whether a server's first attempt to connect is still under way, after the wait for it. */
  async isStarting(): Promise<boolean> {
    await this.#tools();
    return (await this.#servers()).some((server) => server.isStarting);
  }

  /** Tries the servers that are down again, without waiting for them. */
  async retry(options?: { atOnce: boolean }): Promise<void> {
    for (const server of await this.#servers()) server.retry(options);
  }

  /** Asks each server, for half a second at most. */
  async problems(): Promise<ServerProblem[]> {
    const asked = (await this.#servers()).map(async (each) => ({ server: each.name, reason: await each.problem() }));
    return (await Promise.all(asked)).flatMap(({ server, reason }) => (reason ? { server, reason } : []));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#running.values(), ...this.#retiring].map(async ({ loaded }) => (await loaded).close()));
  }

  #servers(): Promise<McpServer[]> {
    return Promise.all([...this.#running.values()].map(({ loaded }) => loaded));
  }

  async #tools(): Promise<Tool[]> {
    return (await Promise.all((await this.#servers()).map((server) => server.tools()))).flat();
  }

  async #retire(old: Running): Promise<void> {
    this.#retiring.add(old);
    const server = await old.loaded;
    await server.callsEnded();
    await server.close();
    this.#retiring.delete(old);
  }
}
