// OpenClaw's settings and secrets, in besom's terms.

import { BOTS } from "../../../bots/platforms.js";
import { isRecord, nested, valueAt } from "../../../common/json.js";
import { checkSettings } from "../settings/check.js";
import { VARIABLES } from "../settings/environment.js";
import { readText } from "../settings/load.js";
import { type JsonSchema, jsonSchema } from "../settings/schema.js";
import { type Admission, CHANNEL_SETTINGS, IMPORTED_PLATFORMS, isPlatform } from "./access.js";
import type { Report } from "./report.js";
import { profileCredentials, resolved, UNRESOLVED } from "./secrets.js";
import { type Block, blockAt, listOf, merged, type Source, textAt } from "./source.js";

const UNUSED = "Settings that besom does not have";
const UNFIT = "Settings whose value besom cannot use";

const KEY_VARIABLES: Record<string, string> = {
  anthropic: "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
  openrouter: "OPENROUTER_API_KEY",
  google: "GEMINI_API_KEY",
  ollama: "OLLAMA_API_KEY",
};
const TOKEN_VARIABLE = "ANTHROPIC_AUTH_TOKEN";
/** Read elsewhere, or OpenClaw's own bookkeeping. */
const ACCOUNTED = ["$schema", "meta", "wizard", "env", "secrets", "auth", "accessGroups"];

export type Offer = {
  path: string[];
  value: unknown;
  /** It says where the secret in this variable is sent, so it must not be paired with someone else's. */
  goesWith?: string;
};

export type Offers = { settings: Offer[]; variables: Record<string, string> };

class Translation implements Offers {
  readonly settings: Offer[] = [];
  readonly variables: Record<string, string> = {};
  readonly #schema = jsonSchema();

  constructor(
    readonly source: Source,
    readonly report: Report,
  ) {}

  leave(block: Block, path: string[]): void {
    for (const name of Object.keys(block)) this.report.leave([...path, name].join("."), UNUSED);
  }

  /** Offers each setting in it by itself. */
  offerEach(path: string[], value: unknown): void {
    const known = this.#schemaAt(path);
    if (!known) this.report.leave(path.join("."), UNUSED);
    else if (!isRecord(value) || known.type !== "object") this.offer(path, value);
    else for (const [name, inner] of Object.entries(value)) this.offerEach([...path, name], inner);
  }

  /** Offers all of it that besom knows, or else none of it. */
  offer(path: string[], typed: unknown, goesWith?: string): boolean {
    if (typed === undefined) return false;
    const value = resolved(this.source, this.#known(path, typed));
    const fits = value !== undefined && checkSettings(nested(path, value)).problems.length === 0;
    if (fits) this.settings.push({ path, value, goesWith });
    else this.report.leave(path.join("."), value === undefined ? UNRESOLVED : UNFIT);
    return fits;
  }

  secret(name: string, typed: unknown): void {
    if (typed === undefined) return;
    const value = resolved(this.source, typed);
    if (typeof value === "string") this.variables[name] = value.trim();
    else this.report.leave(name, UNRESOLVED);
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
      this.leave({ [name]: inner }, path);
      return [];
    });
    return Object.fromEntries(members);
  }
}

function translateAgent(into: Translation): void {
  const { settings, agent } = into.source;
  const { workspace: _workspace, agentDir: _folder, default: _isDefault, ...own } = agent.settings;
  const { workspace: _shared, ...defaults } = blockAt(merged(blockAt(settings, "agents", "defaults"), own));
  into.offerEach(["agents", "defaults"], defaults);
}

function translateModel(into: Translation, provider: string, { cost, contextTokens, input, ...model }: Block): Block {
  const { input: inputPrice, output, cacheRead, cacheWrite } = blockAt(cost);
  // OpenClaw writes zeros where it knows no price, and those would switch besom's budget off.
  if (inputPrice && output) {
    const prices = {
      input: inputPrice,
      output,
      cacheRead: cacheRead || undefined,
      cacheWrite5m: cacheWrite || undefined,
    };
    into.offer(["models", "prices", `${provider}/${model.id}`], prices);
  }
  const shown = input && listOf(input).filter((kind) => kind === "text" || kind === "image");
  return { ...model, input: shown, contextWindow: contextTokens ?? model.contextWindow };
}

function translateProviders(into: Translation): void {
  const { source, report } = into;
  const { providers, ...rest } = blockAt(source.settings, "models");
  into.leave(rest, ["models"]);
  const profiles = profileCredentials(source, report);
  const names = new Set([...Object.keys(blockAt(providers)), ...profiles.keys()]);
  for (const name of names) {
    const { apiKey, api, models, ...provider } = blockAt(providers, name);
    const profile = profiles.get(name);
    const key = apiKey ?? profile?.value;
    const variable = KEY_VARIABLES[name];
    const isToken =
      name === "anthropic" && (apiKey === undefined ? profile?.kind === "token" : /^sk-ant-oat/.test(`${apiKey}`));
    const described = listOf(models).map((model) => translateModel(into, name, blockAt(model)));
    const block = { ...provider, api: api === "ollama" ? undefined : api, models: models && described };

    if (valueAt(providers, [name]) === undefined) {
      if (!variable) report.leave(name, "Keys of providers that besom does not know");
    } else if (!variable) into.offer(["models", "providers", name], { ...block, apiKey: key });
    else if (!into.offer(["models", "providers", name], block, provider.baseUrl ? variable : undefined)) {
      // Without its address, a key for another endpoint would go to the provider's own.
      const isElsewhere =
        provider.baseUrl && !/^https:\/\/(api\.openai\.com|[\w.]+\.googleapis\.com)(\/|$)/.test(`${provider.baseUrl}`);
      if (isElsewhere) {
        delete into.variables[variable];
        report.leave(variable, "Keys for an endpoint that was left out");
        continue;
      }
    }
    if (variable) into.secret(isToken ? TOKEN_VARIABLE : variable, key);
    // In besom a key wins over a token.
    if (variable && isToken) delete into.variables[variable];
  }
}

function translateTools(into: Translation): void {
  const { tools, mcp } = into.source.settings;
  const { web, ...rest } = blockAt(tools);
  into.leave(rest, ["tools"]);
  const { provider, apiKey, ...search } = blockAt(web, "search");
  into.offerEach(["tools", "web"], { ...blockAt(web), search: { ...search, provider } });
  if ((provider ?? "brave") === "brave") into.secret("BRAVE_API_KEY", apiKey);

  for (const [name, typed] of Object.entries(blockAt(mcp, "servers"))) {
    const { enabled, transport, toolFilter, requestTimeoutMs, ...server } = blockAt(typed);
    const { include: tools, exclude } = blockAt(toolFilter);
    const hasPattern = listOf(exclude).length > 0 || listOf(tools).some((each) => String(each).includes("*"));
    if (enabled === false || transport === "sse" || server.auth || hasPattern) {
      into.report.leave(name, "MCP servers that are off, or that need SSE, OAuth or a filter with patterns");
    } else
      into.offer(["tools", "mcp", "servers", name], {
        ...server,
        tools,
        timeout: requestTimeoutMs && `${requestTimeoutMs}ms`,
      });
  }
}

function translateChannels(into: Translation, { channels }: Admission): void {
  const { source } = into;
  for (const name of Object.keys(blockAt(source.settings, "channels")))
    if (!isPlatform(name)) into.report.leave(`channels.${name}`, UNUSED);
  for (const platform of IMPORTED_PLATFORMS) {
    const { settings, access } = channels[platform];
    const path = ["channels", platform];
    const variable = BOTS[platform].tokenVariable;
    const unread = Object.entries(settings).filter(([name]) => !CHANNEL_SETTINGS.includes(name));
    into.leave(Object.fromEntries(unread), path);
    if (settings.enabled === false) {
      delete into.variables[variable];
      into.report.leave(platform, "Channels that are switched off");
      continue;
    }
    const file = textAt(settings, "tokenFile");
    into.secret(variable, (file && readText(source.locate(file))) || (settings.botToken ?? settings.token));
    into.offer([...path, "apiRoot"], settings.apiRoot, variable);
    for (const [list, ids] of Object.entries(access)) if (ids.length > 0) into.offer([...path, list], ids);
  }
}

export function offersOf(source: Source, admission: Admission, report: Report): Offers {
  const into = new Translation(source, report);
  for (const [name, value] of Object.entries(source.variables)) {
    const isShared = name in VARIABLES && !/^(BESOM|REDIS)_/.test(name);
    if (isShared) into.secret(name, value);
    else report.leave(name, "Variables that besom does not read");
  }
  translateAgent(into);
  translateProviders(into);
  translateTools(into);
  translateChannels(into, admission);

  const { agents, models, tools, mcp, channels, commands, ...rest } = source.settings;
  const { ownerAllowFrom: _owners, ...otherCommands } = blockAt(commands);
  into.leave(otherCommands, ["commands"]);
  into.leave(Object.fromEntries(Object.entries(rest).filter(([name]) => !ACCOUNTED.includes(name))), []);
  const jobs = [...source.shared.rows<{ name: string; declaration_key?: string }>("cron_jobs")];
  for (const { name } of jobs.filter((job) => !job.declaration_key))
    report.leave(name, "Scheduled jobs: ask besom in the chat to set them again");
  return into;
}
