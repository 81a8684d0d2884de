// Merges the translated settings and secrets into besom's. An existing value is never replaced.
import { isDeepStrictEqual } from "node:util";
import { parse } from "dotenv";
import { counted } from "../../../common/format.js";
import { valueAt } from "../../../common/json.js";
import type { Environment } from "../../config/schema.js";
import { type Config, readText } from "../settings/load.js";
import { type Addition, typedSettings } from "../settings/save.js";
import type { ImportRun } from "./run.js";
import type { TranslatedConfig } from "./translate.js";

const KEPT = "What besom already has another value for, and keeps";

type Changes = { additions: Addition[]; variables: Record<string, string> };

/** The secrets that besom uses now, by variable name, including those in the settings file. */
function secretsInUse({ env, settings: { channels, models } }: Config): Environment {
  return {
    TELEGRAM_BOT_TOKEN: channels.telegram.botToken,
    DISCORD_BOT_TOKEN: channels.discord.botToken,
    ANTHROPIC_API_KEY: models.providers.anthropic?.apiKey,
    ANTHROPIC_AUTH_TOKEN: models.providers.anthropic?.authToken,
    ...env,
  };
}

/** The secrets that setting the variable `name` would replace, override or send to another address. */
function relatedVariables(name: string): string[] {
  if (/^ANTHROPIC_(API|AUTH|BASE)/.test(name)) return ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
  return [name.replace(/^OPENAI_BASE_URL$/, "OPENAI_API_KEY")];
}

export function planChanges(config: Config, translated: TranslatedConfig, run: ImportRun): Changes {
  const { shell, history, report } = run;
  const inUse = secretsInUse(config);
  const saved = parse(readText(config.home.envFile));
  function hasOwn(variable: string): boolean {
    const names = relatedVariables(variable);
    const theirs = names.some((name) => translated.variables[name]) ? translated.variables : shell;
    return names.some((name) => inUse[name] && inUse[name] !== theirs[name]);
  }
  const changes: Changes = { additions: [], variables: {} };

  for (const [name, value] of Object.entries(translated.variables)) {
    if (saved[name] === value || history.has(name, value)) continue;
    if (saved[name] || hasOwn(name)) report.skip(name, KEPT);
    else {
      changes.variables[name] = value;
      history.add(name, value);
    }
  }

  const typed = typedSettings(config.home);
  const summary: string[] = [];
  for (const { path, value, secretVariable } of translated.settings) {
    const name = path.join(".");
    const present = valueAt(typed, path);
    if (path[0] === "channels" && Array.isArray(value)) {
      const listed = (valueAt(config.settings, path) as ListEntry[]).map(idOf);
      const fresh = value.filter((entry) => !listed.includes(idOf(entry)) && !history.has(name, idOf(entry)));
      for (const entry of value) history.add(name, idOf(entry));
      if (fresh.length === 0) continue;
      changes.additions.push({ path, value: fresh });
      summary.push(`${name} (${fresh.length > 5 ? counted(fresh.length, "value") : fresh.map(idOf).join(", ")})`);
    } else if (history.has(name, value) || isDeepStrictEqual(present, value)) history.add(name, value);
    else if (present !== undefined || (secretVariable && hasOwn(secretVariable))) report.skip(name, KEPT);
    else {
      changes.additions.push({ path, value });
      history.add(name, value);
      summary.push(name);
    }
  }

  const names = Object.keys(changes.variables);
  if (summary.length > 0) report.imported.push(`Settings: ${summary.join(", ")}`);
  if (names.length > 0) report.imported.push(`Tokens, keys and variables: ${names.join(", ")}`);
  return changes;
}

/** An id or a name, or a group with its settings. */
type ListEntry = string | { id: string };
const idOf = (entry: ListEntry): string => (typeof entry === "string" ? entry : entry.id);
