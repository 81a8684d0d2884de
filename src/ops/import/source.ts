// An OpenClaw home, opened for reading: its settings, its variables and its default agent's databases.

import { existsSync } from "node:fs";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parse } from "dotenv";
import { SetupError } from "../../../common/errors.js";
import { isRecord, valueAt } from "../../../common/json.js";
import { expandHome } from "../../config/home.js";
import type { Environment } from "../../config/schema.js";
import { tidy } from "../settings/environment.js";
import { parseJson5 } from "../settings/json5.js";
import { readText } from "../settings/load.js";
import { openDiskSet, openTables, type Tables } from "./database.js";
import type { Report } from "./run.js";

const SETTINGS_FILE = "openclaw.json";
const MAX_INCLUDE_DEPTH = 10;

export type Block = Record<string, unknown>;

export type Source = {
  root: string;
  settings: Block;
  /** The variables that its own files set. */
  variables: Environment;
  /** `variables`, overridden by this process's environment. */
  env: Environment;
  agent: { id: string; folder: string; sessions: string; workspace: string; settings: Block; tables: Tables };
  shared: Tables;
  /** The events that were already imported, since a forked transcript repeats its parent's. */
  seen: ReturnType<typeof openDiskSet>;
  /** Resolves a path from OpenClaw's settings. */
  locate(path: string): string;
  close(): Promise<void>;
};

export const blockAt = (root: unknown, ...path: string[]): Block => {
  const value = valueAt(root, path);
  return isRecord(value) ? value : {};
};

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const textAt = (root: unknown, ...path: string[]): string | undefined => {
  const value = valueAt(root, path);
  return (typeof value === "string" && value.trim()) || undefined;
};

/** A file that is missing is an empty block. */
export function readJson5(path: string): unknown {
  const parsed = parseJson5(readText(path));
  if ("value" in parsed) return parsed.value;
  throw new SetupError(`${path} cannot be read: ${parsed.problems.join(" ")}`);
}

export function merged(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  const overrides = Object.entries(over).map(([key, value]) => [key, merged(under[key], value)]);
  return { ...under, ...Object.fromEntries(overrides) };
}

function withIncludes(value: unknown, file: string, depth = 0): unknown {
  if (Array.isArray(value)) return value.map((each) => withIncludes(each, file, depth));
  if (!isRecord(value)) return value;
  const { $include = [], ...own } = value;
  const included = [$include].flat().map((name) => {
    const path = resolve(dirname(file), String(name));
    if (!existsSync(path)) throw new SetupError(`${file} includes ${path}, which is missing.`);
    if (depth >= MAX_INCLUDE_DEPTH) throw new SetupError(`The files that ${file} includes go round in a circle.`);
    return withIncludes(readJson5(path), path, depth + 1);
  });
  const members = Object.entries(own).map(([key, inner]) => [key, withIncludes(inner, file, depth)]);
  return [...included, ...(members.length > 0 ? [Object.fromEntries(members)] : [])].reduce(merged, {});
}

function defaultAgent(settings: Block): Block & { id: string } {
  const byId = blockAt(settings, "agents", "entries");
  const entries = Object.entries(byId).map(([id, agent]) => ({ ...blockAt(agent), id }));
  const agents: Block[] = [...entries, ...listOf(valueAt(settings, ["agents", "list"])).filter(isRecord)];
  const agent = agents.find((each) => each.default) ?? agents.find(({ id }) => id === "main") ?? agents[0];
  return { ...agent, id: textAt(agent, "id")?.toLowerCase() ?? "main" };
}

export async function openSource(given: string | undefined, shell: Environment, report: Report): Promise<Source> {
  const expand = (path: string) => expandHome(path, shell);
  const named = resolve(expand(given?.trim() || shell.OPENCLAW_STATE_DIR || "~/.openclaw"));
  const file = [join(named, SETTINGS_FILE), join(named, ".openclaw", SETTINGS_FILE), named].find(
    (path) => path.endsWith(SETTINGS_FILE) && existsSync(path),
  );
  if (!file) throw new SetupError(`${named} holds no ${SETTINGS_FILE}. Name OpenClaw's folder, such as ~/.openclaw.`);
  const root = dirname(file);

  /** The settings of a copied home still hold its old paths, so prefer the same file inside this copy. */
  function locate(path: string): string {
    const within = /(?:^|[/\\])\.openclaw[^/\\]*[/\\](.+)/.exec(path)?.[1];
    return within && existsSync(join(root, within)) ? join(root, within) : resolve(root, expand(path));
  }

  const settings = blockAt(withIncludes(readJson5(file), file));
  const inline = Object.entries({ ...blockAt(settings, "env"), ...blockAt(settings, "env", "vars") }).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
  const variables = tidy({ ...Object.fromEntries(inline), ...parse(readText(join(root, ".env"))) });

  const { id, ...own } = defaultAgent(settings);
  for (const other of await readdir(join(root, "agents")).catch(() => []))
    if (other !== id) report.skip(other, "Other agents, since besom is one agent");
  const folder = locate(textAt(own, "agentDir") ?? join("agents", id, "agent"));
  const places = [textAt(own, "workspace"), `workspace-${id}`, textAt(settings, "agents", "defaults", "workspace")];
  const workspace = places.flatMap((place) => (place ? locate(place) : [])).find(existsSync) ?? join(root, "workspace");

  const scratch = await mkdtemp(join(tmpdir(), "besom-"));
  const opened: { close(): void }[] = [];
  function keep<Opened extends { close(): void }>(each: Opened): Opened {
    opened.push(each);
    return each;
  }
  async function close(): Promise<void> {
    for (const each of opened) each.close();
    await rm(scratch, { recursive: true, force: true });
  }
  try {
    const tables = keep(await openTables(join(folder, "openclaw-agent.sqlite"), scratch));
    const shared = keep(await openTables(join(root, "state", "openclaw.sqlite"), scratch));
    const seen = keep(openDiskSet(scratch));
    const agent = { id, folder, sessions: join(root, "agents", id, "sessions"), workspace, settings: own, tables };
    return { root, settings, variables, env: { ...variables, ...shell }, agent, shared, seen, locate, close };
  } catch (error) {
    await close();
    throw error;
  }
}
