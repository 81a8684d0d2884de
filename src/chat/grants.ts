// A stored chat has what the settings granted it at its last message. Commands, tasks and heartbeats run without one.

import { isBotPlatform } from "../../bots/platforms.js";
import { settingsOfGroup } from "../../bots/port/groups.js";
import type { Chat, Sender } from "../../queue/messages.js";
import type { Settings } from "../config/schema.js";
import type { ChatState } from "./state.js";

/**
 * Takes away the main workspace or the members' tools, if the settings have. A private chat is its last asker's, whoever
 * presses its buttons, so `sender` counts only before its first turn.
 */
export function withoutLostGrants(
  { chat, payer }: Pick<ChatState, "chat" | "payer">,
  { channels }: Settings,
  sender?: Sender,
): Chat {
  if (!isBotPlatform(chat.platform)) return chat;
  const { owners, groups } = channels[chat.platform];
  const user = payer ?? sender;
  if (chat.home && user && user.id !== `${chat.platform}:${owners[0]}`) return { ...chat, home: false };
  if (chat.memberTools && !settingsOfGroup(groups, chat.groupIds).memberTools)
    return { ...chat, memberTools: undefined };
  return chat;
}
