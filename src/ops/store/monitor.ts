// Read-only views of Redis for the dashboard, the metrics and `doctor`. It opens no lane, since BullMQ would write.

import type { Redis } from "ioredis";
import { PLATFORMS, WORK_LANES } from "../../../bots/platforms.js";
import { uncertainSendsKey } from "../../../bots/store/delivery.js";
import { chatKey, dueKey } from "../../../queue/keys.js";
import { LEASE_MS } from "../../../queue/lease.js";
import type { Outbound } from "../../../queue/messages.js";
import { deadLettersKey } from "../../chat/store/keys.js";
import type { DeadLetter } from "../../chat/store/transaction.js";
import type { InboxItem, UpkeepJob } from "../../chat/upkeep-jobs.js";

export type LaneItem = InboxItem | Outbound | UpkeepJob;
export type Backlog = { lane: string; chatId: string; count: number };

/** Figures that all processes share, as pairs of a lane or platform and its count. */
export type SharedCounts = { waitingChats: [string, number][]; uncertainSends: [string, number][] };

export class MonitorStore {
  constructor(private readonly redis: Redis) {}

  get isConnected(): boolean {
    return this.redis.status === "ready";
  }

  ping(): Promise<string> {
    return this.redis.ping();
  }

  async serverVersion(): Promise<string | undefined> {
    return /^redis_version:(\S+)/m.exec(await this.redis.info("server"))?.[1];
  }

  /** Longest first. It reads each lane's list of chats, since a chat is on no other list until its first turn. */
  async backlogs(onlyChatId: string | undefined): Promise<Backlog[]> {
    const { redis } = this;
    async function inLane(lane: string): Promise<Backlog[]> {
      const chatIds = (await redis.zrange(dueKey(lane), 0, "-1")).filter((id) => !onlyChatId || id === onlyChatId);
      return Promise.all(
        chatIds.map(async (chatId) => ({ lane, chatId, count: await redis.xlen(chatKey(chatId, lane)) })),
      );
    }
    const all = (await Promise.all(WORK_LANES.map(inLane))).flat();
    return all.filter(({ count }) => count).sort((a, b) => b.count - a.count || a.chatId.localeCompare(b.chatId));
  }

  async oldestItems({ lane, chatId }: Backlog, count: number): Promise<{ at: number; item: LaneItem }[]> {
    const rows = await this.redis.xrange(chatKey(chatId, lane), "-", "+", "COUNT", count);
    return rows.map(([id, [, json = ""]]) => ({ at: Number.parseInt(id, 10), item: JSON.parse(json) }));
  }

  async deadLetters(chatId: string): Promise<(DeadLetter & { chatId: string })[]> {
    return (await this.redis.lrange(deadLettersKey(chatId), 0, -1)).map((json) => ({ ...JSON.parse(json), chatId }));
  }

  async sharedCounts(): Promise<SharedCounts> {
    // A chat that a worker holds is due when its lease ends. A chat that is due later only has a timer set.
    const horizon = Date.now() + LEASE_MS;
    const [waiting, uncertain] = await Promise.all([
      Promise.all(WORK_LANES.map((lane) => this.redis.zcount(dueKey(lane), "-inf", horizon))),
      this.redis.mget(PLATFORMS.map(uncertainSendsKey)),
    ]);
    return {
      waitingChats: WORK_LANES.map((lane, index) => [lane, Number(waiting[index])]),
      uncertainSends: PLATFORMS.map((platform, index) => [platform, Number(uncertain[index])]),
    };
  }
}
