// Asks Discord for what its events leave out, and keeps the answers for a while.
import { type APIMessage, type APIUser, type Client, MessageType, type RouteLike, Routes } from "discord.js";
import { LRUCache } from "lru-cache";
import type { Author } from "../port/host.js";
import type { Channel, ChannelInfo } from "./address.js";
import { type DiscordApi, ifRefused } from "./api.js";
import { authorOf } from "./content.js";

const KEEP_MS = 600_000;

export class Lookups {
  readonly #channels = new LRUCache<string, ChannelInfo>({ max: 200, ttl: KEEP_MS });
  readonly #starters = new LRUCache<string, { message: APIMessage | undefined }>({ max: 200, ttl: KEEP_MS });
  readonly #authors = new LRUCache<string, Author>({ max: 1000 });

  constructor(private readonly api: DiscordApi) {}

  /** A message includes neither its channel's name nor its parent, which `groups` may list. */
  async channel({ id, guild }: Channel, client: Client): Promise<ChannelInfo> {
    if (!guild) return {};
    const cached = client.channels.cache.get(id);
    if (cached && !cached.isDMBased()) return { name: cached.name, parent_id: cached.parentId, type: cached.type };
    const known = this.#channels.get(id);
    if (known) return known;
    const { name, parent_id, type } = (await this.#get<ChannelInfo>(Routes.channel(id))) ?? {};
    this.#channels.set(id, { name, parent_id, type });
    return { name, parent_id, type };
  }

  /** The message that a thread was made from has the thread's id. It lies in the parent, or in a forum's post itself. */
  async starter(thread: string, { parent_id }: ChannelInfo): Promise<APIMessage | undefined> {
    const known = this.#starters.get(thread);
    if (known) return known.message;
    const from = (channel: string) => this.#get<APIMessage>(Routes.channelMessage(channel, thread));
    const found = (parent_id && (await from(parent_id))) || (await from(thread));
    // A thread that was made from no message has a notice of its making in that place.
    const message = found?.type === MessageType.ThreadCreated ? undefined : found;
    this.#starters.set(thread, { message });
    return message;
  }

  addAuthor(author: Author): void {
    if (author.id) this.#authors.set(author.id, author);
  }

  /** A reaction in a direct chat, and one that is taken back, give only the user's id. */
  async author(id: string): Promise<Author> {
    const known = this.#authors.get(id);
    if (known) return known;
    const user = await this.#get<APIUser>(Routes.user(id));
    const author = user?.username ? authorOf(user) : { id, name: "Unknown" };
    this.addAuthor(author);
    return author;
  }

  /** Undefined if it is gone, or the bot may not see it. */
  #get<Result>(route: RouteLike): Promise<Result | undefined> {
    return this.api.call<Result>("get", route).catch(ifRefused(undefined));
  }
}
