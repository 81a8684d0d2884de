import type { Redis } from "ioredis";
import { chatKey, key } from "../../../queue/keys.js";

/** A set of every chat's id. */
export const CHATS_KEY = key("chats");

export const stateKey = (chatId: string): string => chatKey(chatId, "state");
/** A hash of the closed sessions, by number. */
export const sessionsKey = (chatId: string): string => chatKey(chatId, "sessions");
/** A stream whose ids are the entries' sequence numbers. */
export const logKey = (chatId: string, session: number): string => chatKey(chatId, "log", session);
/** The order of the newest event that the chat has received. */
export const orderKey = (chatId: string): string => chatKey(chatId, "order");
/** The order of the newest `/stop`. */
export const stopKey = (chatId: string): string => chatKey(chatId, "stop");
export const candidateKey = (chatId: string): string => chatKey(chatId, "candidate");
/** How far the last memory flush reached, and how it went. */
export const flushKey = (chatId: string): string => chatKey(chatId, "flush");
/** What the last heartbeat told the user. */
export const heartbeatSaidKey = (chatId: string): string => chatKey(chatId, "heartbeat-said");
/** A capped list of the messages that were given up on. */
export const deadLettersKey = (chatId: string): string => chatKey(chatId, "set-aside");
/** A hash of the deleted sessions whose files may still be there, each with the media that it named. */
export const leftoversKey = (chatId: string): string => chatKey(chatId, "leftovers");

/** Found in small steps, so a key that is made meanwhile may be missing. */
export async function keysUnder(redis: Redis, prefix: string): Promise<string[]> {
  const found = new Set<string>();
  for await (const page of redis.scanStream({ match: `${prefix}:*`, count: 1000 }))
    for (const name of page) found.add(name);
  return [...found];
}
