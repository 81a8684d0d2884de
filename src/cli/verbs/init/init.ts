// `besom init`. Each answer is checked and saved before the next question, so that it can be left at any point.

import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../../../bots/platforms.js";
import { SetupError } from "../../../../common/errors.js";
import { isRecord, valueAt } from "../../../../common/json.js";
import type { Environment } from "../../../config/schema.js";
import { createModels } from "../../../model/registry/models.js";
import { type Config, loadConfig } from "../../../ops/settings/load.js";
import { addSettings, saveVariables, typedSettings } from "../../../ops/settings/save.js";
import { logFor } from "../../wiring/base.js";
import { hasBotToken, tokenOf } from "../../wiring/channels.js";
import { probeModel, type SignedIn, signIn, tryModel } from "../../wiring/probes.js";
import { invocation } from "../../wiring/process.js";
import { Dialogue } from "./dialogue.js";
import { learnOwner } from "./owner.js";

type Secret<Result> = {
  name: string;
  source: string;
  isSet: boolean;
  variablesFor(typed: string): Record<string, string>;
  /** Tries the secret that `config` holds, and says how it went. A refusal is a `SetupError`. */
  check(config: Config): Promise<Result>;
};

/** As people copy it: with quotes around it, or as a whole line of a .env. */
const bare = (typed: string): string =>
  typed.replace(/^(export\s+)?[A-Z_]+\s*=\s*/, "").replace(/^["'“‘<]\s*|\s*["'”’>]$/g, "");

/** On a terminal a refused answer is asked for again. Undefined if no working secret is set in the end. */
async function settle<Result>(dialogue: Dialogue, outer: Environment, secret: Secret<Result>) {
  const config = loadConfig(outer);
  console.log(`\n${secret.name}: ${secret.source}`);
  for (let keeps = secret.isSet; ; ) {
    const question = `Paste it, or press Enter to ${keeps ? "keep the present one" : "skip this"}: `;
    const typed = bare((await dialogue.ask(question, { secret: true })) ?? "");
    if (!typed && !keeps) return undefined;
    const variables = typed ? secret.variablesFor(typed) : {};
    try {
      const result = await secret.check({ ...config, env: { ...config.env, ...variables } });
      await saveVariables(config.home, variables);
      for (const [name, value] of Object.entries(variables)) {
        if ((outer[name]?.trim() || value) !== value)
          console.log(`! ${name} is also set in your shell, and that one wins. Run: unset ${name}`);
      }
      return result;
    } catch (error) {
      if (!(error instanceof SetupError && dialogue.interactive)) throw error;
      console.log(`✗ ${error.message}`);
      keeps &&= Boolean(typed);
    }
  }
}

const botToken = (config: Config, platform: BotPlatform): Secret<SignedIn> => ({
  name: `${BOTS[platform].name} bot token`,
  source: BOTS[platform].tokenSource,
  isSet: Boolean(tokenOf(config, platform)),
  variablesFor: (typed) => ({ [BOTS[platform].tokenVariable]: typed }),
  async check(tried) {
    const bot = await signIn(tried, platform, tokenOf(tried, platform) ?? "");
    console.log(`✓ The bot is @${bot.botName}.`);
    return bot;
  },
});

const modelsOf = (config: Config) => createModels({ ...config, log: logFor(config, "silent") });

async function checkModel(config: Config): Promise<true> {
  const { settings } = config;
  const { primary } = settings.agents.defaults.model;
  const model = await probeModel({ settings, models: modelsOf(config) }, primary, { forChat: true });
  const hasAnswered = await tryModel(model, settings);
  console.log(hasAnswered ? `✓ ${model.ref} is ready.` : `? ${model.ref} was not called, since the budget is $0.`);
  return true;
}

const anthropicKey = ({ env }: Config): Secret<true> => ({
  name: "Anthropic API key",
  source: "make one at https://console.anthropic.com/settings/keys",
  isSet: Boolean(env.ANTHROPIC_API_KEY ?? env.ANTHROPIC_AUTH_TOKEN),
  variablesFor(typed): Record<string, string> {
    if (!typed.startsWith("sk-ant-oat")) return { ANTHROPIC_API_KEY: typed };
    // A key would win over the token that replaces it.
    return { ANTHROPIC_AUTH_TOKEN: typed, ...(env.ANTHROPIC_API_KEY && { ANTHROPIC_API_KEY: "" }) };
  },
  check: checkModel,
});

/** Another provider, or a key in the settings, is the user's own arrangement: it is only checked. */
async function settleModel(dialogue: Dialogue, outer: Environment): Promise<boolean | undefined> {
  const config = loadConfig(outer);
  const { apiKey, authToken } = config.settings.models.providers.anthropic ?? {};
  const isAnthropic = modelsOf(config).list()[0]?.ref.startsWith("anthropic/");
  if (isAnthropic && !apiKey && !authToken) return settle(dialogue, outer, anthropicKey(config));
  console.log();
  return checkModel(config).catch((error: unknown) => {
    if (!(error instanceof SetupError)) throw error;
    console.log(`✗ ${error.message}`);
    return false;
  });
}

function nextStep(config: Config, bots: SignedIn[], hasModel: boolean): string {
  const again = invocation("init");
  if (!hasModel && !hasBotToken(config))
    return `No model is connected yet. Run \`${again}\` again, or try \`${invocation("chat --offline")}\`.`;
  if (!hasModel) return `The bot cannot answer without a model. Run \`${again}\` again when you have a key.`;
  if (bots.length === 0) return `Now run: ${invocation("chat")}`;
  const unowned = bots.filter(({ platform }) => config.settings.channels[platform].owners.length === 0);
  return [
    ...unowned.map(({ botName }) => `@${botName} has no owner yet: run \`${again}\` again to set one.`),
    `Now run: ${invocation("start")}`,
  ].join("\n");
}

/** Any fallbacks stay. A model that cannot be used is not saved; one that only lacks Anthropic's key is asked about next. */
async function chooseModel(config: Config, name: string): Promise<void> {
  const models = modelsOf(config);
  const isAnthropic = /^(anthropic\/|(opus|sonnet|haiku)$)/i.test(name);
  if (!isAnthropic) await probeModel({ settings: config.settings, models }, name, { forChat: true });
  const path = ["agents", "defaults", "model"];
  const hasFallbacks = isRecord(valueAt(typedSettings(config.home), path));
  await addSettings(config.home, [{ path: hasFallbacks ? [...path, "primary"] : path, value: name }]);
}

export async function init(outer: Environment, { model }: { model?: string } = {}): Promise<void> {
  const config = loadConfig(outer);
  if (model) await chooseModel(config, model.trim());
  await addSettings(config.home, []);
  console.log(
    `This sets besom up in ${config.home.root}. One bot is enough, and the terminal chat needs none.\nWhat you paste is not shown.`,
  );
  const dialogue = new Dialogue();
  try {
    const bots: SignedIn[] = [];
    for (const platform of BOT_PLATFORMS) {
      const bot = await settle(dialogue, outer, botToken(config, platform));
      if (bot) bots.push(bot);
    }
    const hasModel = await settleModel(dialogue, outer);
    for (const bot of bots) await learnOwner(dialogue, loadConfig(outer), bot);
    console.log(`\nThe settings are in ${config.home.settingsFile}, and the secrets in .env beside it.`);
    console.log(nextStep(loadConfig(outer), bots, Boolean(hasModel)));
  } finally {
    dialogue.close();
  }
}
