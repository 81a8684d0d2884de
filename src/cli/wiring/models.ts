// Opens the models that the settings name, and checks them.
import { SetupError } from "../../../common/errors.js";
import type { Settings } from "../../config/schema.js";
import { AccountError } from "../../model/errors.js";
import type { Models } from "../../model/port.js";
import { chatProfileFor } from "../../requests/profile.js";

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
