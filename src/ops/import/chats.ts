// Maps an origin to the chat that besom's bots will use for its next message.

import { Chats } from "../../../bots/host/inbound/chats.js";
import { descriptorOf } from "../../../bots/platforms.js";
import type { Access, PlatformChat } from "../../../bots/port/host.js";
import { InboundStore } from "../../../bots/store/inbound.js";
import { platformChatOf as telegramPlace } from "../../../bots/telegram/address.js";
import { TERMINAL_ACCESS, TERMINAL_CHAT } from "../../../bots/terminal/descriptor.js";
import type { Chat } from "../../../queue/messages.js";
import type { Settings } from "../../config/schema.js";
import type { Origin } from "./attribute.js";
import type { Stores } from "./sessions.js";

/** Discord knows a private chat by its channel, which only Discord can name for certain. */
export type DirectChannelOf = (userId: string) => Promise<string | undefined>;

export type Destination = Stores & { settings: Settings; directChannelOf: DirectChannelOf };

async function placeOf(
  origin: Origin,
  title: string,
  directChannelOf: DirectChannelOf,
): Promise<PlatformChat | undefined> {
  if (origin.platform === "terminal") return TERMINAL_CHAT;
  const { kind, id, thread } = origin;
  if (origin.platform === "telegram") {
    const chat =
      kind === "private"
        ? ({ id: Number(id), type: "private", first_name: title } as const)
        : ({ id: Number(id), type: "supergroup", title } as const);
    return telegramPlace({ chat, ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }) });
  }
  origin.platform satisfies "discord";
  const key = kind === "private" ? ((await directChannelOf(id)) ?? origin.directChannel) : (thread ?? id);
  const groupIds = kind === "private" ? [] : [...new Set([thread ?? id, id])];
  return key ? { key, kind, title, groupIds, address: { channel: key } } : undefined;
}

export async function chatOf(
  origin: Origin,
  title: string,
  { bus, settings, directChannelOf }: Destination,
): Promise<{ chat: Chat; access: Access } | undefined> {
  const { platform, id } = origin;
  const access = platform === "terminal" ? TERMINAL_ACCESS : settings.channels[platform];
  const place = await placeOf(origin, title, directChannelOf);
  if (!place) return undefined;
  const chats = await Chats.open(new InboundStore(bus.redis, platform), { descriptor: descriptorOf(platform), access });
  return { chat: chats.of(place, { id, name: title }), access };
}
