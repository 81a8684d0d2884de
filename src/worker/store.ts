// The worker's own records in Redis.

import type { Redis } from "ioredis";
import { chatKey, key, type Write } from "../../queue/keys.js";
import type { ChatLease } from "../../queue/lease.js";
import type { Chat } from "../../queue/messages.js";
import { heartbeatSaidKey } from "../chat/store/keys.js";

/** The drains that wait for storage to be freed. Any worker may be the one that finishes them. */
const STUCK_KEY = key("stuck");
/** The chats that share the main workspace share one HEARTBEAT.md, which is checked once for all of them. */
const heartbeatClaimKey = ({ id, home }: Chat): string =>
  home ? key("heartbeat-claim") : chatKey(id, "heartbeat-claim");
const heartbeatTrustKey = (chatId: string): string => chatKey(chatId, "heartbeat-said-taints");
const refusedKey = (chatId: string, senderId: string): string => chatKey(chatId, "lookup-refused", senderId);

export const markStuck = (drain: string): Write => ["SADD", STUCK_KEY, drain];
export const claimHeartbeat = (chat: Chat, at: number): Write => ["SET", heartbeatClaimKey(chat), at];
export const saveHeartbeat = (chatId: string, said: string, isUntrusted: boolean): Write[] => [
  ["SET", heartbeatSaidKey(chatId), said],
  ["SET", heartbeatTrustKey(chatId), isUntrusted ? "1" : ""],
];
export const markRefused = (chatId: string, senderId: string, ms: number): Write => [
  "SET",
  refusedKey(chatId, senderId),
  1,
  "PX",
  ms,
];

export class WorkerStore {
  constructor(private readonly redis: Redis) {}

  /** True if this was the last drain that was stuck. */
  async clearStuck(drain: string): Promise<boolean> {
    return (await this.redis.srem(STUCK_KEY, drain)) === 1 && !(await this.redis.exists(STUCK_KEY));
  }

  async lastHeartbeat(chat: Chat): Promise<{ at: number; said: string; isUntrusted: boolean }> {
    const [at, said, mark] = await this.redis.mget(
      heartbeatClaimKey(chat),
      heartbeatSaidKey(chat.id),
      heartbeatTrustKey(chat.id),
    );
    return { at: Number(at), said: said ?? "", isUntrusted: Boolean(said && mark) };
  }

  async wasRefused(chatId: string, senderId: string): Promise<boolean> {
    return (await this.redis.exists(refusedKey(chatId, senderId))) === 1;
  }
}

/** For one chat and lane: "strikes" counts the attempts at one step, and "failures" the drains that threw. */
export function crashCounter<Item>({ lane, chatId }: ChatLease<Item>, name: "strikes" | "failures") {
  const counter = `${lane.streamKey(chatId)}:${name}`;
  return {
    increment: ["INCR", counter] satisfies Write,
    reset: ["DEL", counter] satisfies Write,
    read: async () => Number(await lane.redis.get(counter)),
    /** Needs no lease, which may be lost by then. */
    resetNow: () => lane.redis.del(counter),
  };
}
