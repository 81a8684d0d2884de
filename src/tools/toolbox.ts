import type { Logger } from "pino";
import type { Environment, Settings } from "../config/schema.js";
import { withVariables } from "../config/variables.js";
import type { Memory } from "../memory/memory.js";
import { createChildProxy } from "../network/children.js";
import { readProxies } from "../network/proxies.js";
import type { Schedules } from "../schedule/schedules.js";
import type { RollingQuota } from "../workspace/quota.js";
import { Quota } from "../workspace/quota.js";
import { toolMediaQuota } from "./core/media.js";
import type { Tool } from "./core/port.js";
import { History } from "./files/history.js";
import { builtInTools } from "./table.js";

export type Toolbox = {
  /** In a stable order. */
  list(): Promise<Tool[]>;
  /** Undefined for a tool that has gone since it was listed. */
  find(name: string): Promise<Tool | undefined>;
  /** For the context of each call. */
  mediaQuota: RollingQuota;
  close(): Promise<void>;
};

type ToolboxOptions = { settings: Settings; env: Environment; log: Logger; memory: Memory; schedules: Schedules };

/** Throws a `SetupError` for settings that cannot work. MCP servers start in the background. */
export function createToolbox({ settings, env, log, memory, schedules }: ToolboxOptions): Toolbox {
  const { files, mcp } = settings.tools;
  const closing = new AbortController();
  const storage = { quota: new Quota(files.maxWorkspaceBytes), history: new History(files.maxWorkspaceBytes) };
  const proxies = readProxies(env);
  const childProxy = createChildProxy(proxies);
  const services = { env, memory, schedules, storage, proxies, childProxy, closing: closing.signal };
  const builtIn = builtInTools({ ...services, settings: settings.tools });

  const servers = Object.entries(mcp.servers)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, written]) => {
      const fill = (values: Record<string, string>) => withVariables(values, env, `tools.mcp.servers.${name}`);
      return { name, server: { ...written, env: fill(written.env), headers: fill(written.headers) } };
    })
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
