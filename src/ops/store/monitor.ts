// Read-only views of Redis for the dashboard, the metrics and `doctor`. It opens no lane, since BullMQ would write.

import type { Redis } from "ioredis";
import { PLATFORMS, WORK_LANES } from "../../../bots/platforms.js";
import { uncertainSendsKey } from "../../../bots/store/delivery.js";
import { chatKey, delegationId, dueKey, parseDelegationId } from "../../../queue/keys.js";
import { LEASE_MS } from "../../../queue/lease.js";
import type { DelegationItem, Outbound } from "../../../queue/messages.js";
import { hasListener } from "../../../queue/signals.js";
import { readTaskEntries } from "../../agent/delegation/store.js";
import { type Retry, readRetry } from "../../agent/retry-store.js";
import { INTERRUPT_CHANNEL } from "../../chat/interrupts.js";
import type { Turn } from "../../chat/state.js";
import { deadLettersKey } from "../../chat/store/keys.js";
import type { DeadLetter } from "../../chat/store/transaction.js";
import type { InboxItem, UpkeepJob } from "../../chat/upkeep-jobs.js";
import type { Entry } from "../../context/entries.js";

export type LaneItem = InboxItem | Outbound | UpkeepJob | DelegationItem;
/** `job` is set on the lane of delegated tasks, where each task has a queue of its own. */
export type Backlog = { lane: string; chatId: string; job?: number; count: number };

/** Figures that all processes share, as pairs of a lane or platform and its count. */
export type SharedCounts = { waitingChats: [string, number][]; uncertainSends: [string, number][] };

type Queue = Omit<Backlog, "count">;

const streamOf = ({ lane, chatId, job }: Queue): string => chatKey(job ? delegationId(chatId, job) : chatId, lane);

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
      const queues = (await redis.zrange(dueKey(lane), 0, "-1")).map((id) => {
        const { chatId, job } = parseDelegationId(id);
        return { lane, chatId, job: job || undefined };
      });
      const wanted = queues.filter(({ chatId }) => !onlyChatId || chatId === onlyChatId);
      return Promise.all(wanted.map(async (queue) => ({ ...queue, count: await redis.xlen(streamOf(queue)) })));
    }
    const all = (await Promise.all(WORK_LANES.map(inLane))).flat();
    return all.filter(({ count }) => count).sort((a, b) => b.count - a.count || a.chatId.localeCompare(b.chatId));
  }

  async oldestItems(queue: Queue, count: number): Promise<{ at: number; item: LaneItem }[]> {
    const rows = await this.redis.xrange(streamOf(queue), "-", "+", "COUNT", count);
    return rows.map(([id, [, json = ""]]) => ({ at: Number.parseInt(id, 10), item: JSON.parse(json) }));
  }

  async deadLetters(chatId: string): Promise<(DeadLetter & { chatId: string })[]> {
    return (await this.redis.lrange(deadLettersKey(chatId), 0, -1)).map((json) => ({ ...JSON.parse(json), chatId }));
  }

  /** Also true for `besom chat`, which does not answer `besom status`. */
  hasWorker(): Promise<boolean> {
    return hasListener(this.redis, INTERRUPT_CHANNEL);
  }

  retry(chatId: string, turn: Turn): Promise<Retry | undefined> {
    return readRetry(this.redis, chatId, turn);
  }

  taskEntries(chatId: string, job: number): Promise<Entry[]> {
    return readTaskEntries(this.redis, delegationId(chatId, job));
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
