import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { SetupError } from "../../../common/errors.js";
import { DEFAULT_KEEP_RECENT_TOKENS } from "../../config/agent.js";
import { expandHome, Home } from "../../config/home.js";
import type { Environment, Settings } from "../../config/schema.js";
import { type Checked, checkSettings } from "./check.js";
import { parseEnvFile, tidy } from "./environment.js";
import { parseJson5 } from "./json5.js";

export type Config = { home: Home; env: Environment; settings: Settings; warnings: string[] };

export function loadEnvironment(processEnv: Environment): Omit<Config, "settings"> {
  const outer = tidy(processEnv);
  const root = expandHome(outer.BESOM_HOME ?? "~/.besom", outer);
  const home = new Home(resolve(root));
  const { env, warnings } = parseEnvFile(readText(home.envFile));
  // The proxy variables have two spellings, and the real environment wins in either.
  const isShadowed = (name: string) =>
    /^(https?|no)_proxy$/i.test(name) && (name.toLowerCase() in outer || name.toUpperCase() in outer);
  const fromFile = Object.fromEntries(Object.entries(env).filter(([name]) => !isShadowed(name)));
  return {
    home,
    env: { ...fromFile, ...outer, BESOM_HOME: home.root },
    warnings: warnings.map((warning) => `${home.envFile}: ${warning}`),
  };
}

/** Reads `$BESOM_HOME`, and changes nothing. All that is wrong with the settings comes in one `SetupError`. */
export function loadConfig(processEnv: Environment): Config {
  const { home, env, warnings } = loadEnvironment(processEnv);
  const parsed = parseJson5(readText(home.settingsFile));
  const checked: Checked = "value" in parsed ? checkSettings(parsed.value) : { problems: [], warnings: [] };
  const problems = [...parsed.problems, ...checked.problems];
  const { settings } = checked;
  if (!settings || problems.length > 0) throw new SetupError([`Mend ${home.settingsFile}:`, ...problems].join("\n  "));
  return { home, env, settings, warnings: [...warnings, ...checked.warnings, ...tailWarnings(settings)] };
}

function tailWarnings({ agents }: Settings): string[] {
  const { contextTokens: window, compaction } = agents.defaults;
  const tail = compaction.keepRecentTokens;
  if (!window || tail <= window / 2) return [];
  const origin = tail === DEFAULT_KEEP_RECENT_TOKENS ? ", the default" : "";
  return [
    `compaction.keepRecentTokens (${tail}${origin}) is too large for contextTokens (${window}), so fewer are kept.`,
  ];
}

/** A file that is missing is empty. */
export function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT") return "";
    throw new SetupError(`${path} cannot be read (${code}). Check BESOM_HOME and the file's permissions.`, { cause });
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw new SetupError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}
