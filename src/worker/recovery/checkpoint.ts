// A counter that rises with the chats' work, first in Redis and then in the home. If Redis has less, it has lost writes.

import { readFile } from "node:fs/promises";
import { createAlerts } from "../../../bots/store/alerts.js";
import { localTime } from "../../../common/dates.js";
import { ifMissing, writeDurably } from "../../../common/files.js";
import type { ChatStore } from "../../chat/store/store.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { RecoveryStore } from "./store.js";

const TOPIC = "redis-behind";

export type CheckpointServices = { store: ChatStore; bus: WorkerBus; recoveryStore: RecoveryStore; timeZone: string };

/** `inHome` is 0 for a home that only an older besom has used. */
type Counts = { inHome: number; inRedis: number; at: number; hasChats: boolean };

function describeLoss({ inHome, inRedis, at, hasChats }: Counts, timeZone: string): string {
  const when = inRedis && at ? `to about ${localTime(at, timeZone)} (${timeZone})` : "in time";
  const what = !hasChats
    ? "Redis has lost all of besom's data."
    : inHome
      ? `Redis has gone back ${when}, as after a repair, an older snapshot or a failover.`
      : "Redis holds less than besom's files, so it has lost data at some time.";
  const budget = `Today's budget no longer counts what was spent ${hasChats ? "in the lost time" : "so far"}, so that much can be spent again.`;
  const forgotten = inHome ? "" : " An older besom kept only there what /forget was told, so check that with /search.";
  return (
    `${what} Workspaces, notes and archived conversations are safe, and /sessions lists those again. Gone is what ` +
    `only Redis held${hasChats ? " from after that" : ""}: the part of each chat since its last compaction or /new, pins, ` +
    `reminders and schedules, pairings, chat settings and usage. ${budget}${forgotten} ` +
    "`besom restore` can bring back a daily backup instead."
  );
}

/** The home is read first, since another worker may advance both meanwhile. */
async function readCounts({ store, recoveryStore }: CheckpointServices): Promise<Counts> {
  const inHome = Number(await readFile(store.home.checkpoint, "utf8").catch(ifMissing(0))) || 0;
  const { count: inRedis, ...rest } = await recoveryStore.checkpoint();
  return { inHome, inRedis, ...rest };
}

export async function reportLoss(services: CheckpointServices): Promise<void> {
  const { bus, recoveryStore, timeZone } = services;
  const text = describeLoss(await readCounts(services), timeZone);
  if (!(await recoveryStore.isFirstToTell())) return;
  bus.log.warn(text);
  const alerts = createAlerts(bus, bus.log);
  await alerts.clear(TOPIC);
  await alerts.raise(TOPIC, text);
}

/** Tells the owners if Redis has lost writes, and resolves to whether it has. */
export async function checkForLoss(services: CheckpointServices): Promise<boolean> {
  const { inHome, inRedis } = await readCounts(services);
  if (inRedis >= inHome) return false;
  await reportLoss(services);
  await services.recoveryStore.setCheckpoint(inHome);
  return true;
}

/** Call `checkForLoss` first, or a loss could go unnoticed. */
export async function advanceCheckpoint({ store, recoveryStore }: CheckpointServices): Promise<void> {
  await writeDurably(store.home.checkpoint, `${await recoveryStore.advanceCheckpoint()}\n`);
}
