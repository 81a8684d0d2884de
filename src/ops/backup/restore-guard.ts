// Keeps besom's processes from running during a restore. Running ones hold the old settings and chats, so they pause
// and then start afresh. New ones refuse to start.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { SetupError } from "../../../common/errors.js";
import type { Bus } from "../../../queue/bus.js";
import { type Channel, isServed } from "../../../queue/signals.js";
import type { Home } from "../../config/home.js";
import { MaintenanceStore } from "../store/maintenance.js";

/** A little more than the longest that a process takes to stop. */
const PAUSE_TIMEOUT_MS = 12_000;
const POLL_MS = 200;

export const pauseChannel = (bus: Bus): Channel<"pause"> => bus.signals.channel("restore");

/** Call with the maintenance lock held. The processes resume when it is released, even if the restore fails. */
export async function pauseProcesses(bus: Bus): Promise<void> {
  const deadline = performance.now() + PAUSE_TIMEOUT_MS;
  while (await isServed(bus.redis)) {
    if (performance.now() > deadline) {
      throw new SetupError(
        "A besom on this Redis did not pause. Close any `besom chat`, and restore then. Nothing was changed.",
      );
    }
    pauseChannel(bus).send("pause");
    await sleep(POLL_MS);
  }
}

export async function restoreEnded(redis: Redis): Promise<void> {
  const maintenance = new MaintenanceStore(redis);
  while (await maintenance.isLocked()) await sleep(POLL_MS);
}

// This file exists while a restore replaces the data, and remains if the restore is interrupted.

export const unfinishedFile = (home: Home): string => join(home.root, "restore-unfinished");

export function refuseUnfinishedRestore(home: Home): void {
  if (!existsSync(unfinishedFile(home))) return;
  throw new SetupError(
    `A restore into ${home.root} is under way or was cut short. Let it finish, or run \`besom restore <file>\` again.`,
  );
}
