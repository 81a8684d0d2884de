import type { Redis } from "ioredis";
import { SetupError } from "../../../common/errors.js";
import { key } from "../../../queue/keys.js";
import { withLock } from "../../../queue/lock.js";

export const MAINTENANCE_LOCK = key("maintenance-lock");
const RENEW_EVERY_MS = 2000;

export class BusyError extends SetupError {}

/** Runs `work` while no other backup, restore or deletion does, in any process. */
export function exclusively<Result>(redis: Redis, work: () => Promise<Result>): Promise<Result> {
  function holding(renew: () => Promise<void>): Promise<Result> {
    const renewal = setInterval(() => renew().catch(() => {}), RENEW_EVERY_MS);
    return work().finally(() => clearInterval(renewal));
  }
  const busy = () => new BusyError("A backup, restore or deletion is under way. Try again when it has finished.");
  return withLock(redis, MAINTENANCE_LOCK, holding, busy);
}
