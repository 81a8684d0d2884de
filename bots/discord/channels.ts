import { type APIChannel, type Client, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import type { PlatformChat } from "../port/host.js";
import { type DiscordApi, RefusedError } from "./api.js";

export type Channel = { id: string; guild: string | undefined };
export type ChannelFacts = { name?: string | null; parent_id?: string | null };

export function platformChatOf({ id, guild }: Channel, facts: ChannelFacts, person: string): PlatformChat {
  const platformChat = { key: id, address: { channel: id } };
  if (!guild) return { ...platformChat, kind: "private", title: person, groupIds: [] };
  const groupIds = [id, ...(facts.parent_id ? [facts.parent_id] : []), guild];
  return { ...platformChat, kind: "group", title: `#${facts.name ?? id}`, groupIds };
}

/** A message names its channel, but not the channel's parent, which `groups` may list in its stead. */
export class Channels {
  readonly #fetched = new LRUCache<string, ChannelFacts>({ max: 200, ttl: 600_000 });

  constructor(private readonly api: DiscordApi) {}

  async factsOf({ id, guild }: Channel, client: Client): Promise<ChannelFacts> {
    if (!guild) return {};
    const cached = client.channels.cache.get(id);
    if (cached && !cached.isDMBased()) return { name: cached.name, parent_id: cached.parentId };
    const facts = this.#fetched.get(id) ?? (await this.#fetch(id));
    this.#fetched.set(id, facts);
    return facts;
  }

  async #fetch(id: string): Promise<ChannelFacts> {
    try {
      const { name, parent_id } = await this.api.call<APIChannel & ChannelFacts>("get", Routes.channel(id));
      return { name, parent_id };
    } catch (error) {
      if (error instanceof RefusedError) return {};
      throw error;
    }
  }
}
