import type { Logger } from "pino";
import type { Home } from "../config/home.js";
import type { Environment, Settings } from "../config/schema.js";
import type { Memory } from "../memory/memory.js";
import { createChildProxy } from "../network/children.js";
import { readProxies } from "../network/proxies.js";
import type { Schedules } from "../schedule/schedules.js";
import type { History } from "../workspace/history.js";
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
import { McpServers } from "./mcp/servers.js";
import { enabledServers } from "./mcp/settings.js";
import { recallTool } from "./recall.js";
import { rememberTool } from "./remember.js";
import { scheduleTool } from "./schedule.js";
import { listSkills } from "./skills/list.js";
import { webFetchTool } from "./web/fetch.js";
import { webSearchTool } from "./web/search.js";

export type Toolbox = ReturnType<typeof createToolbox>;
type ToolboxOptions = {
  settings: Settings;
  env: Environment;
  home: Home;
  log: Logger;
  memory: Memory;
  schedules: Schedules;
  history: History;
};

/** Throws a `SetupError` for settings that cannot work. MCP servers start in the background. */
export function createToolbox({ settings, env, home, log, memory, schedules, history }: ToolboxOptions) {
  const { files, exec, web } = settings.tools;
  const closing = new AbortController();
  const storage = { quota: new Quota(files.maxWorkspaceBytes), history };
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

  let revision = {};
  const onFirstTools = () => {
    revision = {};
  };
  const mcp = new McpServers({ home, proxy: childProxy, log, onFirstTools });
  mcp.configure(enabledServers({ settings, env, home }));

  return {
    /** A new object whenever running chats should have their prompt brought up to date. */
    get revision(): object {
      return revision;
    },
    mcp: mcp as Pick<McpServers, "isStarting" | "retry" | "problems">,
    listSkills: (workspace: string) => listSkills(workspace, { exec, env }),
    /** Pass it in each call's `ToolContext`. */
    mediaQuota: toolMediaQuota(settings.media.maxChatBytes),
    /** In a stable order. */
    async list(): Promise<Tool[]> {
      return [...builtIn, ...(await mcp.list())];
    },
    /** Undefined if there is no such tool, as when an MCP server has withdrawn it. */
    async find(name: string): Promise<Tool | undefined> {
      return builtIn.find((tool) => tool.definition.name === name) ?? mcp.find(name);
    },
    async close() {
      closing.abort(new Error("besom is shutting down."));
      await mcp.close();
      await childProxy.close();
    },
  };
}
