// Weighs what OpenClaw offers against what besom already has. What besom has always stays.
import { isDeepStrictEqual } from "node:util";
import { parse } from "dotenv";
import { counted } from "../../../common/format.js";
import { valueAt } from "../../../common/json.js";
import type { Environment } from "../../config/schema.js";
import { type Config, readText } from "../settings/load.js";
import { type Addition, typedSettings } from "../settings/save.js";
import type { Offers } from "./offers.js";
import type { Receipts } from "./receipts.js";
import type { Report } from "./report.js";

const KEPT = "What besom already has another value for, and keeps";

type Changes = { additions: Addition[]; variables: Record<string, string> };

/** The secrets that besom uses now, also where the settings hold them. */
function secretsInUse({ env, settings: { channels, models } }: Config): Environment {
  return {
    TELEGRAM_BOT_TOKEN: channels.telegram.botToken,
    DISCORD_BOT_TOKEN: channels.discord.botToken,
    ANTHROPIC_API_KEY: models.providers.anthropic?.apiKey,
    ANTHROPIC_AUTH_TOKEN: models.providers.anthropic?.authToken,
    ...env,
  };
}

/** The variables that hold the secret which `name` is, replaces, or says where to send. */
function rivalsOf(name: string): string[] {
  if (/^ANTHROPIC_(API|AUTH|BASE)/.test(name)) return ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
  return [name.replace(/^OPENAI_BASE_URL$/, "OPENAI_API_KEY")];
}

/** `shell` is the environment that both programs are taken to run in. */
export function planChanges(
  config: Config,
  offers: Offers,
  { shell, receipts, report }: { shell: Environment; receipts: Receipts; report: Report },
): Changes {
  const inUse = secretsInUse(config);
  const saved = parse(readText(config.home.envFile));
  function hasOwn(variable: string): boolean {
    const names = rivalsOf(variable);
    const theirs = names.some((name) => offers.variables[name]) ? offers.variables : shell;
    return names.some((name) => inUse[name] && inUse[name] !== theirs[name]);
  }
  const changes: Changes = { additions: [], variables: {} };

  for (const [name, value] of Object.entries(offers.variables)) {
    if (saved[name] === value || receipts.has(name, value)) continue;
    if (saved[name] || hasOwn(name)) report.leave(name, KEPT);
    else {
      changes.variables[name] = value;
      receipts.add(name, value);
    }
  }

  const typed = typedSettings(config.home);
  const said: string[] = [];
  for (const { path, value, goesWith } of offers.settings) {
    const name = path.join(".");
    const present = valueAt(typed, path);
    if (path[0] === "channels" && Array.isArray(value)) {
      const listed = valueAt(config.settings, path) as string[];
      const fresh = value.filter((id) => !listed.includes(id) && !receipts.has(name, id));
      for (const id of value) receipts.add(name, id);
      if (fresh.length === 0) continue;
      changes.additions.push({ path, value: fresh });
      said.push(`${name} (${fresh.length > 5 ? counted(fresh.length, "id") : fresh.join(", ")})`);
    } else if (receipts.has(name, value) || isDeepStrictEqual(present, value)) receipts.add(name, value);
    else if (present !== undefined || (goesWith && hasOwn(goesWith))) report.leave(name, KEPT);
    else {
      changes.additions.push({ path, value });
      receipts.add(name, value);
      said.push(name);
    }
  }

  const names = Object.keys(changes.variables);
  if (said.length > 0) report.brought.push(`Settings: ${said.join(", ")}`);
  if (names.length > 0) report.brought.push(`Tokens, keys and variables: ${names.join(", ")}`);
  return changes;
}
