import type { Logger } from "pino";
import { transcriber } from "../attachments/transcribe.js";
import type { Home } from "../config/home.js";
import type { Environment, Settings } from "../config/schema.js";
import type { JobHolder } from "../jobs/holder.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Memory } from "../memory/memory.js";
import { type ChildProxy, createChildProxy } from "../network/children.js";
import { readProxies } from "../network/proxies.js";
import type { Schedules } from "../schedule/schedules.js";
import type { History } from "../workspace/history.js";
import { Quota } from "../workspace/quota.js";
import { toolMediaQuota } from "./core/media.js";
import type { Tool } from "./core/port.js";
import { delegateTool } from "./delegate.js";
import { execTool } from "./exec/exec.js";
import { hidingSecrets, secretsIn } from "./exec/secrets.js";
import { editTool } from "./files/edit.js";
import { listTool } from "./files/list.js";
import { readTool } from "./files/read.js";
import { searchTool } from "./files/search.js";
import { sendFileTool } from "./files/send-file.js";
import { writeTool } from "./files/write.js";
import { jobTool } from "./job.js";
import { McpServers } from "./mcp/servers.js";
import { enabledServers } from "./mcp/settings.js";
import { recallTool } from "./recall.js";
import { rememberTool } from "./remember.js";
import { scheduleTool } from "./schedule.js";
import { listSkills } from "./skills/list.js";
import type { SkillHost } from "./skills/needs.js";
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
  jobs: Jobs;
  jobHolder: JobHolder;
};

/** What a toolbox passes on to the next when the settings change, so that no command or server is cut off. */
type Shared = { closing: AbortController; childProxy: ChildProxy; mcp: McpServers };

function createShared({ env, home, log }: ToolboxOptions): Shared {
  const childProxy = createChildProxy(readProxies(env));
  return { closing: new AbortController(), childProxy, mcp: new McpServers({ home, proxy: childProxy, log }) };
}

/** Throws a `SetupError` for settings that cannot work, and then changes nothing. MCP servers start in the background. */
export function createToolbox(options: ToolboxOptions, shared = createShared(options)) {
  const { settings, env, home, memory, schedules, history, jobs, jobHolder } = options;
  const { closing, childProxy, mcp } = shared;
  const { files, exec, web } = settings.tools;
  const storage = { quota: new Quota(files.maxWorkspaceBytes), history };
  const proxies = readProxies(env);
  const secrets = secretsIn(exec.env, env);
  // The model sees the tools in this order. A new tool is a file of its own and one line here.
  const builtIn = [
    hidingSecrets(readTool, secrets),
    writeTool(storage),
    editTool(storage),
    listTool,
    hidingSecrets(searchTool, secrets),
    sendFileTool,
    exec.enabled
      ? execTool({
          settings: exec,
          environment: env,
          secrets,
          proxy: childProxy,
          jobs,
          jobHolder,
          closing: closing.signal,
        })
      : undefined,
    web.fetch.enabled ? webFetchTool(web.fetch, proxies) : undefined,
    webSearchTool(web.search, env),
    rememberTool(memory),
    recallTool(memory),
    scheduleTool(schedules),
    jobTool(jobs, memory),
    delegateTool(jobs),
  ].filter((tool) => tool !== undefined);

  mcp.configure(enabledServers({ settings, env, home }));

  return {
    shared,
    mcp,
    listSkills: (chat: SkillHost["chat"]) => listSkills(home.workspace(chat), { exec, env, chat }),
    /** Pass it in each call's `ToolContext`. */
    mediaQuota: toolMediaQuota(settings.media.maxChatBytes),
    /** Pass it there too. */
    transcribe: transcriber(settings.media.transcription, env),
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
