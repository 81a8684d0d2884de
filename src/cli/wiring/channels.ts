import type { Logger } from "pino";
import type { BotChannel } from "../../../bots/host.js";
import { BOT_PLATFORMS, BOTS, type BotPlatform } from "../../../bots/platforms.js";
import type { Config } from "../../ops/settings/load.js";

export const tokenOf = ({ env, settings }: Config, platform: BotPlatform): string | undefined =>
  env[BOTS[platform].tokenVariable] ?? settings.channels[platform].botToken;

export const hasBotToken = (config: Config): boolean => BOT_PLATFORMS.some((platform) => tokenOf(config, platform));

/** A platform's library is loaded only if it has a token. */
export function openChannels(config: Config, log: Logger): Promise<BotChannel[]> {
  return Promise.all(
    BOT_PLATFORMS.flatMap((platform) => {
      const token = tokenOf(config, platform);
      const { owners, allowFrom, groups, apiRoot, sendsPerSecond } = config.settings.channels[platform];
      const access = { owners, allowFrom, groups };
      return token
        ? [BOTS[platform].open({ token, apiRoot, log }).then((adapter) => ({ adapter, access, sendsPerSecond }))]
        : [];
    }),
  );
}
