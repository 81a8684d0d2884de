import type { BotChannel } from "../../../bots/host.js";
import { BOT_PLATFORMS, BOTS } from "../../../bots/platforms.js";
import { SetupError } from "../../../common/errors.js";
import { COMMANDS } from "../../commands/table.js";
import { createLog, standardError } from "../../log/logger.js";
import { secretsOf } from "../../log/secrets.js";
import type { Models } from "../../model/port.js";
import { createModels } from "../../model/registry/models.js";
import { scheduleDailyBackups } from "../../ops/backup/daily.js";
import { pauseChannel, restoreEnded } from "../../ops/backup/restore-guard.js";
import type { Metrics } from "../../ops/metrics/server.js";
import { type Config, loadConfig } from "../../ops/settings/load.js";
import { answerStatus } from "../../ops/status.js";
import { openBase } from "../wiring/base.js";
import { hasBotToken, openChannels } from "../wiring/channels.js";
import { healthOf } from "../wiring/health.js";
import { checkAccount, openModels } from "../wiring/probes.js";
import { commandLine, stopRequested, tuneHeapForServing } from "../wiring/process.js";
import { reloadOnChange } from "../wiring/reload.js";
import { serve } from "../wiring/serve.js";

type ProcessRole = "bots" | "worker";

type End = "stopped" | "restored";

const TOKEN_VARIABLES = BOT_PLATFORMS.map((platform) => BOTS[platform].tokenVariable).join(" or ");
const NO_TOKEN = `No bot token is set. Set ${TOKEN_VARIABLES}, or run \`besom init\`. \`besom chat\` needs no bot.`;

export async function start(config: Config, role: ProcessRole | undefined): Promise<void> {
  const stopping = stopRequested().then((): End => "stopped");
  let end = await run(config, role, stopping);
  while (end === "restored") end = await run(loadConfig(process.env), role, stopping);
}

async function run(config: Config, role: ProcessRole | undefined, stopping: Promise<End>): Promise<End> {
  const { settings, env } = config;
  if (role !== "worker" && !hasBotToken(config)) throw new SetupError(NO_TOKEN);
  const secrets = secretsOf(env, settings);
  const { log, confirm } = startupCheck(config, secrets);
  const models = role === "bots" ? undefined : createModels({ settings, env, log });
  const [channels] = await Promise.all([
    role === "worker" ? [] : openChannels(config, log),
    models && openModels(settings, models),
  ]);
  const base = await openBase(config, log);
  let metrics: Metrics | undefined;
  try {
    for (const warning of base.warnings) log.warn(warning);
    if (env.BESOM_METRICS_PORT) metrics = await (await import("../../ops/metrics/server.js")).serveMetrics(base);
    const serving = await serve(base, { commands: COMMANDS, channels, models, meter: metrics?.meter });
    const stopTuning = tuneHeapForServing();
    metrics?.started(serving.bots);
    const stopBackups = models && scheduleDailyBackups(() => ({ ...base, ...serving.config }));
    const reloader = reloadOnChange(base, serving, { shell: process.env, secrets });
    log.info({ role: role ?? "bots and worker", home: config.home.root }, "besom is running");
    const end = await new Promise<End>((resolve, reject) => {
      stopping.then(resolve);
      pauseChannel(base.bus)
        .listen(() => resolve("restored"))
        .catch(reject);
      answerStatus(base.bus, secrets, () => healthOf(serving, reloader)).catch(reject);
      serving.bots?.stopped.then(reject);
      confirm(channels, models).catch(reject);
    }).finally(() => Promise.all([reloader.stop(), serving.close(), stopBackups?.(), stopTuning()]));
    if (end === "stopped") return end;
    log.info("paused for a restore");
    base.bus.signals.close();
    return await Promise.race([stopping, restoreEnded(base.bus.redis).then(() => end)]);
  } finally {
    metrics?.close();
    await base.close();
  }
}

const STARTUP_CHECK_MS = 5000;

/**
 * Checks the tokens and the model's key while the bots are already listening. Log lines are buffered until the checks
 * pass, so that a failed start prints only its reason.
 */
function startupCheck({ env, settings, home }: Config, secrets: string[]) {
  const destination = standardError();
  let buffered: string[] | undefined = [];
  const write = (line: string) => (buffered ? buffered.push(line) : destination.write(line));
  const log = createLog({ env, secrets, destination: { write } });

  function flush(): void {
    for (const line of buffered ?? []) destination.write(line);
    buffered = undefined;
  }
  process.once("exit", (code) => code === 0 && flush());

  /** False if the platform refuses the token. */
  async function checkToken({ adapter, access }: BotChannel, deadline: AbortSignal): Promise<boolean> {
    const { platform } = adapter;
    try {
      const bot = `@${await adapter.identify(deadline)}`;
      const unowned =
        `${bot} has no owner yet. Stop besom and run \`${commandLine("init")}\`; or write to the bot, which tells you ` +
        `your id, and add that to channels.${platform}.owners in ${home.settingsFile}.`;
      if (access.owners.length > 0) log.info({ platform }, `write to ${bot} to talk to the agent`);
      else log.warn({ platform }, unowned);
      return true;
    } catch (error) {
      return !(error instanceof SetupError);
    }
  }

  /** Throws a `SetupError` if the model's key is refused. The bots report a refused token themselves. */
  async function confirm(bots: readonly BotChannel[], models: Models | undefined): Promise<void> {
    // The time counts from here: on a slow machine, loading and starting Redis alone can take longer.
    const deadline = AbortSignal.timeout(STARTUP_CHECK_MS);
    deadline.addEventListener("abort", flush);
    const [accepted] = await Promise.all([
      Promise.all(bots.map((bot) => checkToken(bot, deadline))),
      models && checkAccount(settings, models),
    ]);
    if (accepted.length === 0 || accepted.includes(true)) flush();
  }
  return { log, confirm };
}
