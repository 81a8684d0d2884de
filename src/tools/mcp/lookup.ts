// Many MCP definitions would swell every request. Past a bound, the prompt holds two tools in their place: one looks up
// definitions, and one calls a tool by name. What is looked up arrives as a result, so the cached prefix stays as it is.

import { z } from "zod";
import { memoized, sum } from "../../../common/compute.js";
import { isRecord, parseJson } from "../../../common/json.js";
import { clip, nearest, oneLine, shareOut } from "../../../common/text.js";
import type { ToolCall, ToolDefinition } from "../../context/messages.js";
import { textTokens } from "../../context/tokens.js";
import { words } from "../../memory/text/words.js";
import { defineTool, says, type Tool } from "../core/port.js";

const MAX_LISTED_TOKENS = 2000;
const CATALOGUE_CHARACTERS = 1600;
const MAX_FOUND = 5;
const MAX_FOUND_TOKENS = 2000;
const MAX_NAMED = 30;
const INDEX_CHARACTERS = 12_000;
const NAME_WEIGHT = 3;
const INPUT_WEIGHT = 2;
const FIND = "mcp_find";
const CALL = "mcp_call";

/** Joins a server's name and its tool's. No built-in tool's name holds it. */
export const SEPARATOR = "__";

const serverOf = ({ name }: ToolDefinition): string => name.slice(0, name.indexOf(SEPARATOR));
const tokensOf = (definitions: readonly ToolDefinition[]): number => textTokens(JSON.stringify(definitions));

export const areTooMany = (definitions: readonly ToolDefinition[]): boolean =>
  tokensOf(definitions) > MAX_LISTED_TOKENS;

/** A line for each server, with as many of its tools' names as fit. */
function catalogue(definitions: readonly ToolDefinition[]): string {
  const servers = [...new Set(definitions.map(serverOf))].map((server) => {
    const own = definitions.filter((each) => serverOf(each) === server);
    const names = own.map(({ name }) => name.slice(server.length + SEPARATOR.length));
    return { label: `${server} (${names.length}):`, text: names.join(" ") };
  });
  const lines = shareOut(
    servers,
    CATALOGUE_CHARACTERS,
    (text) => text.length,
    ({ label, text }, share) => `${label} ${clip(text, share - label.length).replace(/\S*…$/, "…")}`,
  );
  return lines.join("\n");
}

const stemsOf = (text: string): Set<string> =>
  new Set(words(text.replace(/(?<=[a-z])(?=[A-Z])|[_-]/g, " ")).map(({ stem }) => stem));

const stemsIn = memoized(({ name, description, inputSchema: { required } }: ToolDefinition) => ({
  name: stemsOf(name),
  text: stemsOf(description),
  input: stemsOf(Array.isArray(required) ? required.join(" ") : ""),
}));

/**
 * Best first. A word counts for more the fewer tools have it, and in a name more than in a description. The names of
 * required inputs count too: they say what a tool acts on, where its description may be three words long.
 */
function ranked(definitions: readonly ToolDefinition[], query: string): ToolDefinition[] {
  const tools = definitions.map((each) => ({
    each,
    ...stemsIn(each),
    score: 0,
  }));
  for (const stem of stemsOf(query)) {
    const having = tools.filter(({ name, text, input }) => name.has(stem) || text.has(stem) || input.has(stem));
    const rarity = Math.log(1 + tools.length / having.length);
    for (const tool of having) {
      const weight = tool.name.has(stem) ? NAME_WEIGHT : Number(tool.text.has(stem));
      tool.score += rarity * (weight + (tool.input.has(stem) ? INPUT_WEIGHT : 0));
    }
  }
  return tools
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.name.size - b.name.size)
    .map(({ each }) => each);
}

/** Names with the start of each description, for a model that has not found what it needs by words. */
function index(definitions: readonly ToolDefinition[]): string {
  const room = (INDEX_CHARACTERS - sum(definitions, ({ name }) => name.length)) / definitions.length;
  const line = ({ name, description }: ToolDefinition) =>
    room < 20 ? name : `${name}: ${clip(oneLine(description), Math.min(120, Math.floor(room)))}`;
  return `Look one up by name before you call it:\n${definitions.map(line).join("\n")}`;
}

export function lookUp(definitions: readonly ToolDefinition[], query: string): string {
  if (definitions.length === 0) return "No MCP server offers a tool at present.";
  const ofServer = definitions.filter((each) => serverOf(each).toLowerCase() === query.trim().toLowerCase());
  if (ofServer.length > 0) return index(ofServer);
  const terms = query.match(/[\w-]+/g) ?? [];
  const isNamed = ({ name }: ToolDefinition, term: string) => name === term || name.endsWith(SEPARATOR + term);
  const named = definitions.filter((each) => terms.some((term) => isNamed(each, term)));
  // A tool may be called "search" or "create", so names alone count only if the query holds nothing else.
  const isByName = named.length > 0 && terms.every((term) => named.some((each) => isNamed(each, term)));
  const matches = isByName ? named : ranked(definitions, query);
  if (matches.length === 0) {
    return `No tool matches. Try other words, in English, or a server's name for its list.\n${catalogue(definitions)}`;
  }
  const shown = matches.slice(0, isByName ? MAX_NAMED : MAX_FOUND);
  while (shown.length > 1 && tokensOf(shown) > MAX_FOUND_TOKENS) shown.pop();
  const others = matches.slice(shown.length).map(({ name }) => name);
  const more = others.length > MAX_NAMED ? `, and ${others.length - MAX_NAMED} more` : "";
  return [
    `Run one with ${CALL}${isByName ? "" : ", or if none fits, look up a server's name for its list"}:`,
    ...shown.map((each) => JSON.stringify(each)),
    ...(others.length > 0 ? [`Further matches: ${others.slice(0, MAX_NAMED).join(", ")}${more}`] : []),
  ].join("\n");
}

/** `mcp_find` and `mcp_call`, for these definitions. */
export function lookupTools(definitions: readonly ToolDefinition[]): Tool[] {
  const find = defineTool({
    name: FIND,
    description: `Get the definitions of MCP tools by name or keywords, or a server's list by its name. The servers:\n${catalogue(definitions)}`,
    input: z.object({ query: z.string() }),
    needs: "member",
    repeatable: true,
    // The result does not count as untrusted, just as these definitions would not in the prompt.
    prepare: ({ query }) => ({ progress: "Looking up tools", run: async () => says(lookUp(definitions, query)) }),
  });
  const call = defineTool({
    name: CALL,
    description: `Run a tool whose definition ${FIND} gave. \`input\` is its input, as a JSON object in a string.`,
    // A string, since some providers refuse an object whose fields are not declared, or always leave it empty.
    input: z.object({ tool: z.string(), input: z.string().optional() }),
    needs: "member",
    repeatable: true,
    // `intendedCall` passes on every call that names an MCP tool, so this one names none.
    prepare({ tool }) {
      const names = definitions.map(({ name }) => name);
      const meant = names.find((name) => name.endsWith(SEPARATOR + tool)) ?? nearest(tool, names);
      throw new Error(`${tool} is no MCP tool's full name. ${meant ? `Did you mean ${meant}?` : `Use ${FIND}.`}`);
    },
  });
  return [find, call];
}

export const isLookupTool = (name: string): boolean => name === FIND || name === CALL;

export const isFromMcp = ({ name }: ToolDefinition): boolean => isLookupTool(name) || name.includes(SEPARATOR);

/** For `mcp_call`, the call that it stands for, which is then checked and approved like a direct one. */
export function intendedCall(call: ToolCall): Pick<ToolCall, "name" | "input"> {
  const { tool, input: given, ...beside } = call.input;
  if (call.name !== CALL || typeof tool !== "string" || !tool.includes(SEPARATOR)) return call;
  // Some models put the tool's own fields beside its name.
  const input = typeof given === "string" ? parseJson(given.trim() || "{}") : (given ?? {});
  if (!isRecord(input)) throw new Error("Not run: `input` must hold one valid JSON object.");
  return { name: tool, input: { ...beside, ...input } };
}
