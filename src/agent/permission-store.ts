// What an owner has allowed for good in a chat, and the order in which untrusted changes were made to a workspace.

import type { Redis } from "ioredis";
import { chatKey, type Write } from "../../queue/keys.js";
import { workspaceKey } from "../workspace/store.js";

const allowedKey = (chatId: string): string => chatKey(chatId, "allowed");
/** For each allowed command, the order of the newest untrusted change when an owner last approved it. */
const approvedAtKey = (chatId: string): string => chatKey(chatId, "allowed-since");
/** The files that `write` and `edit` changed with untrusted text in view, scored by the order of those changes. */
const changedKey = (workspace: string): string => workspaceKey(workspace, "changed-files");

export const allow = (chatId: string, standing: string): Write => ["SADD", allowedKey(chatId), standing];
export const revoke = (chatId: string, standing: string): Write => ["SREM", allowedKey(chatId), standing];

export class PermissionStore {
  constructor(private readonly redis: Redis) {}

  async allowed(chatId: string): Promise<string[]> {
    return (await this.redis.smembers(allowedKey(chatId))).sort();
  }

  async isAllowed(chatId: string, standing: string): Promise<boolean> {
    return (await this.redis.sismember(allowedKey(chatId), standing)) === 1;
  }

  async changedSinceApproval(chatId: string, workspace: string, standing: string): Promise<string[]> {
    const order = Number(await this.redis.hget(approvedAtKey(chatId), standing));
    return this.redis.zrangebyscore(changedKey(workspace), `(${order}`, "+inf");
  }

  async recordApproval(chatId: string, workspace: string, standing: string): Promise<Write> {
    return ["HSET", approvedAtKey(chatId), standing, await this.#newestChange(workspace)];
  }

  async recordChange(workspace: string, name: string): Promise<Write> {
    return ["ZADD", changedKey(workspace), (await this.#newestChange(workspace)) + 1, name];
  }

  async #newestChange(workspace: string): Promise<number> {
    const [, order] = await this.redis.zrevrange(changedKey(workspace), 0, 0, "WITHSCORES");
    return Number(order ?? 0);
  }
}
