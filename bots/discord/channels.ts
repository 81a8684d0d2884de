import { type APIChannel, type Client, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import type { PlatformChat } from "../port/host.js";
import { type DiscordApi, RefusedError } from "./api.js";

export type Channel = { id: string; guild?: string };
export type ChannelInfo = { name?: string | null; parent_id?: string | null };

export function platformChatOf({ id, guild }: Channel, info: ChannelInfo, person: string): PlatformChat {
  const platformChat = { key: id, address: { channel: id } };
  if (!guild) return { ...platformChat, kind: "private", title: person, groupIds: [] };
  const groupIds = [id, ...(info.parent_id ? [info.parent_id] : []), guild];
  return { ...platformChat, kind: "group", title: `#${info.name ?? id}`, groupIds };
}

/** Looks up a channel's name and parent. A message includes neither, and `groups` may list the parent. */
export class Channels {
  readonly #fetched = new LRUCache<string, ChannelInfo>({ max: 200, ttl: 600_000 });

  constructor(private readonly api: DiscordApi) {}

  async infoOf({ id, guild }: Channel, client: Client): Promise<ChannelInfo> {
    if (!guild) return {};
    const cached = client.channels.cache.get(id);
    if (cached && !cached.isDMBased()) return { name: cached.name, parent_id: cached.parentId };
    const info = this.#fetched.get(id) ?? (await this.#fetch(id));
    this.#fetched.set(id, info);
    return info;
  }

  async #fetch(id: string): Promise<ChannelInfo> {
    try {
      const { name, parent_id } = await this.api.call<APIChannel & ChannelInfo>("get", Routes.channel(id));
      return { name, parent_id };
    } catch (error) {
      if (error instanceof RefusedError) return {};
      throw error;
    }
  }
}
