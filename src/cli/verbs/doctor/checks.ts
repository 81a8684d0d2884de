// The checks that `besom doctor` always runs: of this machine, the platforms and the models.

import { stat } from "node:fs/promises";
import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../../../bots/platforms.js";
import { MINUTE_MS } from "../../../../common/dates.js";
import { SetupError } from "../../../../common/errors.js";
import { counted, formatCount } from "../../../../common/format.js";
import { describeZone } from "../../../../common/time-zones.js";
import { within } from "../../../../common/wait.js";
import { findServerProgram } from "../../../../queue/local/program.js";
import { deniedCommands } from "../../../../queue/requirements.js";
import { HOW_TO_TRANSCRIBE, tryTranscription } from "../../../attachments/transcribe.js";
import { archiveDamage, DAMAGE_ADVICE } from "../../../chat/archive.js";
import { logsOf } from "../../../chat/state.js";
import { ChatStore } from "../../../chat/store/store.js";
import { windowOf } from "../../../context/limits.js";
import { secretsOf } from "../../../log/secrets.js";
import { isInstalled, modelFolder, modelSource } from "../../../memory/embedding/model.js";
import { EngineProcess } from "../../../memory/search/engine-process.js";
import type { Model } from "../../../model/port.js";
import { assumedPriceNotice } from "../../../model/prices.js";
import type { Config } from "../../../ops/settings/load.js";
import { MonitorStore } from "../../../ops/store/monitor.js";
import { mountsOf } from "../../../tools/exec/access.js";
import { bubblewrapWorks, HOW_TO_CONFINE, resolveMounts } from "../../../tools/exec/sandbox.js";
import { allChatIds, compareChat, isBehind } from "../../../worker/recovery/compare.js";
import { openBase, withBase } from "../../wiring/base.js";
import { hasBotToken, tokenOf } from "../../wiring/channels.js";
import { probeDeadline, probeModel, signIn, silentModels, tryModel } from "../../wiring/probes.js";
import { commandLine } from "../../wiring/process.js";
import { type Check, type Finding, fault, note, ok, warning } from "./findings.js";
import { checkServers, checkSkills } from "./tools.js";

const OTHERS_READ = 0o044;
const OTHERS_ENTER = 0o011;

async function* checkFiles({ home, settings, warnings }: Config): Check {
  const modeOf = async (path: string) => (await stat(path).catch(() => undefined))?.mode ?? 0;
  yield ok((await modeOf(home.settingsFile)) ? `${home.settingsFile} is valid.` : "The defaults are in use.");
  yield* warnings.map(warning);
  if (!((await modeOf(home.root)) & OTHERS_ENTER)) return;
  for (const path of [
    home.envFile,
    home.mcpSignIns,
    ...(secretsOf({}, settings).length > 0 ? [home.settingsFile] : []),
  ]) {
    if ((await modeOf(path)) & OTHERS_READ) yield warning(`Other users can read your secrets. Run: chmod 600 ${path}`);
  }
}

async function* checkTimeZone({ settings }: Config): Check {
  const zone = describeZone(settings.agents.defaults.userTimezone);
  yield ok(`${zone}. \`${commandLine("init")}\` changes it, and /timezone sets a chat's own.`);
}

async function* checkRedis(config: Config): Check {
  const isOwn = !config.env.REDIS_URL;
  if (isOwn && !findServerProgram()) {
    yield warning(`No Redis is installed. \`${commandLine("start")}\` offers to install one; or set REDIS_URL.`);
    return;
  }
  const { version, denied, warnings } = await withBase({ ...config, warnings: [] }, async (base) => ({
    version: await new MonitorStore(base.bus.redis).serverVersion(),
    denied: await deniedCommands(base.bus.redis, [["bgrewriteaof"]]),
    warnings: base.warnings,
  }));
  yield ok(`${isOwn ? "besom's own server" : "The server at REDIS_URL"} answers (version ${version}).`);
  if (denied.length > 0) {
    yield warning(
      "Its user may not run BGREWRITEAOF, so deleted chats stay in Redis's log for a while. Add +bgrewriteaof.",
    );
  }
  yield* warnings.map(warning);
}

async function* checkBubblewrap({ env, settings }: Config): Check {
  const { enabled, confine, network = true } = settings.tools.exec;
  if (!enabled) yield ok("Not needed, since tools.exec is off.");
  else if (!confine) yield warning("Approved commands can reach all of this user's files: tools.exec.confine is off.");
  else if (await bubblewrapWorks(network, { PATH: env.PATH ?? "" })) yield ok("It confines commands to the workspace.");
  else yield warning(`It is missing or does not work here, so exec is off. ${HOW_TO_CONFINE}`);
  const mounts = enabled && confine ? mountsOf(settings.tools.exec, env) : [];
  for (const problem of (await resolveMounts(mounts, env.BESOM_HOME)).problems) yield warning(`${problem}.`);
  for (const name of settings.tools.exec.env)
    if (!env[name]) yield warning(`tools.exec.env names ${name}, which is not set. Set it in besom's .env.`);
}

async function* checkArchives(config: Config): Check {
  const { env, home } = config;
  const canOpen = env.REDIS_URL || findServerProgram();
  // `checkRedis` reports why Redis cannot be opened.
  const base = canOpen && (await openBase(config).catch(() => undefined));
  if (!base) return yield note("Not checked, until Redis answers.");
  try {
    const store = new ChatStore(base.bus.redis, home);
    const damage: string[] = [];
    let behind = 0;
    const { damaged } = await store.survey();
    for (const { message } of damaged.values()) yield fault(message);
    for (const chatId of await allChatIds(store)) {
      if (damaged.has(chatId)) continue;
      const found = await compareChat(store, chatId);
      const { stored } = found;
      if (isBehind(found)) behind++;
      if (!stored || isBehind(found)) continue;
      for await (const each of archiveDamage(home.archive(chatId), logsOf(stored.state, stored.sessions)))
        damage.push(each);
    }
    if (behind) {
      yield warning(
        `Redis is behind the files of ${counted(behind, "chat")}. Check that REDIS_URL belongs to this home. ` +
          "If it does, the next start takes the files up again.",
      );
    }
    yield damage.length ? warning([...damage, DAMAGE_ADVICE].join("\n")) : ok("Every file can be read.");
  } finally {
    await base.close();
  }
}

/** It only asks, so a besom that is running notices nothing. */
async function* checkPlatform(config: Config, platform: BotPlatform): Check {
  const token = tokenOf(config, platform);
  const { owners, allowFrom, groups, names } = config.settings.channels[platform];
  if (!token) {
    const isConfigured = owners.length + allowFrom.length + groups.length > 0;
    const fix = `Set ${BOTS[platform].tokenVariable}, or run \`${commandLine("init")}\`.`;
    if (isConfigured) yield fault(`It has settings but no token. ${fix}`);
    else yield hasBotToken(config) ? ok("Not in use.") : warning(`No token is set. ${fix}`);
    return;
  }
  yield owners.length > 0
    ? ok(`Owners: ${owners.join(", ")}.`)
    : fault(`No owner is set. Run \`${commandLine("init")}\`, or add your id to channels.${platform}.owners.`);
  const { adapter, botName } = await signIn(config, platform, token);
  yield ok(`The token is @${botName}'s.`);
  yield* adapter.diagnose?.({ owners, allowFrom, groups, names }, probeDeadline) ?? [];
}

function findingsOf({ ref, traits, prices }: Model, hasAnswered: boolean, contextTokens?: number): Finding[] {
  const used = windowOf(traits.window, contextTokens);
  const share = used < traits.window ? `, of which besom uses ${formatCount(used)}` : "";
  const facts = `a window of ${formatCount(traits.window)} tokens${share}.${prices(0) ? "" : " It is local, and free."}`;
  return [
    hasAnswered
      ? ok(`${ref} is ready, with ${facts}`)
      : note(`${ref} was not called, so it is unproven. It has ${facts}`),
    ...(traits.tools ? [] : [warning(`${ref} has no tools: it can chat, but not use files, memory or the web.`)]),
    ...(prices(0)?.assumed ? [warning(assumedPriceNotice(ref))] : []),
  ];
}

async function* checkModels(config: Config): Check {
  const { settings } = config;
  const { model, compaction, contextTokens } = settings.agents.defaults;
  const models = silentModels(config);
  const forChat = [model.primary, ...model.fallbacks];
  const reliedOn = [...forChat, compaction.model, compaction.memoryFlush.model].flatMap((name) => name ?? []);
  const names = [...new Set([...reliedOn, ...models.list().map(({ ref }) => ref)])];
  const opened = await Promise.all(names.map((name) => models.get(name).catch(() => undefined)));

  // A model that is only listed for `/model` gets no paid call, and its failure is just a warning.
  async function examine(name: string): Promise<Finding[]> {
    const isReliedOn = reliedOn.includes(name);
    try {
      const probed = await probeModel(settings, models, name, { forChat: forChat.includes(name) });
      return findingsOf(probed, isReliedOn && (await tryModel(probed, settings)), contextTokens);
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      return [(isReliedOn ? fault : warning)(`${name}: ${error.message}`)];
    }
  }

  const distinct = names.filter((_, index) => !opened[index] || opened.indexOf(opened[index]) === index);
  yield* (await Promise.all(distinct.map(examine))).flat();
}

async function* checkSearch(config: Config): Check {
  const folder = modelFolder(modelSource(config).models);
  if (!isInstalled(folder))
    return yield note(`By words only, until the embedding model is downloaded. To do it now: ${commandLine("pull")}`);
  const engine = new EngineProcess(folder);
  const runs = await within(
    MINUTE_MS,
    engine.call("hasModel").catch(() => false),
  );
  await engine.close();
  const failure = `The embedding model does not run here. ${engine.modelFailure ?? "It did not answer."}`;
  yield runs
    ? ok("By words and by meaning.")
    : warning(`By words only. ${failure}\nIf its files are damaged, delete ${folder} and run: ${commandLine("pull")}`);
}

async function* checkVoice({ settings, env }: Config): Check {
  const { transcription } = settings.media;
  if (!transcription) return yield note(HOW_TO_TRANSCRIBE);
  await tryTranscription(transcription, env);
  yield ok(`Voice notes are transcribed by ${transcription.model}, which took a trial recording.`);
}

/** The checks that send no token or key to a platform or a model, by topic. */
export const machineChecks = (config: Config): Record<string, Check> => ({
  Redis: checkRedis(config),
  Archives: checkArchives(config),
  Bubblewrap: checkBubblewrap(config),
  Search: checkSearch(config),
});

export const allChecks = (config: Config): Record<string, Check> => ({
  Settings: checkFiles(config),
  "Time zone": checkTimeZone(config),
  ...machineChecks(config),
  ...Object.fromEntries(BOT_PLATFORMS.map((platform) => [BOTS[platform].name, checkPlatform(config, platform)])),
  Model: checkModels(config),
  Voice: checkVoice(config),
  MCP: checkServers(config),
  Skills: checkSkills(config),
});
