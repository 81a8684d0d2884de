// Translates OpenClaw's settings and secrets into besom's.

import { BOTS } from "../../../bots/platforms.js";
import { isRecord, nested, valueAt } from "../../../common/json.js";
import { checkSettings } from "../settings/check.js";
import { VARIABLES } from "../settings/environment.js";
import { readText } from "../settings/load.js";
import { inOwnForm } from "../settings/mcp-block.js";
import { type JsonSchema, jsonSchema } from "../settings/schema.js";
import { CHANNEL_SETTINGS, IMPORTED_PLATFORMS, type ImportedAccess } from "./access.js";
import type { Report } from "./run.js";
import { profileCredentials, resolved, UNRESOLVED } from "./secrets.js";
import { type Block, blockAt, listOf, merged, type Source, textAt } from "./source.js";

const UNUSED = "Settings that besom does not have";
const INVALID = "Settings whose value besom cannot use";

const KEY_VARIABLES: Record<string, string> = {
  anthropic: "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
  openrouter: "OPENROUTER_API_KEY",
  google: "GEMINI_API_KEY",
  ollama: "OLLAMA_API_KEY",
};
const TOKEN_VARIABLE = "ANTHROPIC_AUTH_TOKEN";
/** Top-level settings that are not reported as skipped: they are read elsewhere, or are OpenClaw's own bookkeeping. */
const UNREPORTED_SETTINGS = ["$schema", "meta", "wizard", "env", "secrets", "auth", "accessGroups"];

type TranslatedSetting = {
  path: string[];
  value: unknown;
  /** Set if this is the address that the variable's secret goes to. It is skipped if besom has another secret. */
  secretVariable?: string;
};

export type TranslatedConfig = { settings: TranslatedSetting[]; variables: Record<string, string> };

class Translation implements TranslatedConfig {
  readonly settings: TranslatedSetting[] = [];
  readonly variables: Record<string, string> = {};
  readonly #schema = jsonSchema();

  constructor(
    readonly source: Source,
    readonly report: Report,
  ) {}

  skipUnknown(block: Block, path: string[], known: readonly string[] = []): void {
    for (const name of Object.keys(block))
      if (!known.includes(name)) this.report.skip([...path, name].join("."), UNUSED);
  }

  /** Adds a block's settings one by one, so that an invalid one does not take the others with it. */
  addEachSetting(path: string[], value: unknown): void {
    const known = this.#schemaAt(path);
    if (!known) this.report.skip(path.join("."), UNUSED);
    else if (!isRecord(value) || known.type !== "object") this.addSetting(path, value);
    else for (const [name, inner] of Object.entries(value)) this.addEachSetting([...path, name], inner);
  }

  /** Adds the value without the keys that besom does not know. False if the rest is invalid, and is skipped. */
  addSetting(path: string[], typed: unknown, secretVariable?: string): boolean {
    if (typed === undefined) return false;
    const value = resolved(this.source, this.#known(path, typed));
    const fits = value !== undefined && checkSettings(nested(path, value)).problems.length === 0;
    if (fits) this.settings.push({ path, value, secretVariable });
    else this.report.skip(path.join("."), value === undefined ? UNRESOLVED : INVALID);
    return fits;
  }

  secret(name: string, typed: unknown): void {
    if (typed === undefined) return;
    const value = resolved(this.source, typed);
    if (typeof value === "string") this.variables[name] = value.trim();
    else this.report.skip(name, UNRESOLVED);
  }

  #schemaAt(path: string[]): JsonSchema | undefined {
    return path.reduce<JsonSchema | undefined>((outer, step) => {
      const block = outer?.anyOf?.find(({ type }) => type === "object") ?? outer;
      const inner = valueAt(block?.properties, [step]) ?? block?.items ?? block?.additionalProperties;
      return isRecord(inner) ? inner : undefined;
    }, this.#schema);
  }

  #known(path: string[], value: unknown): unknown {
    if (Array.isArray(value)) return value.map((each) => this.#known([...path, "*"], each));
    if (!isRecord(value) || this.#schemaAt(path)?.type === "string") return value;
    const members = Object.entries(value).flatMap(([name, inner]) => {
      if (inner === undefined || inner === null || inner === "") return [];
      if (this.#schemaAt([...path, name])) return [[name, this.#known([...path, name], inner)]];
      this.skipUnknown({ [name]: inner }, path);
      return [];
    });
    return Object.fromEntries(members);
  }
}

function translateAgent(translation: Translation): void {
  const { settings, agent } = translation.source;
  const { workspace: _workspace, agentDir: _folder, default: _isDefault, groupChat, ...own } = agent.settings;
  const { workspace: _shared, ...defaults } = blockAt(merged(blockAt(settings, "agents", "defaults"), own));
  translation.skipUnknown(blockAt(groupChat), ["agents", "defaults", "groupChat"], ["mentionPatterns"]);
  translation.addEachSetting(["agents", "defaults"], defaults);
}

function translateModel(translation: Translation, provider: string, typed: Block): Block {
  const { cost, contextTokens, input, ...model } = typed;
  const { input: inputPrice, output, cacheRead, cacheWrite } = blockAt(cost);
  // OpenClaw writes zeros where it knows no price, and those would switch besom's budget off.
  if (inputPrice && output) {
    const cache = { cacheRead: cacheRead || undefined, cacheWrite5m: cacheWrite || undefined };
    translation.addSetting(["models", "prices", `${provider}/${model.id}`], { input: inputPrice, output, ...cache });
  }
  const shown = input && listOf(input).filter((kind) => kind === "text" || kind === "image");
  return { ...model, input: shown, contextWindow: contextTokens ?? model.contextWindow };
}

function translateProviders(translation: Translation): void {
  const { source, report } = translation;
  const { providers, ...rest } = blockAt(source.settings, "models");
  translation.skipUnknown(rest, ["models"]);
  const profiles = profileCredentials(source, report);
  const names = new Set([...Object.keys(blockAt(providers)), ...profiles.keys()]);
  for (const name of names) {
    const { apiKey, api, models, ...provider } = blockAt(providers, name);
    const profile = profiles.get(name);
    const key = apiKey ?? profile?.value;
    const variable = KEY_VARIABLES[name];
    const isToken =
      name === "anthropic" && (apiKey === undefined ? profile?.kind === "token" : /^sk-ant-oat/.test(`${apiKey}`));
    const described = listOf(models).map((model) => translateModel(translation, name, blockAt(model)));
    const block = { ...provider, api: api === "ollama" ? undefined : api, models: models && described };

    if (valueAt(providers, [name]) === undefined) {
      if (!variable) report.skip(name, "Keys of providers that besom does not know");
    } else if (!variable) translation.addSetting(["models", "providers", name], { ...block, apiKey: key });
    else if (!translation.addSetting(["models", "providers", name], block, provider.baseUrl ? variable : undefined)) {
      // The custom address was skipped, so skip its key too, or it would be sent to the provider's default address.
      const isElsewhere =
        provider.baseUrl && !/^https:\/\/(api\.openai\.com|[\w.]+\.googleapis\.com)(\/|$)/.test(`${provider.baseUrl}`);
      if (isElsewhere) {
        delete translation.variables[variable];
        report.skip(variable, "Keys for an endpoint that was left out");
        continue;
      }
    }
    if (variable) translation.secret(isToken ? TOKEN_VARIABLE : variable, key);
    // besom prefers an API key to a token, so drop the key where OpenClaw used the token.
    if (variable && isToken) delete translation.variables[variable];
  }
}

function translateTools(translation: Translation): void {
  const { tools, mcp } = translation.source.settings;
  const { web, ...rest } = blockAt(tools);
  translation.skipUnknown(rest, ["tools"]);
  const { provider, apiKey, ...search } = blockAt(web, "search");
  translation.addEachSetting(["tools", "web"], { ...blockAt(web), search: { ...search, provider } });
  if ((provider ?? "brave") === "brave") translation.secret("BRAVE_API_KEY", apiKey);

  for (const [name, typed] of Object.entries(blockAt(mcp, "servers"))) {
    const { toolFilter, requestTimeoutMs, ...written } = blockAt(typed);
    const { include: tools, exclude: excludeTools } = blockAt(toolFilter);
    const timeout = requestTimeoutMs && `${requestTimeoutMs}ms`;
    const { server, ignored } = inOwnForm({ ...written, tools, excludeTools, timeout });
    translation.addSetting(["tools", "mcp", "servers", name], server);
    for (const key of ignored) translation.report.skip(`${name}.${key}`, "Settings of MCP servers that besom lacks");
    if (written.auth) translation.report.skip(name, "Sign-ins to MCP servers: run `besom mcp login`");
  }
}

function translateChannels(translation: Translation, { channels }: ImportedAccess): void {
  const { source } = translation;
  translation.skipUnknown(blockAt(source.settings, "channels"), ["channels"], IMPORTED_PLATFORMS);
  for (const platform of IMPORTED_PLATFORMS) {
    const { settings, access } = channels[platform];
    const path = ["channels", platform];
    const variable = BOTS[platform].tokenVariable;
    translation.skipUnknown(settings, path, CHANNEL_SETTINGS);
    if (settings.enabled === false) {
      delete translation.variables[variable];
      translation.report.skip(platform, "Channels that are switched off");
      continue;
    }
    const file = textAt(settings, "tokenFile");
    translation.secret(variable, (file && readText(source.locate(file))) || (settings.botToken ?? settings.token));
    translation.addSetting([...path, "apiRoot"], settings.apiRoot, variable);
    const groups = access.groups.map((group) => (group.requireMention === undefined ? group.id : group));
    for (const [name, list] of Object.entries({ ...access, groups })) {
      if (list.length > 0) translation.addSetting([...path, name], list);
    }
  }
}

export function translateConfig(source: Source, importedAccess: ImportedAccess, report: Report): TranslatedConfig {
  const translation = new Translation(source, report);
  for (const [name, value] of Object.entries(source.variables)) {
    const isShared = name in VARIABLES && !/^(BESOM|REDIS)_/.test(name);
    if (isShared) translation.secret(name, value);
    else report.skip(name, "Variables that besom does not read");
  }
  translateAgent(translation);
  translateProviders(translation);
  translateTools(translation);
  translateChannels(translation, importedAccess);

  const { agents, models, tools, mcp, channels, commands, messages, ...rest } = source.settings;
  translation.skipUnknown(blockAt(commands), ["commands"], ["ownerAllowFrom"]);
  translation.skipUnknown(blockAt(messages), ["messages"], ["groupChat"]);
  translation.skipUnknown(blockAt(messages, "groupChat"), ["messages", "groupChat"], ["mentionPatterns"]);
  translation.skipUnknown(rest, [], UNREPORTED_SETTINGS);
  const jobs = [...source.shared.rows<{ name: string; declaration_key?: string }>("cron_jobs")];
  for (const { name } of jobs.filter((job) => !job.declaration_key))
    report.skip(name, "Scheduled jobs: ask besom in the chat to set them again");
  return translation;
}
