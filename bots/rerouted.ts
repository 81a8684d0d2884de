// Which topics and threads have their messages delivered to the chat around them. The outbox notes it, and commands ask.
import type { Redis } from "ioredis";
import { chatKey } from "../queue/keys.js";
import type { Address, Chat } from "../queue/messages.js";

/** Holds that chat's address, until the topic or thread takes a message again. */
export const reroutedKey = (chatId: string): string => chatKey(chatId, "rerouted-to");

/** Those of `chatIds` whose messages go where all readers of `chat` can see them. */
export async function reroutedTo(redis: Redis, chat: Chat, chatIds: readonly string[]): Promise<string[]> {
  const others = chatIds.filter((id) => id !== chat.id && id.startsWith(`${chat.platform}-`));
  const targets = others.length ? await redis.mget(others.map(reroutedKey)) : [];
  const isHere = (target: Address) => Object.entries(target).every(([name, value]) => chat.address[name] === value);
  return others.filter((_, index) => targets[index] && isHere(JSON.parse(targets[index])));
}
