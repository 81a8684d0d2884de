// What one platform's leader records about incoming events.
import type { Redis } from "ioredis";
import { chatKey, key } from "../../queue/keys.js";
import type { Platform } from "../../queue/messages.js";
import type { AdapterStorage } from "../port/host.js";

const REMEMBERED_VERSIONS = 1000;

/** The original names of chats that have moved, by `key:<new key>` and by `id:<new group id>`. */
export type Moves = Map<string, string>;

/** One version of a message, as three short digests. `edit` is that of the event which made it, or empty for the first. */
export type MessageVersion = { message: string; text: string; edit: string };

/** A list, newest first. */
const versionsKey = (chatId: string): string => chatKey(chatId, "versions");

export class InboundStore {
  readonly adapterStorage: AdapterStorage;
  readonly #movesKey: string;

  constructor(
    private readonly redis: Redis,
    readonly platform: Platform,
  ) {
    const hash = key("adapter", platform);
    this.adapterStorage = {
      all: () => redis.hgetall(hash),
      set: async (name, value) => void (await redis.hset(hash, name, value)),
      remove: async (names) => void (await redis.hdel(hash, ...names)),
    };
    this.#movesKey = key("moved", platform);
  }

  async moves(): Promise<Moves> {
    return new Map(Object.entries(await this.redis.hgetall(this.#movesKey)));
  }

  async addMoves(moves: Moves): Promise<void> {
    await this.redis.hset(this.#movesKey, moves);
  }

  /** Newest first. */
  async versions(chatId: string): Promise<MessageVersion[]> {
    return (await this.redis.lrange(versionsKey(chatId), 0, -1)).map((entry) => {
      const [message = "", text = "", edit = ""] = entry.split(" ");
      return { message, text, edit };
    });
  }

  async addVersions(chatId: string, versions: readonly MessageVersion[]): Promise<void> {
    if (versions.length === 0) return;
    const list = versionsKey(chatId);
    const entries = versions.map(({ message, text, edit }) => `${message} ${text} ${edit}`);
    await Promise.all([this.redis.lpush(list, ...entries), this.redis.ltrim(list, 0, REMEMBERED_VERSIONS - 1)]);
  }
}
