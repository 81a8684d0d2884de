// What Telegram's updates leave out about the message that they refer to. It is kept in memory, so a restart loses it.
import type { Message } from "grammy/types";
import { LRUCache } from "lru-cache";
import { atMost } from "../../common/compute.js";

export class RecentMessages {
  readonly #topics = new LRUCache<string, number>(atMost(20_000));
  readonly #albums = new LRUCache<string, Message[]>({ max: 200 });

  /** Takes a message that was received or sent. */
  add(message: Message): void {
    const { chat, message_id, is_topic_message, message_thread_id, media_group_id } = message;
    if (is_topic_message) this.#topics.set(`${chat.id} ${message_id}`, message_thread_id);
    if (media_group_id) this.#albums.set(`${chat.id} ${media_group_id}`, this.albumOf(message));
  }

  /** A reaction does not say which topic its message is in. */
  topicOf(chatId: number, messageId: number): number | undefined {
    return this.#topics.get(`${chatId} ${messageId}`);
  }

  /** The message with the others of its album, in order. A reply to an album includes only one of them. */
  albumOf(message: Message): Message[] {
    if (!message.media_group_id) return [message];
    const parts = this.#albums.get(`${message.chat.id} ${message.media_group_id}`) ?? [];
    const others = parts.filter(({ message_id }) => message_id !== message.message_id);
    return [...others, message].sort((a, b) => a.message_id - b.message_id);
  }
}
