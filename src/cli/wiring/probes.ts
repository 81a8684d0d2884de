// Checks the tokens, the keys and the models. It never polls for messages, so a running besom is not disturbed.

import { BOTS, type BotPlatform } from "../../../bots/platforms.js";
import { type Adapter, SendLaterError } from "../../../bots/port/adapter.js";
import { SetupError } from "../../../common/errors.js";
import type { Settings } from "../../config/schema.js";
import type { ModelRequest } from "../../context/request.js";
import { AccountError, ModelError, RetryLaterError } from "../../model/errors.js";
import type { Model, Models } from "../../model/port.js";
import { createModels } from "../../model/registry/models.js";
import type { Config } from "../../ops/settings/load.js";
import { chatProfileFor } from "../../requests/profile.js";
import { logFor } from "./base.js";

const PROBE_MS = 15_000;
/** A local server may have to load the model first. */
const TRIAL_MS = 120_000;

/** A minimal request with one tool, as real turns have. Some hosted models fail unless `maxTokens` allows thinking. */
const trialFor = ({ traits }: Model): ModelRequest => ({
  system: "",
  tools: [{ name: "wait", description: "Does nothing.", inputSchema: { type: "object", properties: {} } }],
  messages: [{ role: "user", content: [{ type: "text", text: "Reply with the one word OK." }] }],
  maxTokens: traits.localServer ? 8 : 256,
  promptTokens: 50,
  mediaFolder: "",
});

/** Models that log nothing, for verbs that report problems themselves. */
export const silentModels = (config: Config): Models => createModels({ ...config, log: logFor(config, "silent") });

export const probeDeadline = (): AbortSignal => AbortSignal.timeout(PROBE_MS);

export type SignedIn = { platform: BotPlatform; adapter: Adapter; botName: string };

/** Throws a `SetupError` if the token is refused, or the platform cannot be reached. */
export async function signIn(config: Config, platform: BotPlatform, token: string): Promise<SignedIn> {
  const { apiRoot } = config.settings.channels[platform];
  const adapter = await BOTS[platform].open({ token, apiRoot, log: logFor(config, "silent") });
  try {
    return { platform, adapter, botName: await adapter.identify(probeDeadline()) };
  } catch (error) {
    if (!(error instanceof SendLaterError)) throw error;
    throw new SetupError(
      `${BOTS[platform].name} does not answer at ${new URL(apiRoot).host}: ${error.message}. ` +
        `Check the network, and channels.${platform}.apiRoot.`,
    );
  }
}

async function probe<Result>(name: string, limitMs: number, ask: (deadline: AbortSignal) => Promise<Result>) {
  const deadline = AbortSignal.timeout(limitMs);
  try {
    return await ask(deadline);
  } catch (error) {
    if (error instanceof RetryLaterError) {
      throw new SetupError(`${error.message} If that lasts, check the network, the address and the provider's state.`);
    }
    if (error instanceof ModelError) throw new SetupError(error.message);
    if (error === deadline.reason) throw new SetupError(`${name} does not answer. Check the network and its address.`);
    throw error;
  }
}

/** Costs nothing. Throws a `SetupError` if the model is unknown, refused, unreachable, or too small for a chat. */
export function probeModel(settings: Settings, models: Models, name: string, { forChat = true } = {}): Promise<Model> {
  return probe(name, PROBE_MS, async (deadline) => {
    const model = await models.get(name);
    await model.check(deadline);
    if (forChat) await chatProfileFor({ settings, models }, name, deadline);
    return model;
  });
}

/**
 * Makes one small paid call, since free checks cannot detect missing credit, a spent quota or a broken gateway. Returns
 * false without calling if the budget is 0. Throws a `SetupError` if the call fails.
 */
export async function tryModel(model: Model, settings: Settings): Promise<boolean> {
  if (settings.agents.defaults.budget.dailyUsd === 0 && model.prices(0)?.output) return false;
  await probe(model.ref, TRIAL_MS, (signal) => model.complete(trialFor(model), { signal }));
  return true;
}

const CHECK_DEADLINE_MS = 10_000;

/** Throws a `SetupError` unless every model that the settings rely on can be opened. It makes no paid call. */
export async function openModels(settings: Settings, models: Models): Promise<void> {
  const { model, compaction } = settings.agents.defaults;
  for (const name of [model.primary, ...model.fallbacks]) {
    // An outage does not stop the start: the model may be back before the first message.
    await chatProfileFor({ settings, models }, name, AbortSignal.timeout(CHECK_DEADLINE_MS)).catch((error: unknown) => {
      if (error instanceof SetupError) throw error;
    });
  }
  for (const name of [compaction.model, compaction.memoryFlush.model]) if (name) await models.get(name);
}

/** Throws a `SetupError` if the provider refuses the key or the model, and no fallback could take over. */
export async function checkAccount(settings: Settings, models: Models): Promise<void> {
  const { primary, fallbacks } = settings.agents.defaults.model;
  try {
    await (await models.get(primary)).check(AbortSignal.timeout(CHECK_DEADLINE_MS));
  } catch (error) {
    if (error instanceof AccountError && !fallbacks.length) throw new SetupError(error.message, { cause: error });
  }
}
