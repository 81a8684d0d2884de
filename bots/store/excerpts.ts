// How a chat's latest messages start, the bot's own included. A reaction or an edit names its message only by an id.
import type { Redis } from "ioredis";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import { clip, oneLine } from "../../common/text.js";
import { chatKey } from "../../queue/keys.js";

const REMEMBERED_MESSAGES = 300;
const EXCERPT_CHARACTERS = 200;
/** A chat that is quiet for this long loses its excerpts. */
const KEEP_SECONDS = 30 * 24 * 3600;

/** A list, newest first. It is deleted whenever something in the chat is forgotten or deleted. */
export const excerptsKey = (chatId: string): string => chatKey(chatId, "excerpts");

/** KEYS: the list. ARGV: the entries, oldest first. The versions of a reply that is being written share one place. */
const ADD = `
local function idOf(entry) return string.match(entry or '', '^{"id":"[^"]*"') end
if idOf(redis.call('LINDEX', KEYS[1], 0)) == idOf(ARGV[1]) then redis.call('LPOP', KEYS[1]) end
redis.call('LPUSH', KEYS[1], unpack(ARGV))
redis.call('LTRIM', KEYS[1], 0, ${REMEMBERED_MESSAGES - 1})
redis.call('EXPIRE', KEYS[1], ${KEEP_SECONDS})`;

const excerptSchema = z.object({
  /** The platform's id for the message. */
  id: z.string(),
  text: z.string(),
  /** Unset for the bot. The author's `id` is unset if the words may be someone else's, as in a forward. */
  author: z.object({ id: z.string().optional(), name: z.string() }).optional(),
});
export type Excerpt = z.infer<typeof excerptSchema>;

export const excerptOf = (id: string, text: string, author?: Excerpt["author"]): Excerpt => ({
  id,
  text: clip(oneLine(clip(text, 2 * EXCERPT_CHARACTERS)), EXCERPT_CHARACTERS),
  author,
});

export class ExcerptStore {
  constructor(private readonly redis: Redis) {}

  /** `excerpts` are given oldest first. */
  async add(chatId: string, excerpts: readonly Excerpt[]): Promise<void> {
    if (excerpts.length === 0) return;
    await this.redis.eval(ADD, 1, excerptsKey(chatId), ...excerpts.map((each) => JSON.stringify(each)));
  }

  /** Newest first. An edited message may be there in several versions. */
  async all(chatId: string): Promise<Excerpt[]> {
    const list = excerptsKey(chatId);
    return (await this.redis.lrange(list, 0, -1)).map((text) => parseStored(excerptSchema, text, list));
  }
}
