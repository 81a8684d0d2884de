// The built-in tools. A new tool is a file of its own and one line here.
import type { Environment } from "../config/schema.js";
import type { ToolSettings } from "../config/tools.js";
import type { Memory } from "../memory/memory.js";
import type { ChildProxy } from "../network/children.js";
import type { Proxies } from "../network/proxies.js";
import type { Schedules } from "../schedule/schedules.js";
import type { Tool } from "./core/port.js";
import { execTool } from "./exec/exec.js";
import type { FileStorage } from "./files/change.js";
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

type ToolServices = {
  settings: ToolSettings;
  env: Environment;
  memory: Memory;
  schedules: Schedules;
  storage: FileStorage;
  proxies: Proxies | undefined;
  childProxy: ChildProxy;
  /** Aborted when besom shuts down. */
  closing: AbortSignal;
};

/** In the order that the model sees. The definitions are part of the cached prompt prefix, so add new tools last. */
export function builtInTools(services: ToolServices): Tool[] {
  const { settings, env, memory, schedules, storage, proxies, childProxy, closing } = services;
  return [
    readTool,
    writeTool(storage),
    editTool(storage),
    listTool,
    searchTool,
    sendFileTool,
    settings.exec.enabled ? execTool(settings.exec, env, childProxy, closing) : undefined,
    settings.web.fetch.enabled ? webFetchTool(settings.web.fetch, proxies) : undefined,
    webSearchTool(settings.web.search, env),
    rememberTool(memory),
    recallTool(memory),
    scheduleTool(schedules),
  ].filter((tool) => tool !== undefined);
}
