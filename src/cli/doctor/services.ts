// The checks of the platforms. They only ask, so a besom that is running notices nothing.

import type { DiscordAdapter } from "../../../bots/discord/adapter.js";
import type { TelegramAdapter } from "../../../bots/telegram/adapter.js";
import type { BotPlatform } from "../../config/channels.js";
import { TOKEN_VARIABLES } from "../../config/channels.js";
import type { Config } from "../../config/load.js";
import { hasBotToken, tokenOf } from "../channels.js";
import { invocation } from "../invocation.js";
import { probeDeadline, signIn } from "../probes.js";
import { type Check, fault, ok, warning } from "./finding.js";

async function* checkTelegram(adapter: TelegramAdapter, { settings }: Config): Check {
  const { owners, groups } = settings.channels.telegram;
  const sightOf = (id: string) => adapter.sightOf(id, probeDeadline());
  for (const id of owners) {
    if (id.startsWith("-")) yield fault(`Owner ${id} is a group. Move it to channels.telegram.groups.`);
    else if ((await sightOf(id)) === "nothing")
      yield warning(`Owner ${id} has never written to the bot, and gets no alerts. Write to it, or check the id.`);
  }
  for (const id of groups) {
    if (!id.startsWith("-")) {
      yield fault(`Group ${id} is a user's id: a group's starts with a minus. Mend channels.telegram.groups.`);
      continue;
    }
    yield {
      all: ok(`It sees all messages in group ${id}.`),
      commands: fault(
        `Privacy mode hides mentions and other talk in group ${id}. Make the bot an admin there, ` +
          "or turn it off with /setprivacy at @BotFather and then remove and re-add the bot.",
      ),
      nothing: warning(`The bot is not in group ${id}. Add it there, or check the id.`),
    }[await sightOf(id)];
  }
}

async function* checkDiscord(adapter: DiscordAdapter): Check {
  const { readsContent } = await adapter.application(probeDeadline());
  yield readsContent
    ? ok("The Message Content intent is on.")
    : fault(
        "The Message Content intent is off. Turn it on at https://discord.com/developers/applications, " +
          "under Bot, Privileged Gateway Intents.",
      );
}

export async function* checkPlatform(config: Config, platform: BotPlatform): Check {
  const token = tokenOf(config, platform);
  const { owners, allowFrom, groups } = config.settings.channels[platform];
  if (!token) {
    const isMeant = owners.length + allowFrom.length + groups.length > 0;
    const fix = `Set ${TOKEN_VARIABLES[platform]}, or run \`${invocation("init")}\`.`;
    if (isMeant) yield fault(`It has settings but no token. ${fix}`);
    else yield hasBotToken(config) ? ok("Not in use.") : warning(`No token is set. ${fix}`);
    return;
  }
  yield owners.length > 0
    ? ok(`Owners: ${owners.join(", ")}.`)
    : fault(`No owner is set. Run \`${invocation("init")}\`, or add your id to channels.${platform}.owners.`);
  const { adapter, botName } = await signIn(config, platform, token);
  yield ok(`The token is @${botName}'s.`);
  yield* platform === "telegram"
    ? checkTelegram(adapter as TelegramAdapter, config)
    : checkDiscord(adapter as DiscordAdapter);
}
