import type { Logger } from "pino";
import type { Environment, Settings } from "../config/schema.js";
import { createChildProxy } from "../network/children.js";
import { readProxies } from "../network/proxies.js";
import { Quota } from "../workspace/quota.js";
import type { RollingQuota } from "../workspace/rolling-quota.js";
import { createExec } from "./exec/exec.js";
import { createEdit } from "./files/edit.js";
import { History } from "./files/history.js";
import { list } from "./files/list.js";
import { read } from "./files/read.js";
import { search } from "./files/search.js";
import { sendFile } from "./files/send.js";
import { createWrite } from "./files/write.js";
import { withItsVariables } from "./mcp/secrets.js";
import { toolMediaQuota } from "./media.js";
import type { Tool } from "./port.js";
import { createWebFetch } from "./web/fetch.js";
import { createWebSearch } from "./web/search.js";

export type Toolbox = {
  /** In a stable order. */
  list(): Promise<Tool[]>;
  /** Undefined for a tool that has gone since it was listed. */
  find(name: string): Promise<Tool | undefined>;
  /** For the context of each call. */
  mediaQuota: RollingQuota;
  close(): Promise<void>;
};

type ToolboxOptions = { settings: Settings; env: Environment; log: Logger; extra: Tool[] };

/** Throws a `SetupError` for settings that cannot work. MCP servers start in the background. */
export function createToolbox({ settings, env, log, extra }: ToolboxOptions): Toolbox {
  const { files, exec, web, mcp } = settings.tools;
  const closing = new AbortController();
  const storage = { quota: new Quota(files.maxWorkspaceBytes), history: new History(files.maxWorkspaceBytes) };
  const proxies = readProxies(env);
  const childProxy = createChildProxy(proxies);
  const builtIn = [
    ...[read, createWrite(storage), createEdit(storage), list, search, sendFile],
    exec.enabled ? createExec(exec, env, childProxy, closing.signal) : undefined,
    web.fetch.enabled ? createWebFetch(web.fetch, proxies) : undefined,
    createWebSearch(web.search, env),
    ...extra,
  ].filter((tool) => tool !== undefined);

  const servers = Object.entries(mcp.servers)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, server]) => ({ name, server: withItsVariables(name, server, env) }))
    .map(({ name, server }) => ({
      prefix: `${name}__`,
      loaded: import("./mcp/server.js").then(({ McpServer }) => new McpServer(name, server, childProxy, log)),
    }));

  return {
    mediaQuota: toolMediaQuota(settings.media.maxChatBytes),
    async list() {
      const offered = await Promise.all(servers.map(async ({ loaded }) => (await loaded).tools()));
      return [...builtIn, ...offered.flat()];
    },
    async find(name) {
      const server = await servers.find(({ prefix }) => name.startsWith(prefix))?.loaded;
      return (server ? await server.tools() : builtIn).find((tool) => tool.definition.name === name);
    },
    async close() {
      closing.abort(new Error("besom is shutting down."));
      await Promise.all(servers.map(async ({ loaded }) => (await loaded).close()));
      await childProxy.close();
    },
  };
}
