// Reads what lies in the lanes, and what was given up on. No lane is opened, since BullMQ would write to Redis.

import { WORK_LANES } from "../../../../bots/platforms.js";
import { chatKey, dueKey } from "../../../../queue/keys.js";
import type { Outbound } from "../../../../queue/messages.js";
import { deadLettersKey } from "../../../chat/store/keys.js";
import type { DeadLetter } from "../../../chat/store/transaction.js";
import type { InboxItem, UpkeepJob } from "../../../chat/upkeep-jobs.js";
import type { DashboardDeps } from "./page-context.js";

export type LaneItem = InboxItem | Outbound | UpkeepJob;
export type Backlog = { lane: string; chatId: string; count: number };

/** Goes by the lanes' own lists, since a chat whose first message still waits is on no other. Longest first. */
export async function backlogs({ bus: { redis } }: DashboardDeps, only: string | undefined): Promise<Backlog[]> {
  const inLane = async (lane: string): Promise<Backlog[]> => {
    const chatIds = (await redis.zrange(dueKey(lane), 0, "-1")).filter((chatId) => !only || chatId === only);
    return Promise.all(
      chatIds.map(async (chatId) => ({ lane, chatId, count: await redis.xlen(chatKey(chatId, lane)) })),
    );
  };
  const all = (await Promise.all(WORK_LANES.map(inLane))).flat();
  return all.filter(({ count }) => count).sort((a, b) => b.count - a.count || a.chatId.localeCompare(b.chatId));
}

export async function oldestIn(
  { bus }: DashboardDeps,
  { lane, chatId }: Backlog,
  count: number,
): Promise<{ at: number; item: LaneItem }[]> {
  const rows = await bus.redis.xrange(chatKey(chatId, lane), "-", "+", "COUNT", count);
  return rows.map(([id, [, json = ""]]) => ({ at: Number.parseInt(id, 10), item: JSON.parse(json) }));
}

export async function setAsideIn({ bus }: DashboardDeps, chatId: string): Promise<(DeadLetter & { chatId: string })[]> {
  return (await bus.redis.lrange(deadLettersKey(chatId), 0, -1)).map((json) => ({ ...JSON.parse(json), chatId }));
}
