// The lock that backups, restores, imports and deletions share, and the Redis commands of the last two.

import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { z } from "zod";
import { LANES } from "../../../bots/platforms.js";
import { alertRemoval, undeliveredTopic } from "../../../bots/store/alerts.js";
import { progressKey } from "../../../bots/store/delivery.js";
import { SetupError } from "../../../common/errors.js";
import { parseJson } from "../../../common/json.js";
import { chatKey, dueKey, fenceKey, key, type Write } from "../../../queue/keys.js";
import { withLock } from "../../../queue/lock.js";
import type { Session } from "../../chat/state.js";
import {
  CHATS_KEY,
  candidateKey,
  flushKey,
  keysUnder,
  leftoversKey,
  logKey,
  orderKey,
  sessionsKey,
  stateKey,
  stopKey,
} from "../../chat/store/keys.js";
import { CompactionStore } from "../../compaction/store.js";
import { jobCountKey, jobProgressKey, jobsKey } from "../../jobs/store.js";
import { lateKey, tasksKey } from "../../schedule/store.js";

export const MAINTENANCE_LOCK = key("maintenance-lock");
const RENEW_EVERY_MS = 2000;

const fileNames = z.array(z.string());

export class BusyError extends SetupError {}

/** A chat's keys, besides its logs, that turns create and delete. A scan can miss them, so they are named outright. */
export const volatileKeys = (chatId: string): string[] => [
  ...[stateKey, sessionsKey, orderKey, stopKey, candidateKey, flushKey, tasksKey, lateKey, progressKey].map((keyOf) =>
    keyOf(chatId),
  ),
  ...[jobsKey, jobProgressKey, jobCountKey].map((keyOf) => keyOf(chatId)),
  ...LANES.flatMap((lane) => [chatKey(chatId, lane), chatKey(chatId, lane, "seen")]),
];

/** Removes a chat from Redis. `scanned` is the result of `chatKeys`. */
export function chatRemoval(chatId: string, scanned: string[], sessions: number[]): Write[] {
  const keys = new Set([
    ...scanned,
    ...volatileKeys(chatId),
    ...sessions.map((session) => logKey(chatId, session)),
    ...LANES.map((lane) => fenceKey(chatId, lane)),
  ]);
  return [
    ...[...keys].map((name): Write => ["UNLINK", name]),
    ...LANES.map((lane): Write => ["ZREM", dueKey(lane), chatId]),
    ...alertRemoval(undeliveredTopic(chatId)),
    ["SREM", CHATS_KEY, chatId],
  ];
}

/** Records that a deleted session's files are still to be removed, so that an interrupted deletion can be finished. */
export function saveLeftovers(chatId: string, session: number, media: string[]): Write {
  return ["HSET", leftoversKey(chatId), session, JSON.stringify(media)];
}

export class MaintenanceStore {
  constructor(private readonly redis: Redis) {}

  /** Runs `work` while no other backup, restore, import or deletion runs, in any process. */
  exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    function whileRenewing(renew: () => Promise<void>): Promise<Result> {
      const renewal = setInterval(() => renew().catch(() => {}), RENEW_EVERY_MS);
      return work().finally(() => clearInterval(renewal));
    }
    const busy = () => new BusyError("A backup, restore or deletion is under way. Try again when it has finished.");
    return withLock(this.redis, MAINTENANCE_LOCK, whileRenewing, busy);
  }

  async isLocked(): Promise<boolean> {
    return (await this.redis.exists(MAINTENANCE_LOCK)) === 1;
  }

  async addClosedSessions(chatId: string, sessions: Session[]): Promise<void> {
    const fields = sessions.flatMap((session) => [session.number, JSON.stringify(session)]);
    if (fields.length > 0) await this.redis.hset(sessionsKey(chatId), ...fields);
  }

  chatKeys(chatId: string): Promise<string[]> {
    return keysUnder(this.redis, chatKey(chatId));
  }

  /** Removes the record of the last memory flush, if that was of this session. */
  async flushRemoval(chatId: string, session: number): Promise<Write[]> {
    const flush = await new CompactionStore(this.redis).lastFlush(chatId);
    return flush?.session === session ? [["DEL", flushKey(chatId)]] : [];
  }

  /** The deleted sessions whose files may still exist, and the media that they named. */
  async leftovers(chatId: string): Promise<{ sessions: number[]; media: string[] }> {
    const stored = await this.redis.hgetall(leftoversKey(chatId));
    const media = Object.values(stored).flatMap((json) => {
      const { data } = fileNames.safeParse(parseJson(json));
      if (!data) throw new SetupError(`The Redis key ${leftoversKey(chatId)} is damaged: it holds no list of files.`);
      return data;
    });
    return { sessions: Object.keys(stored).map(Number), media };
  }

  async clearLeftovers(chatId: string): Promise<void> {
    await this.redis.del(leftoversKey(chatId));
  }

  /** Purges deleted data from Redis's append-only file. False if the rewrite failed. */
  async rewriteAppendOnlyFile(): Promise<boolean> {
    const infoWhenIdle = async (): Promise<string> => {
      for (; ; await sleep(10)) {
        const info = await this.redis.info("persistence");
        if (!/aof_rewrite_(in_progress|scheduled):1/.test(info)) return info;
      }
    };
    try {
      // A rewrite that began before the deletion still copies the deleted text.
      await infoWhenIdle();
      await this.redis.bgrewriteaof();
    } catch (error) {
      if (!String(error).includes("already in progress")) return false;
    }
    return (await infoWhenIdle()).includes("aof_last_bgrewrite_status:ok");
  }
}
