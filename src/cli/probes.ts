// Asks a service whether it takes a token or key. Nothing here costs money, polls or logs in to a gateway.

import { type Adapter, SendLaterError } from "../../bots/port.js";
import { SetupError } from "../../queue/errors.js";
import { PLATFORM_NAMES } from "../../queue/messages.js";
import type { BotPlatform } from "../config/channels.js";
import type { Config } from "../config/load.js";
import { ModelError } from "../model/errors.js";
import type { Model, Models } from "../model/port.js";
import { logFor } from "./base.js";
import { openAdapter } from "./channels.js";

const PROBE_MS = 15_000;

export const probeDeadline = (): AbortSignal => AbortSignal.timeout(PROBE_MS);

export type SignedIn = { platform: BotPlatform; adapter: Adapter; botName: string };

/** Throws a `SetupError` if the token is refused, or the platform cannot be reached. */
export async function signIn(config: Config, platform: BotPlatform, token: string): Promise<SignedIn> {
  const { apiRoot } = config.settings.channels[platform];
  const adapter = await openAdapter(platform, { token, apiRoot, log: logFor(config, "silent") });
  try {
    return { platform, adapter, botName: await adapter.identify(probeDeadline()) };
  } catch (error) {
    if (!(error instanceof SendLaterError)) throw error;
    throw new SetupError(
      `${PLATFORM_NAMES[platform]} does not answer at ${new URL(apiRoot).host}: ${error.message}. ` +
        `Check the network, and channels.${platform}.apiRoot.`,
    );
  }
}

/** Throws a `SetupError` if the model is unknown, its key is missing or refused, or it cannot be reached. */
export async function probeModel(models: Models, name: string): Promise<Model> {
  const deadline = probeDeadline();
  try {
    const model = await models.get(name);
    await model.check(deadline);
    return model;
  } catch (error) {
    if (error instanceof ModelError) throw new SetupError(error.message);
    if (error === deadline.reason) throw new SetupError(`${name} does not answer. Check the network and its address.`);
    throw error;
  }
}
