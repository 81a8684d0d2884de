// Finds the chat that besom's bots will put a place's next message in.
import type { Access } from "../../../bots/admissions.js";
import { Chats } from "../../../bots/host/chats.js";
import type { Place } from "../../../bots/port.js";
import { placeOf as telegramPlace } from "../../../bots/telegram/address.js";
import { TERMINAL_ACCESS } from "../../../bots/terminal/adapter.js";
import { TERMINAL_PLACE } from "../../../bots/terminal/conversation.js";
import type { Chat } from "../../../queue/messages.js";
import type { Settings } from "../../config/schema.js";
import type { Venue } from "./attribute.js";
import type { Stores } from "./sessions.js";

/** Discord knows a private chat by its channel, which only Discord can name for certain. */
export type DirectChannelOf = (userId: string) => Promise<string | undefined>;

export type Destination = Stores & { settings: Settings; directChannelOf: DirectChannelOf };

async function placeOf(venue: Venue, title: string, directChannelOf: DirectChannelOf): Promise<Place | undefined> {
  if (venue.platform === "terminal") return TERMINAL_PLACE;
  const { kind, id, thread } = venue;
  if (venue.platform === "telegram") {
    const chat =
      kind === "private"
        ? ({ id: Number(id), type: "private", first_name: title } as const)
        : ({ id: Number(id), type: "supergroup", title } as const);
    return telegramPlace({ chat, ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }) });
  }
  const key = kind === "private" ? ((await directChannelOf(id)) ?? venue.directChannel) : (thread ?? id);
  const groupIds = kind === "private" ? [] : [...new Set([thread ?? id, id])];
  return key ? { key, kind, title, groupIds, address: { channel: key } } : undefined;
}

export async function chatOf(
  venue: Venue,
  title: string,
  { bus, settings, directChannelOf }: Destination,
): Promise<{ chat: Chat; access: Access } | undefined> {
  const { platform, id } = venue;
  const access = platform === "terminal" ? TERMINAL_ACCESS : settings.channels[platform];
  const place = await placeOf(venue, title, directChannelOf);
  return (
    place && { chat: (await Chats.open({ adapter: { platform }, bus, access })).of(place, { id, name: title }), access }
  );
}
