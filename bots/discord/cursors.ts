// The last message stored from each channel. Discord replays nothing after a login, so besom fetches what follows it.
import { SnowflakeUtil } from "discord.js";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import type { AdapterStorage } from "../port/host.js";
import type { Channel } from "./address.js";
import { isAfter } from "./api.js";

const PREFIX = "channel:";
const USER = "user:";
/** In a channel with no cursor, nothing older than this id is fetched. At first it is the time of the first login. */
const START = "first-login";
/** The longest that Discord leaves a quiet thread open. */
const RECENT_MS = 7 * 24 * 3_600_000;

const cursorSchema = z.object({ id: z.string(), guild: z.string().optional(), message: z.string() });
type Cursor = z.infer<typeof cursorSchema>;

export class Cursors {
  readonly #cursors = new Map<string, Cursor>();
  readonly #users = new Set<string>();
  /** The newest id that is known to have been seen, in any channel. */
  newest = "0";

  constructor(private readonly storage: AdapterStorage) {}

  async load(): Promise<void> {
    const stored = await this.storage.all();
    if (stored[START]) this.newest = stored[START];
    else await this.skipTo(String(SnowflakeUtil.generate({ timestamp: Date.now() })));
    for (const [name, value] of Object.entries(stored)) {
      if (name.startsWith(PREFIX)) this.#keep(parseStored(cursorSchema, value, name));
      if (name.startsWith(USER)) this.#users.add(name.slice(USER.length));
    }
  }

  /** Messages up to this id will not be fetched from a channel that gets its cursor later. */
  async skipTo(message: string): Promise<void> {
    if (!isAfter(message, this.newest)) return;
    await this.storage.set(START, message);
    this.newest = message;
  }

  knows(userId: string): boolean {
    return this.#users.has(userId);
  }

  /** Gives a user's direct chat a cursor, unless it has one. */
  async addUser(userId: string, channelId: string): Promise<void> {
    if (!this.of(channelId)) await this.advance({ id: channelId }, this.newest);
    await this.storage.set(USER + userId, channelId);
    this.#users.add(userId);
  }

  of(channelId: string): string | undefined {
    return this.#cursors.get(channelId)?.message;
  }

  /** The channels that a login may not list: direct messages, and threads that have since been archived. */
  unlistedChannels(): Channel[] {
    const oldest = SnowflakeUtil.timestampFrom(this.newest) - RECENT_MS;
    return [...this.#cursors.values()].filter(
      (cursor) => !cursor.guild || SnowflakeUtil.timestampFrom(cursor.message) > oldest,
    );
  }

  async advance({ id, guild }: Channel, message: string): Promise<void> {
    if (!isAfter(message, this.of(id) ?? "0")) return;
    await this.storage.set(PREFIX + id, JSON.stringify({ id, guild, message }));
    this.#keep({ id, guild, message });
  }

  #keep(cursor: Cursor): void {
    this.#cursors.set(cursor.id, cursor);
    if (isAfter(cursor.message, this.newest)) this.newest = cursor.message;
  }
}
