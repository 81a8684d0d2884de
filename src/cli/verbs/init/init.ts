// `besom init`. Each answer is checked and saved before the next question, so the user can quit at any point.

import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../../../bots/platforms.js";
import { SetupError } from "../../../../common/errors.js";
import { isRecord, valueAt } from "../../../../common/json.js";
import { HOW_TO_TRANSCRIBE } from "../../../attachments/transcribe.js";
import type { Environment } from "../../../config/schema.js";
import { type Config, loadConfig } from "../../../ops/settings/load.js";
import { addSettings, saveVariables, typedSettings } from "../../../ops/settings/save.js";
import { hasBotToken, tokenOf } from "../../wiring/channels.js";
import { probeModel, type SignedIn, signIn, silentModels, tryModel } from "../../wiring/probes.js";
import { commandLine } from "../../wiring/process.js";
import { setUpOwner } from "./owner.js";
import { Prompter } from "./prompter.js";
import { setUpTimeZone } from "./time-zone.js";

type Secret<Result> = {
  name: string;
  source: string;
  isSet: boolean;
  variablesFor(typed: string): Record<string, string>;
  /** Tests the secret in `config` and prints the result. Throws a `SetupError` if it is refused. */
  check(config: Config): Promise<Result>;
};

/** Removes what people paste along with a secret: quotes, or the `NAME=` of a line in .env. */
const unwrapPasted = (typed: string): string =>
  typed.replace(/^(export\s+)?[A-Z_]+\s*=\s*/, "").replace(/^["'“‘<]\s*|\s*["'”’>]$/g, "");

/** Asks for a secret, checks it and saves it. A terminal is asked again after a refusal. Undefined if it is skipped. */
async function askForSecret<Result>(prompter: Prompter, shell: Environment, secret: Secret<Result>) {
  const config = loadConfig(shell);
  console.log(`\n${secret.name}: ${secret.source}`);
  for (let keeps = secret.isSet; ; ) {
    const question = `Paste it, or press Enter to ${keeps ? "keep the present one" : "skip this"}: `;
    const typed = unwrapPasted((await prompter.ask(question, { secret: true })) ?? "");
    if (!typed && !keeps) return undefined;
    const variables = typed ? secret.variablesFor(typed) : {};
    try {
      const result = await secret.check({ ...config, env: { ...config.env, ...variables } });
      await saveVariables(config.home, variables);
      for (const [name, value] of Object.entries(variables)) {
        if ((shell[name]?.trim() || value) !== value)
          console.log(`! ${name} is also set in your shell, and that one wins. Run: unset ${name}`);
      }
      return result;
    } catch (error) {
      if (!(error instanceof SetupError && prompter.interactive)) throw error;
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

async function checkModel(config: Config): Promise<true> {
  const { settings } = config;
  const { primary } = settings.agents.defaults.model;
  const model = await probeModel(settings, silentModels(config), primary);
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
    // An API key takes precedence over a token, so clear the old key.
    return { ANTHROPIC_AUTH_TOKEN: typed, ...(env.ANTHROPIC_API_KEY && { ANTHROPIC_API_KEY: "" }) };
  },
  check: checkModel,
});

/** Asks for an Anthropic key. With another provider, or a key in the settings file, it only checks the model. */
async function setUpModel(prompter: Prompter, shell: Environment): Promise<boolean | undefined> {
  const config = loadConfig(shell);
  const { apiKey, authToken } = config.settings.models.providers.anthropic ?? {};
  const isAnthropic = silentModels(config).list()[0]?.ref.startsWith("anthropic/");
  if (isAnthropic && !apiKey && !authToken) return askForSecret(prompter, shell, anthropicKey(config));
  console.log();
  return checkModel(config).catch((error: unknown) => {
    if (!(error instanceof SetupError)) throw error;
    console.log(`✗ ${error.message}`);
    return false;
  });
}

function nextStep(config: Config, bots: SignedIn[], hasModel: boolean): string {
  const again = commandLine("init");
  if (!hasModel && !hasBotToken(config))
    return `No model is connected yet. Run \`${again}\` again, or try \`${commandLine("chat --offline")}\`.`;
  if (!hasModel) return `The bot cannot answer without a model. Run \`${again}\` again when you have a key.`;
  if (bots.length === 0) return `Now run: ${commandLine("chat")}`;
  const unowned = bots.filter(({ platform }) => config.settings.channels[platform].owners.length === 0);
  return [
    ...unowned.map(({ botName }) => `@${botName} has no owner yet: run \`${again}\` again to set one.`),
    `Now run: ${commandLine("start")}`,
  ].join("\n");
}

/** Checks the model and saves it as the default, keeping any fallbacks. Anthropic's are checked later, with the key. */
async function chooseModel(config: Config, name: string): Promise<void> {
  const isAnthropic = /^(anthropic\/|(opus|sonnet|haiku)$)/i.test(name);
  if (!isAnthropic) await probeModel(config.settings, silentModels(config), name);
  const path = ["agents", "defaults", "model"];
  const hasFallbacks = isRecord(valueAt(typedSettings(config.home), path));
  await addSettings(config.home, [{ path: hasFallbacks ? [...path, "primary"] : path, value: name }]);
}

export async function init(shell: Environment, { model }: { model?: string } = {}): Promise<void> {
  const config = loadConfig(shell);
  if (model) await chooseModel(config, model.trim());
  await addSettings(config.home, []);
  console.log(`This sets besom up in ${config.home.root}. One bot is enough, and the terminal chat needs none.`);
  console.log("What you paste is not shown.");
  const prompter = new Prompter();
  try {
    const bots: SignedIn[] = [];
    for (const platform of BOT_PLATFORMS) {
      const bot = await askForSecret(prompter, shell, botToken(config, platform));
      if (bot) bots.push(bot);
    }
    const hasModel = await setUpModel(prompter, shell);
    for (const bot of bots) await setUpOwner(prompter, loadConfig(shell), bot);
    await setUpTimeZone(prompter, loadConfig(shell));
    console.log(`\nThe settings are in ${config.home.settingsFile}, and the secrets in .env beside it.`);
    if (bots.length > 0 && !config.settings.media.transcription) console.log(HOW_TO_TRANSCRIBE);
    console.log(nextStep(loadConfig(shell), bots, Boolean(hasModel)));
  } finally {
    prompter.close();
  }
}
