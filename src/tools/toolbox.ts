import type { Logger } from "pino";
import { type Environment, type Settings, withVariables } from "../config/schema.js";
import type { Memory } from "../memory/memory.js";
import { createChildProxy } from "../network/children.js";
import { readProxies } from "../network/proxies.js";
import type { Schedules } from "../schedule/schedules.js";
import { History } from "../workspace/history.js";
import { Quota } from "../workspace/quota.js";
import { toolMediaQuota } from "./core/media.js";
import type { Tool } from "./core/port.js";
import { execTool } from "./exec/exec.js";
import { editTool } from "./files/edit.js";
import { listTool } from "./files/list.js";
import { readTool } from "./files/read.js";
import { searchTool } from "./files/search.js";
import { sendFileTool } from "./files/send-file.js";
import { writeTool } from "./files/write.js";
import { recallTool } from "./recall.js";
import { rememberTool } from "./remember.js";
import { scheduleTool } from "./schedule.js";
import { webFetchTool } from "./web/fetch.js";
import { webSearchTool } from "./web/search.js";

export type Toolbox = ReturnType<typeof createToolbox>;
type ToolboxOptions = { settings: Settings; env: Environment; log: Logger; memory: Memory; schedules: Schedules };

/** Throws a `SetupError` for settings that cannot work. MCP servers start in the background. */
export function createToolbox({ settings, env, log, memory, schedules }: ToolboxOptions) {
  const { files, exec, web, mcp } = settings.tools;
  const closing = new AbortController();
  const storage = { quota: new Quota(files.maxWorkspaceBytes), history: new History(files.maxWorkspaceBytes) };
  const proxies = readProxies(env);
  const childProxy = createChildProxy(proxies);
  // The model sees the tools in this order. A new tool is a file of its own and one line here.
  const builtIn = [
    readTool,
    writeTool(storage),
    editTool(storage),
    listTool,
    searchTool,
    sendFileTool,
    exec.enabled ? execTool(exec, env, childProxy, closing.signal) : undefined,
    web.fetch.enabled ? webFetchTool(web.fetch, proxies) : undefined,
    webSearchTool(web.search, env),
    rememberTool(memory),
    recallTool(memory),
    scheduleTool(schedules),
  ].filter((tool) => tool !== undefined);

  const servers = Object.entries(mcp.servers)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, written]) => {
      const fill = (values: Record<string, string>) => withVariables(values, env, `tools.mcp.servers.${name}`);
      return { name, server: { ...written, env: fill(written.env), headers: fill(written.headers) } };
    })
    .map(({ name, server }) => ({
      prefix: `${name}__`,
      loaded: import("./mcp/server.js").then(({ startMcpServer }) => startMcpServer(name, server, childProxy, log)),
    }));

  return {
    /** Pass it in each call's `ToolContext`. */
    mediaQuota: toolMediaQuota(settings.media.maxChatBytes),
    /** In a stable order. */
    async list(): Promise<Tool[]> {
      const offered = await Promise.all(servers.map(async ({ loaded }) => (await loaded).tools()));
      return [...builtIn, ...offered.flat()];
    },
    /** Undefined if there is no such tool, as when an MCP server has withdrawn it. */
    async find(name: string): Promise<Tool | undefined> {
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
