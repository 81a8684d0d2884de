// What recovery reads and writes in Redis, beside the chats' own state.

import type { Redis } from "ioredis";
import { LANES } from "../../../bots/platforms.js";
import { chatKey, key, type Write } from "../../../queue/keys.js";
import { CHATS_KEY, keysUnder } from "../../chat/store/keys.js";
import type { Home } from "../../config/home.js";
import { lostTombstoneKey, syncTombstones } from "../../memory/forget/store.js";

/** A hash of `count` and `at`. */
const CHECKPOINT_KEY = key("checkpoint");
/** Every worker, and every chat, finds the same loss. Only the first tells the owners. */
const TOLD_KEY = key("checkpoint", "told");
const TOLD_SECONDS = 600;

export const clearLostTombstones = (chatId: string): Write => ["DEL", lostTombstoneKey(chatId)];

export class RecoveryStore {
  constructor(private readonly redis: Redis) {}

  /** An object that is replaced at each reconnection. */
  get connection(): object {
    return this.redis.stream;
  }

  get isConnected(): boolean {
    return this.redis.status === "ready";
  }

  /** Returns what removes the listener. */
  onReconnect(listener: () => void): () => void {
    this.redis.on("ready", listener);
    return () => this.redis.off("ready", listener);
  }

  async checkpoint(): Promise<{ count: number; at: number; hasChats: boolean }> {
    const [[count, at], chats] = await Promise.all([
      this.redis.hmget(CHECKPOINT_KEY, "count", "at"),
      this.redis.exists(CHATS_KEY),
    ]);
    return { count: Number(count), at: Number(at), hasChats: chats === 1 };
  }

  async setCheckpoint(count: number): Promise<void> {
    await this.redis.hset(CHECKPOINT_KEY, "count", count);
  }

  async advanceCheckpoint(): Promise<number> {
    const [count] = await Promise.all([
      this.redis.hincrby(CHECKPOINT_KEY, "count", 1),
      this.redis.hset(CHECKPOINT_KEY, "at", Date.now()),
    ]);
    return count;
  }

  /** Also true if Redis is too full to record it: the owners must be told even so. */
  async isFirstToTell(): Promise<boolean> {
    return Boolean(await this.redis.set(TOLD_KEY, 1, "EX", TOLD_SECONDS, "NX").catch(() => true));
  }

  /** Gives Redis back the tombstones that it has lost, and tells whether this chat's were among them. */
  async restoreTombstones(home: Home, chatId: string): Promise<boolean> {
    const workspaces = [home.mainWorkspace, home.workspace({ id: chatId, home: false })];
    await Promise.all(workspaces.map((workspace) => syncTombstones(this.redis, workspace)));
    return (await this.redis.exists(lostTombstoneKey(chatId))) === 1;
  }

  /** What waits in the chat's lanes stays, since it may have come after the deletion. */
  async deleteChat(chatId: string): Promise<Write[]> {
    const isKept = (name: string) => ["order", ...LANES].includes(name.split(":")[3] ?? "");
    const keys = (await keysUnder(this.redis, chatKey(chatId))).filter((name) => !isKept(name));
    return [...keys.map((name): Write => ["UNLINK", name]), ["SREM", CHATS_KEY, chatId]];
  }
}
