// Takes up changed settings while besom runs. They are checked as at a start, and apply whole or not at all.

import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { createAlerts } from "../../../bots/store/alerts.js";
import { SetupError } from "../../../common/errors.js";
import { matchesAny } from "../../../common/text.js";
import type { Environment } from "../../config/schema.js";
import { redact, secretsOf } from "../../log/secrets.js";
import type { Models } from "../../model/port.js";
import { createModels } from "../../model/registry/models.js";
import { planReload } from "../../ops/settings/changes.js";
import { parseJson5 } from "../../ops/settings/json5.js";
import { type Config, loadConfig, readText } from "../../ops/settings/load.js";
import { watchFile } from "../../ops/settings/watch.js";
import type { Base } from "./base.js";
import { checkAccount, openModels } from "./probes.js";
import type { Serving } from "./serve.js";

const SETTINGS_TOPICS = { refused: "settings-refused", restart: "settings-restart" };

/** The models are kept through any other change, with all that they have learned about their servers. */
const bearsOnModels = (name: string): boolean =>
  !name.includes(".") || matchesAny(["models.*", "agents.defaults.*model*", "agents.defaults.contextTokens"], name);

export type Reloader = {
  /** Why what the files say is not in use, if it is not. */
  problems(): string[];
  stop(): void;
};

/** `shell` is the process's own environment. `secrets` is the list that the log hides, and gets the new ones. */
export type ReloadOptions = { shell: Environment; secrets: string[] };

export function reloadOnChange(base: Base, serving: Serving, { shell, secrets }: ReloadOptions): Reloader {
  const { home, log, bus } = base;
  const alerts = createAlerts(bus, log);
  const told = new Map<string, string>();
  const inOrder = pLimit(1);
  // A save that was cut off in a comment at the top leaves a valid file too.
  const isBlank = () => isDeepStrictEqual(parseJson5(readText(home.settingsFile)).value, {});
  let wasBlank = isBlank();
  let isStopped = false;

  async function tell(topic: string, text: string | undefined): Promise<void> {
    const before = told.get(topic);
    if (text === before) return;
    told.delete(topic);
    if (before) await alerts.clear(topic);
    if (!text) return;
    told.set(topic, text);
    log.warn(text);
    await alerts.raise(topic, text);
  }

  async function checkedModels(config: Config): Promise<Models> {
    const models = createModels({ ...config, log });
    await openModels(config.settings, models);
    await checkAccount(config.settings, models);
    return models;
  }

  async function reload(): Promise<void> {
    const isBlankNow = isBlank();
    // That would mean the defaults, which shut every owner out, and is far more likely a save that went wrong.
    if (isBlankNow && !wasBlank) throw new SetupError(`${home.settingsFile} is empty or gone.`);
    const written = loadConfig(shell);
    secrets.push(...secretsOf(written.env, written.settings).filter((secret) => !secrets.includes(secret)));
    const { config, changed, needRestart } = planReload(base, serving.config, written);
    if (changed.length > 0) {
      const models = serving.models && changed.some(bearsOnModels) ? await checkedModels(config) : serving.models;
      if (isStopped) return;
      serving.reconfigure(config, models);
      log.info({ changed }, "settings reloaded");
      for (const warning of config.warnings) log.warn(warning);
    }
    wasBlank = isBlankNow;
    await tell(SETTINGS_TOPICS.refused, undefined);
    const restart = `Restart besom for the change to ${needRestart.join(", ")} to take effect.`;
    await tell(SETTINGS_TOPICS.restart, needRestart.length > 0 ? restart : undefined);
  }

  async function refuse(err: unknown): Promise<void> {
    if (!(err instanceof SetupError)) log.error({ err }, "reloading the settings failed");
    const reason = err instanceof SetupError ? redact(err.message, secrets) : "The log says why.";
    await tell(
      SETTINGS_TOPICS.refused,
      `The changed settings were refused, and besom goes on with the old ones. ${reason}`,
    );
  }

  const onChange = () => void inOrder(() => reload().catch(refuse));
  const onFailure = (err: unknown) => log.warn({ err }, "the settings cannot be watched, so a change needs a restart");
  const stops = [
    watchFile(home.settingsFile, onChange, onFailure),
    watchFile(home.envFile, onChange, onFailure),
    watchFile(home.mcpSignIns, () => void serving.mcp?.retry({ atOnce: true }), onFailure),
  ];
  for (const topic of Object.values(SETTINGS_TOPICS)) void alerts.clear(topic);
  // The files may have changed while besom was starting.
  onChange();

  return {
    problems: () => [...told.values()],
    stop() {
      isStopped = true;
      for (const stop of stops) stop();
    },
  };
}
