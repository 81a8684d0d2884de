// The settings and environment of a run: the user's own way to reach a model, and nothing else of their home.
import { join } from "node:path";
import { SetupError } from "../../common/errors.js";
import { createModels } from "../../src/model/registry/models.js";
import { checkSettings } from "../../src/ops/settings/check.js";
import { parseJson5 } from "../../src/ops/settings/json5.js";
import { loadConfig, readText } from "../../src/ops/settings/load.js";
import { silentLog } from "../../test/support/log.js";

export type ModelOptions = {
  model?: string;
  url?: string;
  window: number;
  maxTokens?: number;
  earlyCompaction: boolean;
};

/** As written and without defaults, which another build might not know. */
type Written = { models?: { providers?: Record<string, { baseUrl?: string; models?: { id: string }[] }> } };

export async function setUp({ model: name, url, window, maxTokens, earlyCompaction }: ModelOptions) {
  const config = loadConfig(process.env);
  const { DISCORD_BOT_TOKEN, BESOM_METRICS_PORT, ...env } = config.env;
  // The run's own home is empty, and would download the embedding model again.
  env.BESOM_MODELS ??= join(config.home.root, "models");
  const { model: usual, models: aliases, thinkingDefault } = config.settings.agents.defaults;
  const wanted = name ?? usual.primary;
  const ref = Object.keys(aliases).find((each) => aliases[each].alias === wanted) ?? wanted;

  const { models = {} } = parseJson5(readText(config.home.settingsFile)).value as Written;
  if (url || maxTokens) {
    const [, providerName, id] = /^([^/]+)\/(.+)$/.exec(ref) ?? [];
    if (!id) throw new SetupError("With --url or --max-tokens, name the model as provider/model-id.");
    const provider = { ...models.providers?.[providerName], ...(url && { baseUrl: url }) };
    const described = { ...provider.models?.find((each) => each.id === id), id, ...(maxTokens && { maxTokens }) };
    models.providers = { ...models.providers, [providerName]: { ...provider, models: [described] } };
  }

  const settings = {
    agents: {
      defaults: {
        model: ref,
        thinkingDefault,
        contextTokens: window,
        compaction: { enabled: earlyCompaction },
        userTimezone: "UTC",
        heartbeat: { every: "0m" },
      },
    },
    models,
    // The answers must come from memory, and nobody is there to approve a command.
    tools: { exec: { enabled: false }, web: { fetch: { enabled: false }, search: { enabled: false } } },
    backup: { enabled: false },
  };
  const checked = checkSettings(JSON.parse(JSON.stringify(settings)));
  if (!checked.settings || checked.problems.length > 0) throw new SetupError(checked.problems.join("\n"));
  const model = await createModels({ settings: checked.settings, env, log: silentLog }).get(ref);
  await model.check(AbortSignal.timeout(300_000));
  return { settings, env, model, window: Math.min(window, model.traits.window) };
}

export type Setup = Awaited<ReturnType<typeof setUp>>;
