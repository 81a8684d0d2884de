// A definition that a provider refuses would fail every request, so each is made safe or left out.

import type { Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { isRecord, wellFormed } from "../../../common/json.js";
import { clip } from "../../../common/text.js";
import type { ToolDefinition } from "../../context/messages.js";
import { shortHash } from "../../workspace/files.js";
import { SEPARATOR } from "./lookup.js";

const MAX_NAME = 64;
const MAX_PREFIX = 24;
const MAX_DESCRIPTION = 2000;
const MAX_SCHEMA = 20_000;
const PROPERTY_NAME = /^[\w.-]{1,64}$/;

const ajv = new Ajv2020();

/** A server's name may be anything, such as `github.com/owner/repo`, but a tool's may not. */
export function prefixFor(server: string): string {
  if (server.length <= MAX_PREFIX && /^[a-z][a-z\d]*([-_][a-z\d]+)*$/i.test(server)) return server;
  const words = server.replace(/^.*\/(?=.)/, "").match(/[a-z][a-z\d]*/gi) ?? ["mcp"];
  const mark = shortHash(server, 4);
  return `${words
    .join("-")
    .slice(0, MAX_PREFIX - mark.length - 1)
    .replace(/-$/, "")}-${mark}`;
}

/** The name depends only on the server and the tool, so it is stable when other tools are added or removed. */
function nameFor(server: string, tool: string): string {
  const whole = server + SEPARATOR + tool;
  const safe = whole.replace(/[^\w-]/g, "_");
  if (safe === whole && safe.length <= MAX_NAME) return safe;
  const mark = shortHash(tool, 8);
  return `${safe.slice(0, MAX_NAME - mark.length - 1)}_${mark}`;
}

export type Conversion = { kind: "usable"; definition: ToolDefinition } | { kind: "unusable"; reason: string };

export function toDefinition(server: string, tool: McpTool): Conversion {
  const unusable = (reason: string): Conversion => ({ kind: "unusable", reason });
  if (tool.execution?.taskSupport === "required") return unusable("it runs only as an MCP task");
  // Providers reject oneOf, anyOf and allOf at the top level, so they are merged. The server still validates.
  const { $schema, oneOf, anyOf, allOf, not, enum: _, properties = {}, ...rest } = tool.inputSchema;
  const shapes = [oneOf, anyOf, allOf].flat().filter(isRecord);
  const merged: object = Object.assign({}, ...shapes.map((shape) => shape.properties), properties);
  const json = JSON.stringify(wellFormed({ ...rest, properties: merged }));
  if (json.length > MAX_SCHEMA) return unusable(`its schema has more than ${MAX_SCHEMA} characters`);
  if (!Object.keys(merged).every((key) => PROPERTY_NAME.test(key))) return unusable("a parameter's name is not valid");
  const inputSchema = JSON.parse(json);
  if (!ajv.validateSchema(inputSchema)) return unusable("its schema is not valid JSON Schema 2020-12");
  const description = clip(tool.description || tool.title || tool.name, MAX_DESCRIPTION).toWellFormed();
  return { kind: "usable", definition: { name: nameFor(server, tool.name), description, inputSchema } };
}
