// A stored chat has what the settings granted it at its last message. Commands, tasks and heartbeats run without one.

import { isBotPlatform } from "../../bots/platforms.js";
import { settingsOfGroup } from "../../bots/port/groups.js";
import type { Chat, Sender } from "../../queue/messages.js";
import type { Settings } from "../config/schema.js";

/** Takes away the main workspace or the members' tools, if the settings have. `sender` is anyone who wrote in the chat. */
export function withoutLostGrants(chat: Chat, sender: Pick<Sender, "id"> | undefined, { channels }: Settings): Chat {
  if (!isBotPlatform(chat.platform)) return chat;
  const { owners, groups } = channels[chat.platform];
  if (chat.home && sender && sender.id !== `${chat.platform}:${owners[0]}`) return { ...chat, home: false };
  if (chat.memberTools && !settingsOfGroup(groups, chat.groupIds).memberTools)
    return { ...chat, memberTools: undefined };
  return chat;
}
