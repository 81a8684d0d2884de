// Checks the configured models and platforms. It receives no messages, so a running besom is not disturbed.

import { BOTS, type BotPlatform } from "../../../../bots/platforms.js";
import { SetupError } from "../../../../common/errors.js";
import { formatCount } from "../../../../common/format.js";
import { windowOf } from "../../../context/limits.js";
import type { Model } from "../../../model/port.js";
import { assumedPriceNotice } from "../../../model/prices.js";
import type { Config } from "../../../ops/settings/load.js";
import { hasBotToken, tokenOf } from "../../wiring/channels.js";
import { probeDeadline, probeModel, signIn, silentModels, tryModel } from "../../wiring/probes.js";
import { commandLine } from "../../wiring/process.js";
import { type Check, type Finding, fault, note, ok, warning } from "./finding.js";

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

export async function* checkModels(config: Config): Check {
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
      const probed = await probeModel({ settings, models }, name, { forChat: forChat.includes(name) });
      return findingsOf(probed, isReliedOn && (await tryModel(probed, settings)), contextTokens);
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      return [(isReliedOn ? fault : warning)(`${name}: ${error.message}`)];
    }
  }

  const distinct = names.filter((_, index) => !opened[index] || opened.indexOf(opened[index]) === index);
  yield* (await Promise.all(distinct.map(examine))).flat();
}

export async function* checkPlatform(config: Config, platform: BotPlatform): Check {
  const token = tokenOf(config, platform);
  const { owners, allowFrom, groups } = config.settings.channels[platform];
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
  yield* adapter.diagnose?.({ owners, allowFrom, groups }, probeDeadline) ?? [];
}
