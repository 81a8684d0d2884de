// What is recorded about outgoing messages.
import type { Redis } from "ioredis";
import { z } from "zod";
import { parseStored } from "../../common/json.js";
import { chatKey, key, type Write } from "../../queue/keys.js";
import type { Address, Chat, Platform } from "../../queue/messages.js";
import type { MessageRef } from "../port/adapter.js";

/** How long a sent message can be found by its `key`. */
const MESSAGE_KEY_SECONDS = 2 * 24 * 3600;
const KEPT_FAILURES = 50;
/** Counts even when Redis is full. */
const COUNT = "#!lua flags=allow-oom\nreturn redis.call('INCR', KEYS[1])";

/** A hash: how many pieces of the first message in the outbox have been sent, and how many copies of the next piece. */
export const progressKey = (chatId: string): string => chatKey(chatId, "sent-pieces");
const copiesField = (itemId: string): string => `${itemId}:copies`;
const messageKey = (chatId: string, name: string): string => chatKey(chatId, "message", name);
/** A hash: how many messages have failed in each way since the last one that was delivered. */
const undeliveredKey = (chatId: string): string => chatKey(chatId, "undelivered");
/** A capped list of the messages that failed, newest first. */
const failureLogKey = (chatId: string): string => chatKey(chatId, "delivery-failures");
/** The address of the parent chat that gets a topic's or thread's messages while it refuses them. */
const reroutedKey = (chatId: string): string => chatKey(chatId, "rerouted-to");
/** A hash of the preview messages that have not yet been removed or turned into a reply. */
const previewsKey = (platform: Platform): string => key("previews", platform);
/** Counts the sends that may or may not have arrived. Each may have left a duplicate. */
export const uncertainSendsKey = (platform: Platform): string => key("uncertain-sends", platform);

/** It holds none of the message's text. `entry` is set for a reply. */
const failedDelivery = z.object({
  at: z.number(),
  fate: z.enum(["rerouted", "refused", "unconfirmed"]),
  reason: z.string(),
  entry: z.object({ session: z.number(), seq: z.number() }).optional(),
});
export type FailedDelivery = z.infer<typeof failedDelivery>;
export type DeliveryFailure = FailedDelivery["fate"];

export const addressSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.undefined()]));
const previewRecord = z.object({
  preview: z.string(),
  chatId: z.string(),
  address: addressSchema,
  /** Unset while the message is being sent, and if the platform's response was lost. */
  ref: z.string().optional(),
});
export type PreviewRecord = z.infer<typeof previewRecord>;

/** The writes that go with a commit of the outbox. */
export const deliveryWrites = {
  setPieces: (chatId: string, itemId: string, count: number): Write => ["HSET", progressKey(chatId), itemId, count],
  setCopies(chatId: string, itemId: string, count: number): Write {
    return ["HSET", progressKey(chatId), copiesField(itemId), count];
  },
  /** Records one copy, unless a count is already stored. */
  assumeCopy: (chatId: string, itemId: string): Write => ["HSETNX", progressKey(chatId), copiesField(itemId), 1],
  clearProgress: (chatId: string): Write => ["DEL", progressKey(chatId)],
  nameMessage(chatId: string, name: string, ref: MessageRef): Write {
    return ["SET", messageKey(chatId, name), ref, "EX", MESSAGE_KEY_SECONDS];
  },
  recordFailure: (chatId: string, failure: FailedDelivery): Write[] => [
    ["HINCRBY", undeliveredKey(chatId), failure.fate, 1],
    ["LPUSH", failureLogKey(chatId), JSON.stringify(failure)],
    ["LTRIM", failureLogKey(chatId), 0, KEPT_FAILURES - 1],
  ],
  reroute: (chatId: string, parent: Address): Write => ["SET", reroutedKey(chatId), JSON.stringify(parent)],
  /** Also ends any rerouting. */
  clearFailures: (chatId: string): Write => ["DEL", undeliveredKey(chatId), reroutedKey(chatId)],
  /** The preview's message has become the reply, so no later leader may remove it. */
  keepPreview: (platform: Platform, preview: string): Write => ["HDEL", previewsKey(platform), preview],
};

export class DeliveryStore {
  constructor(private readonly redis: Redis) {}

  async progress(chatId: string, itemId: string): Promise<{ pieces: number; copies: number }> {
    const [pieces, copies] = await this.redis.hmget(progressKey(chatId), itemId, copiesField(itemId));
    return { pieces: Number(pieces), copies: Number(copies) };
  }

  messageNamed(chatId: string, name: string): Promise<MessageRef | null> {
    return this.redis.get(messageKey(chatId, name));
  }

  /** Undefined if nothing has failed since the last message that was delivered. */
  async failures(chatId: string): Promise<{ refused: number; unconfirmed: number } | undefined> {
    const counts = await this.redis.hgetall(undeliveredKey(chatId));
    if (Object.keys(counts).length === 0) return undefined;
    return { refused: Number(counts.refused ?? 0), unconfirmed: Number(counts.unconfirmed ?? 0) };
  }

  /** Newest first. Unlike `failures`, it outlasts the next message that is delivered. */
  async failureLog(chatId: string): Promise<FailedDelivery[]> {
    const list = failureLogKey(chatId);
    return (await this.redis.lrange(list, 0, -1)).map((text) => parseStored(failedDelivery, text, list));
  }

  /** Those of `chatIds` whose messages are rerouted to where all readers of `chat` can see them. */
  async reroutedTo(chat: Chat, chatIds: readonly string[]): Promise<string[]> {
    const others = chatIds.filter((id) => id !== chat.id && id.startsWith(`${chat.platform}-`));
    const targets = others.length ? await this.redis.mget(others.map(reroutedKey)) : [];
    const isHere = (target: Address) => Object.entries(target).every(([name, value]) => chat.address[name] === value);
    return others.filter(
      (id, index) => targets[index] && isHere(parseStored(addressSchema, targets[index], reroutedKey(id))),
    );
  }

  async previews(platform: Platform): Promise<PreviewRecord[]> {
    const hash = previewsKey(platform);
    return (await this.redis.hvals(hash)).map((text) => parseStored(previewRecord, text, hash));
  }

  async savePreview(platform: Platform, record: PreviewRecord): Promise<void> {
    await this.redis.hset(previewsKey(platform), record.preview, JSON.stringify(record));
  }

  async deletePreview(platform: Platform, preview: string): Promise<void> {
    await this.redis.hdel(previewsKey(platform), preview);
  }

  async countUncertainSend(platform: Platform): Promise<void> {
    await this.redis.eval(COUNT, 1, uncertainSendsKey(platform));
  }
}
