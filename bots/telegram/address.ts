import type { Chat, Message, User } from "grammy/types";
import type { Address } from "../../queue/messages.js";
import type { PlatformChat } from "../port/host.js";

/** `reply` is the message being answered, in a group. `general` marks the General topic of a forum. */
export type TelegramAddress = { chat: number; thread?: number; general?: true; reply?: number };

export const readAddress = (address: Address): TelegramAddress => address as TelegramAddress;

/** A private chat has its user's id, and groups have negative ones. */
export const isPrivate = (address: Address): boolean => readAddress(address).chat > 0;

export const nameOf = (who: User | Chat): string =>
  ("title" in who && who.title) || [who.first_name, who.last_name].filter(Boolean).join(" ") || "Unknown";

/** A forum's General topic. Telegram refuses a message with this id, but needs it for the typing indicator. */
export const GENERAL = 1;

type Located = Pick<Message, "chat" | "is_topic_message" | "message_thread_id">;

export function platformChatOf({ chat, is_topic_message, message_thread_id }: Located): PlatformChat {
  // Replies in an ordinary group carry a thread id too.
  const thread = is_topic_message && message_thread_id !== GENERAL ? message_thread_id : undefined;
  const inPrivate = chat.type === "private";
  return {
    key: thread ? `${chat.id}:${thread}` : String(chat.id),
    kind: inPrivate ? "private" : "group",
    title: nameOf(chat),
    groupIds: inPrivate ? [] : [String(chat.id)],
    address: thread ? { chat: chat.id, thread } : { chat: chat.id, ...(chat.is_forum && { general: true }) },
  };
}
