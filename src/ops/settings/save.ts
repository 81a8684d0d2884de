// Edits config.json5 and .env, keeping every other line and comment. They are written atomically, with mode 600.

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "dotenv";
import writeFileAtomic from "write-file-atomic";
import { isRecord, nested, valueAt } from "../../../common/json.js";
import type { Home } from "../../config/home.js";
import { checkSettings } from "./check.js";
import { keyOf, parseJson5, tokensOf } from "./json5.js";
import { readText } from "./load.js";
import { jsonSchema } from "./schema.js";

const SCHEMA_FILE = "config.schema.json";

export type Addition = { path: string[]; value: unknown };

async function writePrivately(home: Home, path: string, text: string): Promise<void> {
  await mkdir(home.root, { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text, { mode: 0o600 });
}

/** The settings as they stand in the file, without defaults. */
export const typedSettings = (home: Home): unknown => parseJson5(readText(home.settingsFile)).value;

/** See `withSetting`. The JSON Schema is put beside the file, since an installation may move or be cleaned away. */
export async function addSettings(home: Home, additions: readonly Addition[]): Promise<void> {
  const hasSchema = valueAt(typedSettings(home), ["$schema"]) !== undefined;
  const all = hasSchema ? additions : [{ path: ["$schema"], value: `./${SCHEMA_FILE}` }, ...additions];
  const text = all.reduce((before, { path, value }) => withSetting(before, path, value), readText(home.settingsFile));
  const parsed = parseJson5(text);
  const problems = [...parsed.problems, ...checkSettings(parsed.value).problems];
  if (problems.length > 0) throw new Error(`The new settings were not saved: ${problems.join(" ")}`);
  await writePrivately(home, join(home.root, SCHEMA_FILE), `${JSON.stringify(jsonSchema(), null, 2)}\n`);
  await writePrivately(home, home.settingsFile, text);
}

export async function saveVariables(home: Home, variables: Readonly<Record<string, string>>): Promise<void> {
  let text = readText(home.envFile);
  for (const [name, value] of Object.entries(variables)) text = withVariable(text, name, value);
  if (text) await writePrivately(home, home.envFile, text);
}

type Token = RegExpExecArray;

const INDENT = "  ";

const lineEnd = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const endingInLine = (text: string): string => (text && !/[\r\n]$/.test(text) ? text + lineEnd(text) : text);

function member(name: string, value: unknown, indent: string, eol: string): string {
  const start = `${indent}${/^[a-z_$][\w$]*$/i.test(name) ? name : JSON.stringify(name)}: `;
  if (!isRecord(value)) return `${start}${JSON.stringify(value)},${eol}`;
  const members = Object.entries(value).map(([key, inner]) => member(key, inner, indent + INDENT, eol));
  return `${start}{${eol}${members.join("")}${indent}},${eol}`;
}

/** Scans the object or array that opens at token `open`, for its closing token and the start of each member's value. */
function scanBlock(tokens: Token[], open: number): { close: number; members: Map<string, number> } {
  const members = new Map<string, number>();
  let at = open;
  for (let depth = 1; depth > 0; ) {
    const [token] = tokens[++at] as Token;
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    else if (depth === 1 && tokens[at + 1]?.[0] === ":") members.set(keyOf(token), at + 2);
  }
  return { close: at, members };
}

/**
 * `text` must be valid. The setting must be unset; or a string, which is replaced; or a list, to which the items of
 * `value` are added.
 */
export function withSetting(text: string, path: readonly string[], value: unknown): string {
  const eol = lineEnd(text);
  const tokens = tokensOf(text);
  if (tokens.length === 0) return withSetting(`${endingInLine(text)}{}${eol}`, path, value);

  let { close, members } = scanBlock(tokens, 0);
  let depth = 0;
  for (const step of path) {
    const start = members.get(step);
    if (start === undefined) break;
    const { 0: written, index } = tokens[start] as Token;
    if (/^["']/.test(written)) return text.slice(0, index) + JSON.stringify(value) + text.slice(index + written.length);
    ({ close, members } = scanBlock(tokens, start));
    depth++;
  }

  const [last, closer] = [tokens[close - 1], tokens[close]] as [Token, Token];
  const end = last.index + last[0].length;
  const before = text.slice(0, end) + (/^[{[,]$/.test(last[0]) ? "" : ",");
  const [name, ...rest] = path.slice(depth);
  if (name === undefined) {
    const items = (value as unknown[]).map((item) => JSON.stringify(item)).join(", ");
    return `${before}${last[0] === "[" ? "" : " "}${items}${text.slice(end)}`;
  }
  const comments = text.slice(end, closer.index).trimEnd();
  const added = member(name, nested(rest, value), INDENT.repeat(depth + 1), eol);
  return `${before}${comments}${eol}${added}${INDENT.repeat(depth)}${text.slice(closer.index)}`;
}

/** Sets a variable on the line that has it now, or else on a new one. */
export function withVariable(text: string, name: string, value: string): string {
  const quote = /^[\w.:/@+=,-]*$/.test(value) ? "" : (["'", "`"].find((mark) => !value.includes(mark)) ?? '"');
  const assignment = `${name}=${quote}${value}${quote}`;
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const at = lines.findLastIndex((line) => name in parse(line));
  const line = lines[at];
  if (line === undefined) return `${endingInLine(text)}${assignment}${lineEnd(text)}`;
  const [, prefix, comment] = /^(\s*(?:export\s+)?).*?((?:[ \t]+#.*)?\s*)$/.exec(line) ?? [];
  return lines.with(at, `${prefix}${assignment}${comment}`).join("");
}
