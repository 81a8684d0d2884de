import { TerminalAdapter } from "../../../bots/terminal/adapter.js";
import { TERMINAL_ACCESS } from "../../../bots/terminal/descriptor.js";
import { aborted } from "../../../common/wait.js";
import { sample } from "../../commands/sample.js";
import { COMMANDS } from "../../commands/table.js";
import type { Settings } from "../../config/schema.js";
import { secretsOf } from "../../log/secrets.js";
import { OFFLINE_GREETING, offlineModels } from "../../model/offline/index.js";
import { createModels } from "../../model/registry/models.js";
import { hasProviderVariable } from "../../model/registry/providers.js";
import type { Config } from "../../ops/settings/load.js";
import { settingsSchema } from "../../ops/settings/schema.js";
import { type Base, isolatedConfig, logFor, withBase } from "../wiring/base.js";
import { hasBotToken } from "../wiring/channels.js";
import { checkAccount, openModels } from "../wiring/probes.js";
import { commandLine, stopRequested } from "../wiring/process.js";
import { type ReloadOptions, reloadOnChange } from "../wiring/reload.js";
import { serve, type WorkerParts } from "../wiring/serve.js";
import { watchTerminalWork } from "../wiring/terminal-work.js";

const GREETING = "besom is listening. /help lists the commands, and Ctrl-D leaves.";
/** Short, because a turn that is still running at exit is stored and resumes at the next start. */
const EXIT_GRACE_MS = 1000;

/** False at any sign that the user wants a real model, so that offline mode never hides a missing key. */
export function isUnconfigured(config: Config): boolean {
  const { env, settings } = config;
  const { primary } = settingsSchema.parse({}).agents.defaults.model;
  const namesModel =
    settings.agents.defaults.model.primary !== primary || Object.keys(settings.models.providers).length > 0;
  return !hasBotToken(config) && !namesModel && !hasProviderVariable(env);
}

/** Keeps few recent tokens, so that compacting the sample conversation visibly shrinks it. */
const offlineSettings = (): Settings =>
  settingsSchema.parse({ agents: { defaults: { compaction: { keepRecentTokens: 1000 } } } });

type TerminalOptions = { limitMs?: number; reload?: ReloadOptions };

/** Runs a worker for one terminal, until all its input is answered or the user leaves. */
export async function serveTerminal(
  base: Base,
  adapter: TerminalAdapter,
  service: WorkerParts,
  { limitMs, reload }: TerminalOptions,
) {
  for (const warning of base.warnings) console.error(`Warning: ${warning}`);
  const serving = await serve(base, { ...service, channels: [{ adapter, access: TERMINAL_ACCESS }] });
  const reloader = reload && reloadOnChange(base, serving, reload);
  const timeUp = limitMs ? [aborted(AbortSignal.timeout(limitMs))] : [];
  const failure = await Promise.race([serving.bots?.stopped, adapter.finished, stopRequested(), ...timeUp]);
  reloader?.stop();
  await serving.close(EXIT_GRACE_MS);
  if (failure) throw failure;
}

export async function chat(given: Config, options: { offline?: boolean }): Promise<void> {
  const isOffline = options.offline || isUnconfigured(given);
  const config = isOffline ? isolatedConfig(given, given.home.offline, offlineSettings()) : given;
  const { settings, env } = config;
  const secrets = secretsOf(env, settings);
  const log = logFor(config, "error", secrets);
  const models = isOffline ? offlineModels() : createModels({ settings, env, log });
  await openModels(settings, models);
  await checkAccount(settings, models);

  const interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY) && env.TERM !== "dumb";
  const greeting = isOffline ? OFFLINE_GREETING.replace("besom init", commandLine("init")) : GREETING;
  // A mistyped variable may be why besom fell back to offline mode, so show the real home's warnings.
  if (isOffline) for (const warning of given.warnings) console.error(`Warning: ${warning}`);
  if (isOffline && !interactive) console.error(`${greeting}\n`);
  const commands = isOffline ? [sample, ...COMMANDS] : COMMANDS;
  const reload = isOffline ? undefined : { shell: process.env, secrets };
  function talk(base: Base): Promise<void> {
    const hasWork = watchTerminalWork(base, console.error);
    const adapter = new TerminalAdapter({
      input: process.stdin,
      output: process.stdout,
      interactive,
      greeting,
      hasWork,
    });
    return serveTerminal(base, adapter, { commands, models }, { reload });
  }
  await withBase(config, talk, log);
}
