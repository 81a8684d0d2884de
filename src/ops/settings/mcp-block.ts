// READMEs give a server's settings as some other MCP client wants them. This puts them in besom's own form.

import { existsSync } from "node:fs";
import { isRecord, valueAt } from "../../../common/json.js";
import { nearest } from "../../../common/text.js";
import { mcpServer } from "../../config/mcp.js";

type Block = Record<string, unknown>;

export const SERVERS_PATH = ["tools", "mcp", "servers"];

/** Where a pasted block may stand, the innermost first. */
const PLACES = [
  "tools.mcp.servers.mcpServers",
  "tools.mcp.mcpServers",
  "tools.mcpServers",
  "mcpServers",
  "mcp.servers",
  "servers",
].map((place) => place.split("."));

const SYNONYMS: Record<string, string> = {
  serverUrl: "url",
  httpUrl: "url",
  baseUrl: "url",
  transport: "type",
  transportType: "type",
  environment: "env",
  includeTools: "tools",
  allowedTools: "tools",
  enabledTools: "tools",
  disabledTools: "excludeTools",
};
const TYPES: Record<string, string> = { local: "stdio", remote: "http", streamablehttp: "http" };
/** They say nothing that besom would act on. */
const LABELS = ["name", "description", "icon", "version", "source", "auth"];
const OWN_KEYS = Object.keys(mcpServer.shape);
/** Some clients count a bare `timeout` in seconds, up to an hour, and the others in milliseconds. */
const LONGEST_IN_SECONDS = 3600;

const isEmpty = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

/** `ignored` are keys of other clients that would have had an effect there. A likely typo stays, to be refused. */
export function inOwnForm(written: Block): { server: Block; ignored: string[] } {
  const server: Block = {};
  const ignored: string[] = [];
  for (const [key, value] of Object.entries(written)) {
    const own = (Object.hasOwn(SYNONYMS, key) && SYNONYMS[key]) || key;
    if (value === null || value === undefined) continue;
    if (key === "enabled" || key === "isActive") server.disabled ||= /^false$/i.test(String(value));
    else if (OWN_KEYS.includes(own)) server[own !== key && own in written ? key : own] = value;
    else if (LABELS.includes(key)) continue;
    else if (nearest(key, OWN_KEYS, 2)) server[key] = value;
    else if (!isEmpty(value)) ignored.push(key);
  }

  const { type, timeout, command, args, oauth } = server;
  if (typeof type === "string") server.type = TYPES[type.toLowerCase().replace(/[^a-z]/g, "")] ?? type;
  if (/^[1-9]\d*$/.test(String(timeout)))
    server.timeout = `${timeout}${Number(timeout) > LONGEST_IN_SECONDS ? "ms" : "s"}`;
  const isLine = typeof command === "string" && /\S\s+\S/.test(command) && !/["']/.test(command);
  const words = isLine && isEmpty(args) && !existsSync(command) ? command.trim().split(/\s+/) : command;
  if (Array.isArray(words) && isEmpty(args)) Object.assign(server, { command: words[0], args: words.slice(1) });
  if (typeof oauth === "boolean") delete server.oauth;
  if (isRecord(oauth)) {
    const { enabled: _, scopes, ...rest } = oauth;
    server.oauth = { scope: Array.isArray(scopes) ? scopes.join(" ") : scopes, ...rest };
  }
  return { server, ignored };
}

/** `written` gives the place at which each server stands in the file, for messages about it. */
export type Gathered = { written: Map<string, string[]>; ignored: string[]; problems: string[] };

function blockAt(root: Block, path: string[]): Block | undefined {
  let block: unknown = root;
  for (const step of path) {
    if (!isRecord(block)) return undefined;
    block[step] ??= {};
    block = block[step];
  }
  return isRecord(block) ? block : undefined;
}

/** Changes `settings`, so that every server stands under `tools.mcp.servers` in besom's own form. */
export function gatherServers(settings: unknown): Gathered {
  const gathered: Gathered = { written: new Map(), ignored: [], problems: [] };
  const own = isRecord(settings) && blockAt(settings, SERVERS_PATH);
  if (!own) return gathered;
  for (const place of PLACES) {
    const [holder, block] = [valueAt(settings, place.slice(0, -1)), valueAt(settings, place)];
    if (!isRecord(holder) || !isRecord(block)) continue;
    delete holder[place.at(-1) ?? ""];
    // VS Code's block comes with a list of values to ask for. besom reads those from the environment.
    if (place.at(-1) === "servers") delete holder.inputs;
    if (place[0] === "mcp" && Object.keys(holder).length === 0) delete settings.mcp;
    for (const [name, server] of Object.entries(block)) {
      if (Object.hasOwn(own, name)) gathered.problems.push(`${place.join(".")}.${name}: is set twice. Keep one.`);
      own[name] = server;
      gathered.written.set(name, place);
    }
  }
  for (const [name, written] of Object.entries(own)) {
    if (!isRecord(written)) continue;
    const { server, ignored } = inOwnForm(written);
    own[name] = server;
    gathered.ignored.push(...ignored.map((key) => `${name}.${key}`));
  }
  return gathered;
}
