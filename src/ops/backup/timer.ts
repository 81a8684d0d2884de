import { HOUR_MS, MINUTE_MS } from "../../../common/dates.js";
import { within } from "../../../common/wait.js";
import type { DailyParts } from "./daily.js";

/** A start has its own work to catch up on. */
const FIRST_CHECK_MS = 10 * MINUTE_MS;
const CHECK_EVERY_MS = HOUR_MS;
const STOP_LIMIT_MS = 500;

/** Returns what stops it. A backup that is under way is then given up. */
export function keepDailyBackups(parts: DailyParts): () => Promise<void> {
  const stopping = new AbortController();
  let running: Promise<void> | undefined;
  let timer = parts.settings.backup.enabled ? setTimeout(check, FIRST_CHECK_MS) : undefined;

  async function check(): Promise<void> {
    running = import("./daily.js")
      .then(({ backUpIfDue }) => backUpIfDue(parts, stopping.signal))
      .catch((err) => parts.bus.log.error({ err }, "the daily backup's code did not load"));
    await running;
    if (!stopping.signal.aborted) timer = setTimeout(check, CHECK_EVERY_MS);
  }

  return async () => {
    stopping.abort();
    clearTimeout(timer);
    if (running) await within(STOP_LIMIT_MS, running);
  };
}
