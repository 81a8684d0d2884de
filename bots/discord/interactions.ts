// Slash commands and buttons.
import {
  type APIInteraction,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  InteractionContextType,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import { within } from "../../common/wait.js";
import type { CommandSpec } from "../../queue/messages.js";
import type { AdapterHost, PlatformEvent } from "../port/host.js";
import { type ChannelInfo, platformChatOf, type TokenCipher } from "./address.js";
import { type DiscordApi, NO_PINGS } from "./api.js";
import { authorOf } from "./content.js";

const MAX_DESCRIPTION = 100;
/** Discord wants an acknowledgement within three seconds. The access check may take this much of that. */
const ADMIT_WITHIN_MS = 1000;

export function menuOf(commands: readonly CommandSpec[]) {
  const described = (text: string) => text.slice(0, MAX_DESCRIPTION).toWellFormed();
  return commands.map(({ name, description, argument }) => ({
    type: ApplicationCommandType.ChatInput,
    name,
    description: described(description),
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
    options: argument
      ? [{ type: ApplicationCommandOptionType.String, name: optionName(argument), description: described(argument) }]
      : [],
  }));
}

/** Discord refuses an option name such as `on|off`, and one bad name fails the whole menu. */
const optionName = (argument: string) =>
  (argument.toLowerCase().match(/[a-z0-9]+/g) ?? ["text"]).join("-").slice(0, 32);

export function interactionEvent(interaction: APIInteraction, tokenCipher: TokenCipher): PlatformEvent | undefined {
  const { id, channel, guild_id, application_id, token } = interaction;
  const user = interaction.member?.user ?? interaction.user;
  if (!channel || !user) return undefined;
  const author = authorOf(user);
  const platformChat = platformChatOf({ id: channel.id, guild: guild_id }, channel as ChannelInfo, author.name);
  const common = { id, platformChat, author, at: SnowflakeUtil.timestampFrom(id) };

  if (interaction.type === InteractionType.MessageComponent) {
    return { ...common, kind: "press", action: interaction.data.custom_id, address: platformChat.address };
  }
  if (interaction.type !== InteractionType.ApplicationCommand) return undefined;
  if (interaction.data.type !== ApplicationCommandType.ChatInput) return undefined;
  const { name, options = [] } = interaction.data;
  const text = [`/${name}`, ...options.map((option) => ("value" in option ? option.value : ""))].join(" ");
  const sealed = tokenCipher.encrypt({ application: application_id, token });
  const address = { ...platformChat.address, interaction: id, ...sealed };
  return { ...common, kind: "message", text, files: [], addressed: true, address };
}

/** A press is acknowledged invisibly, and a command with a waiting notice. The group does not see a stranger's. */
export async function acknowledge(
  interaction: APIInteraction,
  event: PlatformEvent,
  { api, host }: { api: DiscordApi; host: AdapterHost },
): Promise<void> {
  const { DeferredMessageUpdate, DeferredChannelMessageWithSource } = InteractionResponseType;
  const hidden = event.kind === "message" && event.platformChat.kind === "group" && !(await admitsInTime(host, event));
  const body = {
    type: event.kind === "press" ? DeferredMessageUpdate : DeferredChannelMessageWithSource,
    data: { ...NO_PINGS, ...(hidden && { flags: MessageFlags.Ephemeral }) },
  };
  const route = Routes.interactionCallback(interaction.id, interaction.token);
  await api.call("post", route, { body, auth: false }).catch((error: Error) => {
    host.log.warn({ reason: error.message }, "an interaction was not acknowledged; it is answered in its channel");
  });
}

async function admitsInTime(host: AdapterHost, { platformChat, author }: PlatformEvent): Promise<boolean> {
  return (await within(ADMIT_WITHIN_MS, host.admits(platformChat, author)).catch(() => true)) ?? true;
}
