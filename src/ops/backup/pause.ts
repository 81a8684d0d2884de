// Running processes hold the old settings, chats and leases. They step aside for a restore, and start afresh after it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { SetupError } from "../../../common/errors.js";
import type { Bus } from "../../../queue/bus.js";
import type { Channel } from "../../../queue/signals.js";
import { isServed } from "../../../queue/signals.js";
import { MAINTENANCE_LOCK } from "../maintenance/exclusive.js";

/** A little more than the longest that a process takes to stop. */
const PATIENCE_MS = 12_000;
const LOOK_EVERY_MS = 200;

export const pauseChannel = (bus: Bus): Channel<"pause"> => bus.signals.channel("restore");

/** Call with the maintenance lock held: the processes wait until it is let go, whatever becomes of the restore. */
export async function pauseProcesses(bus: Bus): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (await isServed(bus.redis)) {
    if (performance.now() > deadline) {
      throw new SetupError(
        "A besom on this Redis did not pause. Close any `besom chat`, and restore then. Nothing was changed.",
      );
    }
    pauseChannel(bus).send("pause");
    await sleep(LOOK_EVERY_MS);
  }
}

export async function restoreEnded(redis: Redis): Promise<void> {
  while (await redis.exists(MAINTENANCE_LOCK)) await sleep(LOOK_EVERY_MS);
}
