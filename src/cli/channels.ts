import type { Logger } from "pino";
import type { BotChannel } from "../../bots/host.js";
import type { Adapter } from "../../bots/port.js";
import { BOT_PLATFORMS, type BotPlatform, TOKEN_VARIABLES } from "../config/channels.js";
import type { Config } from "../config/load.js";

export const tokenOf = ({ env, settings }: Config, platform: BotPlatform): string | undefined =>
  env[TOKEN_VARIABLES[platform]] ?? settings.channels[platform].botToken;

export const hasBotToken = (config: Config): boolean => BOT_PLATFORMS.some((platform) => tokenOf(config, platform));

export async function openAdapter(
  platform: BotPlatform,
  options: { token: string; apiRoot: string; log: Logger },
): Promise<Adapter> {
  if (platform === "telegram") return new (await import("../../bots/telegram/adapter.js")).TelegramAdapter(options);
  return new (await import("../../bots/discord/adapter.js")).DiscordAdapter(options);
}

/** A platform's library is loaded only if it has a token. */
export function openChannels(config: Config, log: Logger): Promise<BotChannel[]> {
  return Promise.all(
    BOT_PLATFORMS.flatMap((platform) => {
      const token = tokenOf(config, platform);
      const { owners, allowFrom, groups, apiRoot, sendsPerSecond } = config.settings.channels[platform];
      const access = { owners, allowFrom, groups };
      return token
        ? [openAdapter(platform, { token, apiRoot, log }).then((adapter) => ({ adapter, access, sendsPerSecond }))]
        : [];
    }),
  );
}
