import type { Logger } from "pino";
import type { BotChannel } from "../../../bots/host.js";
import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../../bots/platforms.js";
import type { Access } from "../../../bots/port/host.js";
import type { Config } from "../../ops/settings/load.js";

export const tokenOf = ({ env, settings }: Config, platform: BotPlatform): string | undefined =>
  env[BOTS[platform].tokenVariable] ?? settings.channels[platform].botToken;

export const hasBotToken = (config: Config): boolean => BOT_PLATFORMS.some((platform) => tokenOf(config, platform));

export function accessOf({ settings }: Config, platform: BotPlatform): Access {
  const { apiRoot: _root, botToken: _token, sendsPerSecond: _rate, ...access } = settings.channels[platform];
  return access;
}

/** A platform's library is loaded only if it has a token. */
export async function openChannels(config: Config, log: Logger): Promise<BotChannel[]> {
  const opening = BOT_PLATFORMS.map(async (platform) => {
    const token = tokenOf(config, platform);
    if (!token) return [];
    const { apiRoot, sendsPerSecond } = config.settings.channels[platform];
    const adapter = await BOTS[platform].open({ token, apiRoot, log });
    return [{ adapter, access: accessOf(config, platform), sendsPerSecond }];
  });
  return (await Promise.all(opening)).flat();
}
