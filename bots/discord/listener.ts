// Passes Discord's events to the host, in each channel's order and missed ones first. Each is retried until stored.
import {
  type APIInteraction,
  type APIMessage,
  ChannelType,
  type Client,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type GatewayGuildCreateDispatchData,
  type GatewayMessageReactionAddDispatchData,
  type GatewayMessageReactionRemoveDispatchData,
  type GatewayReadyDispatchData,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import type { Logger } from "pino";
import { reactionEvent } from "../port/events.js";
import type { AdapterHost } from "../port/host.js";
import { type Channel, platformChatOf, type TokenCipher } from "./address.js";
import { type DiscordApi, isAfter, PAGE, RefusedError, retry } from "./api.js";
import { authorOf } from "./content.js";
import { Cursors } from "./cursors.js";
import { acknowledge, interactionEvent, menuOf } from "./interactions.js";
import { Lookups } from "./lookups.js";
import { isFromPerson, messageEvent, quoteOf } from "./messages.js";

/** Pinning a message reports its last edit again. An edit this much older than the channel's last message is such a repeat. */
const STALE_EDIT_MS = 60_000;
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];
const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];

type Reaction = GatewayMessageReactionRemoveDispatchData & Pick<GatewayMessageReactionAddDispatchData, "member">;
type ListenerDeps = { api: DiscordApi; tokenCipher: TokenCipher; host: AdapterHost; log: Logger; signal: AbortSignal };

const channelOf = (from: { channel_id: string; guild_id?: string }) => ({ id: from.channel_id, guild: from.guild_id });

/** Resolves to the handler of the gateway's packets. */
export async function openListener(deps: ListenerDeps) {
  const { api, tokenCipher, host, log, signal } = deps;
  const cursors = new Cursors(host.storage);
  const lookups = new Lookups(api);
  const queues = new Map<string, Promise<void>>();
  /** The socket may bring a message that was fetched a moment before. */
  const fetchedUpTo = new Map<string, string>();
  let self = { id: "", name: "" };
  let seenBeforeLogin = "0";

  await cursors.load();
  // A login lists no direct chats, so each admitted user's is looked up once, to fetch missed messages from it.
  for (const user of await host.users()) {
    if (cursors.knows(user)) continue;
    try {
      await cursors.addUser(user, await api.directChannel(user, signal));
    } catch (error) {
      log.debug({ reason: (error as Error).message }, "a direct chat will be asked for again at the next start");
      if (!(error instanceof RefusedError)) break;
    }
  }

  return (packet: GatewayDispatchPayload, client: Client): void => {
    if (packet.t === GatewayDispatchEvents.Ready) loggedIn(packet.d, client);
    else if (packet.t === GatewayDispatchEvents.GuildCreate) serverArrived(packet.d, client);
    else if (packet.t === GatewayDispatchEvents.MessageCreate) created(packet.d, channelOf(packet.d), client);
    else if (packet.t === GatewayDispatchEvents.MessageUpdate) updated(packet.d, channelOf(packet.d), client);
    else if (packet.t === GatewayDispatchEvents.InteractionCreate) interacted(packet.d);
    else if (packet.t === GatewayDispatchEvents.MessageReactionAdd) reacted(packet.d, "added", client);
    else if (packet.t === GatewayDispatchEvents.MessageReactionRemove) reacted(packet.d, "removed", client);
  };

  function loggedIn({ user, application }: GatewayReadyDispatchData, client: Client): void {
    if (!self.id) {
      enqueue("menu", "register the slash commands", async () => {
        await api.call("put", Routes.applicationCommands(application.id), { body: menuOf(host.commands) });
      });
    }
    self = { id: user.id, name: user.username };
    seenBeforeLogin = cursors.newest;
    for (const channel of cursors.unlistedChannels()) {
      enqueue(channel.id, "fetch missed messages", () => catchUp(channel, client));
    }
  }

  /** This lists each channel's last message, which reveals missed ones even in a channel that has no cursor yet. */
  function serverArrived(server: GatewayGuildCreateDispatchData, client: Client): void {
    const { id: guild, channels = [], threads = [] } = server;
    const seen = seenBeforeLogin;
    for (const info of [...channels, ...threads]) {
      const last = "last_message_id" in info && !FORUMS.includes(info.type) && info.last_message_id;
      if (!last) continue;
      const channel = { id: info.id, guild };
      enqueue(channel.id, "fetch missed messages", async () => {
        if (!isAfter(last, cursors.of(channel.id) ?? seen)) return;
        if (!cursors.of(channel.id)) {
          if (!(await host.admits(platformChatOf(channel, info, ""), { id: undefined, name: "" }))) return;
          await cursors.advance(channel, seen);
        }
        await catchUp(channel, client);
      });
    }
  }

  async function catchUp(channel: Channel, client: Client): Promise<void> {
    for (;;) {
      const page = await api.messagesAfter(channel.id, cursors.of(channel.id) ?? "0");
      for (const message of page) {
        signal.throwIfAborted();
        if (isFromPerson(message)) await store(message, channel, client);
        fetchedUpTo.set(channel.id, message.id);
      }
      await cursors.advance(channel, page.at(-1)?.id ?? "0");
      if (page.length < PAGE) return;
    }
  }

  function created(message: APIMessage, channel: Channel, client: Client): void {
    if (!isFromPerson(message)) return;
    enqueue(channel.id, "store a message", async () => {
      if (isAfter(message.id, fetchedUpTo.get(channel.id) ?? "0")) await store(message, channel, client);
    });
  }

  /** Discord also reports a link preview as an update, but without changing the edit time. */
  function updated(message: APIMessage, channel: Channel, client: Client): void {
    if (!message.edited_timestamp || !message.author || !isFromPerson(message)) return;
    const lastMessageAt = SnowflakeUtil.timestampFrom(cursors.of(channel.id) ?? "0");
    if (Date.parse(message.edited_timestamp) < lastMessageAt - STALE_EDIT_MS) return;
    enqueue(channel.id, "store an edit", () => store(message, channel, client, true));
  }

  async function store(message: APIMessage, channel: Channel, client: Client, edited = false): Promise<void> {
    const author = authorOf(message.author);
    lookups.addAuthor(author);
    const info = await lookups.channel(channel, client);
    const platformChat = platformChatOf(channel, info, author.name);
    const roles = client.guilds.cache.get(channel.guild ?? "")?.roles.cache;
    const role = roles?.find((candidate) => candidate.tags?.botId === self.id)?.id;
    const event = messageEvent(message, platformChat, { ...self, role }, edited);
    if (THREADS.includes(info.type ?? 0) && host.isAddressed(event) && (await host.admits(platformChat, author))) {
      // A forum's post starts with a message of its own, which has the post's id.
      const isAtHand = [message.id, message.referenced_message?.id].includes(channel.id);
      const starter = isAtHand ? undefined : await lookups.starter(channel.id, info);
      event.thread = { title: info.name ?? "", starter: starter && quoteOf(starter, message, { ...self, role }) };
    }
    await host.receive(event);
    if (edited) return;
    if (cursors.of(channel.id) || (await host.admits(platformChat, author))) {
      await cursors.advance(channel, message.id);
    } else if (!channel.guild) await cursors.skipTo(message.id);
  }

  function reacted(reaction: Reaction, change: "added" | "removed", client: Client): void {
    const { user_id, message_id, emoji, member } = reaction;
    if (user_id === self.id || member?.user.bot) return;
    const channel = channelOf(reaction);
    const at = Date.now();
    if (member) lookups.addAuthor(authorOf(member.user));
    enqueue(channel.id, "store a reaction", async () => {
      const info = await lookups.channel(channel, client);
      if (!(await host.admits(platformChatOf(channel, info, ""), { id: user_id, name: "" }))) return;
      const author = await lookups.author(user_id);
      const sign = emoji.id ? `:${emoji.name ?? "emoji"}:` : (emoji.name ?? "");
      const id = [message_id, user_id, sign, change, at].join(":");
      const facts = { id, platformChat: platformChatOf(channel, info, author.name), author, at, reactsTo: message_id };
      await host.receive(change === "added" ? reactionEvent(facts, [sign], []) : reactionEvent(facts, [], [sign]));
    });
  }

  function interacted(interaction: APIInteraction): void {
    const event = interactionEvent(interaction, tokenCipher);
    if (!event) return;
    // Acknowledged outside the channel's queue, since Discord allows only three seconds.
    const acknowledged = acknowledge(interaction, event, deps);
    enqueue(event.platformChat.key, "store a command", async () => {
      await acknowledged;
      await host.receive(event);
      if (cursors.of(event.platformChat.key) || !(await host.admits(event.platformChat, event.author))) return;
      await cursors.advance({ id: event.platformChat.key, guild: interaction.guild_id }, interaction.id);
    });
  }

  function enqueue(key: string, what: string, work: () => Promise<void>): void {
    const done = (queues.get(key) ?? Promise.resolve())
      .then(() => retry(what, work, deps))
      .catch((error: Error) => {
        if (!signal.aborted) log.error({ reason: error.message }, `could not ${what}`);
      })
      .finally(() => {
        if (queues.get(key) === done) queues.delete(key);
      });
    queues.set(key, done);
  }
}
