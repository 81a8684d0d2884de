// Why a turn's model call is being tried again. A step commits nothing while it runs, so this is kept beside the state.

import type { Redis } from "ioredis";
import { chatKey } from "../../queue/keys.js";
import type { Turn } from "../chat/state.js";

const KEPT_SECONDS = 3600;

export type Retry = { reason: string; at: number };

const retryKey = (chatId: string, { id, steps }: Turn): string => chatKey(chatId, "retry", id, steps);

export async function recordRetry(redis: Redis, chatId: string, turn: Turn, retry: Retry): Promise<void> {
  await redis.set(retryKey(chatId, turn), JSON.stringify(retry), "EX", KEPT_SECONDS);
}

/** Undefined unless an attempt of the turn's present step has failed. */
export async function readRetry(redis: Redis, chatId: string, turn: Turn): Promise<Retry | undefined> {
  const json = await redis.get(retryKey(chatId, turn));
  return json ? JSON.parse(json) : undefined;
}
