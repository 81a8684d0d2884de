// The last message stored from each channel that besom serves. A fresh login replays nothing, so reading goes on from here.

import { SnowflakeUtil } from "discord.js";
import type { AdapterStorage } from "../port/host.js";
import { isAfter } from "./api.js";
import type { Channel } from "./channels.js";

const PREFIX = "channel:";
const USER = "user:";
/** Nothing before this id is fetched from a channel that has no bookmark. It starts as the time of the first login. */
const FLOOR = "first-login";
/** The longest that Discord leaves a quiet thread open. */
const RECENT_MS = 7 * 24 * 3_600_000;

type Cursor = Channel & { message: string };

export class Cursors {
  readonly #marks = new Map<string, Cursor>();
  readonly #users = new Set<string>();
  /** The newest id that is known to have been seen, in any channel. */
  newest = "0";

  constructor(private readonly storage: AdapterStorage) {}

  async load(): Promise<void> {
    const stored = await this.storage.all();
    if (stored[FLOOR]) this.newest = stored[FLOOR];
    else await this.passOver(String(SnowflakeUtil.generate({ timestamp: Date.now() })));
    for (const [name, value] of Object.entries(stored)) {
      if (name.startsWith(PREFIX)) this.#keep(JSON.parse(value));
      if (name.startsWith(USER)) this.#users.add(name.slice(USER.length));
    }
  }

  /** What has been seen up to here is not fetched when its channel gets a bookmark. */
  async passOver(message: string): Promise<void> {
    if (!isAfter(message, this.newest)) return;
    await this.storage.set(FLOOR, message);
    this.newest = message;
  }

  knows(userId: string): boolean {
    return this.#users.has(userId);
  }

  /** Gives a user's direct chat a bookmark, unless it has one. */
  async meet(userId: string, channelId: string): Promise<void> {
    if (!this.of(channelId)) await this.advance({ id: channelId, guild: undefined }, this.newest);
    await this.storage.set(USER + userId, channelId);
    this.#users.add(userId);
  }

  of(channelId: string): string | undefined {
    return this.#marks.get(channelId)?.message;
  }

  /** Channels of which a login may say nothing: direct messages, and threads that have since been archived. */
  worthReading(): Channel[] {
    const oldest = SnowflakeUtil.timestampFrom(this.newest) - RECENT_MS;
    return [...this.#marks.values()].filter(
      (mark) => !mark.guild || SnowflakeUtil.timestampFrom(mark.message) > oldest,
    );
  }

  async advance({ id, guild }: Channel, message: string): Promise<void> {
    if (!isAfter(message, this.of(id) ?? "0")) return;
    await this.storage.set(PREFIX + id, JSON.stringify({ id, guild, message }));
    this.#keep({ id, guild, message });
  }

  #keep(mark: Cursor): void {
    this.#marks.set(mark.id, mark);
    if (isAfter(mark.message, this.newest)) this.newest = mark.message;
  }
}
