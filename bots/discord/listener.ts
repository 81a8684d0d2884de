// Passes Discord's events to the host, in each channel's order and missed ones first. Each is retried until stored.
import {
  type APIInteraction,
  type APIMessage,
  ChannelType,
  type Client,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type GatewayGuildCreateDispatchData,
  type GatewayReadyDispatchData,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import type { AdapterHost } from "../port/host.js";
import { type Channel, type ChannelInfo, platformChatOf, type TokenCipher } from "./address.js";
import { type DiscordApi, ifRefused, isAfter, PAGE, RefusedError, retry } from "./api.js";
import { Cursors } from "./cursors.js";
import { acknowledge, interactionEvent, menuOf } from "./interactions.js";
import { authorOf, isFromPerson, messageEvent } from "./messages.js";

/** Pinning a message reports its last edit again. An edit this much older than the channel's last message is such a repeat. */
const STALE_EDIT_MS = 60_000;
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];

type ListenerDeps = { api: DiscordApi; tokenCipher: TokenCipher; host: AdapterHost; log: Logger; signal: AbortSignal };

export class DiscordListener {
  readonly #cursors: Cursors;
  readonly #channels = new LRUCache<string, ChannelInfo>({ max: 200, ttl: 600_000 });
  readonly #queues = new Map<string, Promise<void>>();
  /** The socket may bring a message that was fetched a moment before. */
  readonly #fetchedUpTo = new Map<string, string>();
  #self = { id: "", name: "" };
  #seenBeforeLogin = "0";

  constructor(private readonly deps: ListenerDeps) {
    this.#cursors = new Cursors(deps.host.storage);
  }

  /** A login lists no direct chats, so each admitted user's is looked up once, to fetch missed messages from it. */
  async load(): Promise<void> {
    const { api, host, log, signal } = this.deps;
    await this.#cursors.load();
    for (const user of await host.users()) {
      if (this.#cursors.knows(user)) continue;
      try {
        await this.#cursors.addUser(user, await api.directChannel(user, signal));
      } catch (error) {
        log.debug({ reason: (error as Error).message }, "a direct chat will be asked for again at the next start");
        if (!(error instanceof RefusedError)) return;
      }
    }
  }

  handle(packet: GatewayDispatchPayload, client: Client): void {
    switch (packet.t) {
      case GatewayDispatchEvents.Ready:
        this.#loggedIn(packet.d, client);
        break;
      case GatewayDispatchEvents.GuildCreate:
        this.#serverArrived(packet.d, client);
        break;
      case GatewayDispatchEvents.MessageCreate: {
        const channel = { id: packet.d.channel_id, guild: packet.d.guild_id };
        if (!isFromPerson(packet.d)) break;
        this.#enqueue(channel.id, "store a message", async () => {
          if (isAfter(packet.d.id, this.#fetchedUpTo.get(channel.id) ?? "0"))
            await this.#store(packet.d, channel, client);
        });
        break;
      }
      case GatewayDispatchEvents.MessageUpdate:
        this.#updated(packet.d, { id: packet.d.channel_id, guild: packet.d.guild_id }, client);
        break;
      case GatewayDispatchEvents.InteractionCreate:
        this.#interacted(packet.d);
        break;
    }
  }

  #loggedIn({ user, application }: GatewayReadyDispatchData, client: Client): void {
    const { api, host } = this.deps;
    if (!this.#self.id) {
      this.#enqueue("menu", "register the slash commands", async () => {
        await api.call("put", Routes.applicationCommands(application.id), { body: menuOf(host.commands) });
      });
    }
    this.#self = { id: user.id, name: user.username };
    this.#seenBeforeLogin = this.#cursors.newest;
    for (const channel of this.#cursors.unlistedChannels()) {
      this.#enqueue(channel.id, "fetch missed messages", () => this.#catchUp(channel, client));
    }
  }

  /** This lists each channel's last message, which reveals missed ones even in a channel that has no cursor yet. */
  #serverArrived({ id: guild, channels = [], threads = [] }: GatewayGuildCreateDispatchData, client: Client): void {
    const seen = this.#seenBeforeLogin;
    for (const info of [...channels, ...threads]) {
      const last = "last_message_id" in info && !FORUMS.includes(info.type) && info.last_message_id;
      if (!last) continue;
      const channel = { id: info.id, guild };
      this.#enqueue(channel.id, "fetch missed messages", async () => {
        if (!isAfter(last, this.#cursors.of(channel.id) ?? seen)) return;
        if (!this.#cursors.of(channel.id)) {
          if (!(await this.deps.host.admits(platformChatOf(channel, info, ""), { id: undefined, name: "" }))) return;
          await this.#cursors.advance(channel, seen);
        }
        await this.#catchUp(channel, client);
      });
    }
  }

  async #catchUp(channel: Channel, client: Client): Promise<void> {
    for (;;) {
      const page = await this.deps.api.messagesAfter(channel.id, this.#cursors.of(channel.id) ?? "0");
      for (const message of page) {
        this.deps.signal.throwIfAborted();
        if (isFromPerson(message)) await this.#store(message, channel, client);
        this.#fetchedUpTo.set(channel.id, message.id);
      }
      await this.#cursors.advance(channel, page.at(-1)?.id ?? "0");
      if (page.length < PAGE) return;
    }
  }

  /** Discord also reports a link preview as an update, but without changing the edit time. */
  #updated(message: APIMessage, channel: Channel, client: Client): void {
    if (!message.edited_timestamp || !message.author || !isFromPerson(message)) return;
    const lastMessageAt = SnowflakeUtil.timestampFrom(this.#cursors.of(channel.id) ?? "0");
    if (Date.parse(message.edited_timestamp) < lastMessageAt - STALE_EDIT_MS) return;
    this.#enqueue(channel.id, "store an edit", () => this.#store(message, channel, client, true));
  }

  async #store(message: APIMessage, channel: Channel, client: Client, edited = false): Promise<void> {
    const { host } = this.deps;
    const author = authorOf(message.author);
    const platformChat = platformChatOf(channel, await this.#infoOf(channel, client), author.name);
    const roles = client.guilds.cache.get(channel.guild ?? "")?.roles.cache;
    const role = roles?.find((candidate) => candidate.tags?.botId === this.#self.id)?.id;
    await host.receive(messageEvent(message, platformChat, { ...this.#self, role }, edited));
    if (edited) return;
    if (this.#cursors.of(channel.id) || (await host.admits(platformChat, author))) {
      await this.#cursors.advance(channel, message.id);
    } else if (!channel.guild) await this.#cursors.skipTo(message.id);
  }

  /** A message includes neither its channel's name nor its parent, which `groups` may list. */
  async #infoOf({ id, guild }: Channel, client: Client): Promise<ChannelInfo> {
    if (!guild) return {};
    const cached = client.channels.cache.get(id);
    if (cached && !cached.isDMBased()) return { name: cached.name, parent_id: cached.parentId };
    const lookUp = () => this.deps.api.call<ChannelInfo>("get", Routes.channel(id)).catch(ifRefused<ChannelInfo>({}));
    const { name, parent_id } = this.#channels.get(id) ?? (await lookUp());
    this.#channels.set(id, { name, parent_id });
    return { name, parent_id };
  }

  #interacted(interaction: APIInteraction): void {
    const { host, tokenCipher } = this.deps;
    const event = interactionEvent(interaction, tokenCipher);
    if (!event) return;
    // Acknowledged outside the channel's queue, since Discord allows only three seconds.
    const acknowledged = acknowledge(interaction, event, this.deps);
    this.#enqueue(event.platformChat.key, "store a command", async () => {
      await acknowledged;
      await host.receive(event);
      if (this.#cursors.of(event.platformChat.key) || !(await host.admits(event.platformChat, event.author))) return;
      await this.#cursors.advance({ id: event.platformChat.key, guild: interaction.guild_id }, interaction.id);
    });
  }

  #enqueue(key: string, what: string, work: () => Promise<void>): void {
    const { log, signal } = this.deps;
    const done = (this.#queues.get(key) ?? Promise.resolve())
      .then(() => retry(what, work, this.deps))
      .catch((error: Error) => {
        if (!signal.aborted) log.error({ reason: error.message }, `could not ${what}`);
      })
      .finally(() => {
        if (this.#queues.get(key) === done) this.#queues.delete(key);
      });
    this.#queues.set(key, done);
  }
}
