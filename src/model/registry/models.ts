import type { Logger } from "pino";
import { SetupError } from "../../../common/errors.js";
import type { ModelSettings } from "../../config/models.js";
import type { Environment, Settings } from "../../config/schema.js";
import { CURRENT_CLAUDE, claudeLimits, claudeName } from "../claude.js";
import { withNamedFailures } from "../failure.js";
import type { Model, ModelReply, Models } from "../port.js";
import { assumedPriceNotice, listedWindow, pricesFor } from "../prices.js";
import { uncachedUsage } from "../reply.js";
import { openRoute } from "./open.js";
import { PROVIDERS, providerNamed, resolveProvider } from "./providers.js";

type ModelsOptions = {
  settings: Settings;
  env: Environment;
  log: Logger;
  /** Carries every request to a provider. */
  fetch?: typeof fetch;
};

type Name = { ref: string; provider: string; id: string };

/** A provider's name is read in any case. A model's id is the provider's own, and may hold slashes. */
function parse(name: string): Name | undefined {
  const [, provider, id] = /^\s*([^/\s]+)\s*\/\s*(\S+)\s*$/.exec(name) ?? [];
  return provider && id ? { ref: `${provider.toLowerCase()}/${id}`, provider: provider.toLowerCase(), id } : undefined;
}

const nothingToRenew = (): ModelReply => ({ content: [], stop: "length", usage: uncachedUsage(0, 0), measured: false });

export function createModels({ settings, env, log, fetch: send }: ModelsOptions): Models {
  const { model, models: named, compaction } = settings.agents.defaults;
  const inUse = [model.primary, ...model.fallbacks, compaction.model, compaction.memoryFlush.model];
  const describedRefs = Object.entries(settings.models.providers).flatMap(([provider, { models }]) =>
    models.map(({ id }) => `${provider}/${id}`),
  );
  const mentioned = [...inUse, ...Object.keys(named), ...describedRefs].flatMap((name) => name ?? []);
  const ownAliases = Object.entries(named).flatMap(([ref, { alias }]) => (alias ? [{ alias, ref }] : []));
  const findAlias = (among: typeof ownAliases, name: string) =>
    parse(among.find(({ alias }) => alias.toLowerCase() === name.trim().toLowerCase())?.ref ?? name);
  const written = mentioned.flatMap((name) => findAlias(ownAliases, name) ?? []);
  const builtIn = builtInAliases(written, settings.models, env).filter(({ alias }) => !findAlias(ownAliases, alias));
  const aliases = [...ownAliases, ...builtIn];
  const opened = new Map<string, Promise<Model>>();

  const lookUp = (name: string): Name | undefined => findAlias(aliases, name);

  async function open({ ref, id, provider: providerName }: Name): Promise<Model> {
    const provider = resolveProvider(providerName, settings.models, env);
    // Local models are often given Claude's names, to please programs that insist on them.
    const claude = provider.vendor === "ollama" ? undefined : claudeLimits(id);
    const entry = provider.settings.models.find((each) => each.id === id);
    const contextWindow = claude || entry?.contextWindow ? undefined : listedWindow({ id, provider });
    const described = contextWindow ? { id, ...entry, contextWindow } : entry;
    const setPrices = Object.entries(settings.models.prices).find(([name]) => lookUp(name)?.ref === ref)?.[1];
    const explaining = withNamedFailures(send ?? fetch, provider);
    const route = await openRoute({ ref, id, provider, described, claude, env, log, fetch: explaining });
    let hasWarned = false;
    return {
      ...route,
      ref,
      get traits() {
        return route.traits;
      },
      prices(promptTokens) {
        if (route.traits.localServer && !setPrices) return undefined;
        const prices = pricesFor({ id, provider }, promptTokens, setPrices);
        if (prices.assumed && !hasWarned) log.warn({ model: ref }, assumedPriceNotice(ref));
        hasWarned ||= Boolean(prices.assumed);
        return prices;
      },
      complete: async (request, options) =>
        request.maxTokens === 0 && !route.traits.cacheTtls ? nothingToRenew() : route.complete(request, options),
    };
  }

  return {
    async get(name) {
      const parsed = lookUp(name);
      if (!parsed) {
        const example = /^claude-[\w.-]+$/.test(name.trim()) ? name.trim() : "claude-sonnet-5-6";
        const known = aliases.map(({ alias }) => alias).join(", ");
        throw new SetupError(
          `"${name}" names no model. Write provider/model-id, such as anthropic/${example}, or use an alias: ${known}.`,
        );
      }
      let found = opened.get(parsed.ref);
      if (!found) {
        found = open(parsed);
        opened.set(parsed.ref, found);
        found.catch(() => opened.delete(parsed.ref));
      }
      return found;
    },

    list() {
      const refs = mentioned.flatMap((name) => lookUp(name)?.ref ?? []);
      return [...new Set(refs)].map((ref) => {
        const alias = ownAliases.find((entry) => parse(entry.ref)?.ref === ref)?.alias;
        return alias ? { ref, alias } : { ref };
      });
    },
  };
}

/**
 * Points `opus`, `sonnet` and `haiku` at the current models, at the provider through which the owner reaches Claude.
 * `named` are the models in the settings, the most used first.
 */
function builtInAliases(named: Name[], { providers }: ModelSettings, env: Environment) {
  // Local models are often given Claude's names, to please programs that insist on them.
  const inUse = named.find(({ provider, id }) => provider !== "ollama" && claudeName(id));
  const setUp = PROVIDERS.find(
    ({ name, claude }) => claude && (providers[name] || claude.variables.some((variable) => env[variable])),
  );
  const { provider, id } = inUse ?? { provider: setUp?.name ?? "anthropic", id: setUp?.claude?.idPrefix ?? "claude-" };
  const prefix = id.slice(0, id.toLowerCase().indexOf("claude-"));
  const usesDots = providerNamed(provider)?.claude?.usesDots || /\d\.\d/.test(id);
  return [...CURRENT_CLAUDE].map(([alias, name]) => ({
    alias,
    ref: `${provider}/${prefix}${usesDots ? name.replace(/(\d)-(\d)/, "$1.$2") : name}`,
  }));
}
