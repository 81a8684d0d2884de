// Times in a chat's state that lie in the future, after the clock has been set back. Waits would last that much longer.
import type { ChatState, Turn } from "./state.js";

/** Several machines' clocks differ a little. */
const TOLERANCE_MS = 2000;

/** Brings each such time to the present, with the deadline that counts from it. Tells whether there was any. */
export function followClockBack(state: ChatState, now: number): boolean {
  let hasChanged = false;
  function leadOf(at: number | undefined): number {
    if (at === undefined || at <= now + TOLERANCE_MS) return 0;
    hasChanged = true;
    return at - now;
  }
  const past = (at: number): number => at - leadOf(at);

  function followIn(turn: Turn): void {
    const { approval, suspension } = turn;
    if (approval) approval.expiresAt -= leadOf(approval.asked?.at ?? turn.startedAt);
    if (approval?.asked) approval.asked.at = past(approval.asked.at);
    if (suspension?.at) {
      const lead = leadOf(suspension.at);
      suspension.at -= lead;
      suspension.since -= lead;
      if (suspension.retryAt) suspension.retryAt -= lead;
    }
    turn.startedAt = past(turn.startedAt);
  }

  const { turn = state.suspended, failed, cacheStats, missedRuns = {} } = state;
  if (turn) followIn(turn);
  if (failed) failed.retryAt -= leadOf(failed.at);
  if (failed?.at) failed.at = past(failed.at);
  if (cacheStats.entry) cacheStats.entry.touchedAt = past(cacheStats.entry.touchedAt);
  if (cacheStats.last) cacheStats.last.at = past(cacheStats.last.at);
  for (const [task, at] of Object.entries(missedRuns)) missedRuns[task] = past(at);
  state.pruneClock = past(state.pruneClock);
  state.activeAt = past(state.activeAt);
  return hasChanged;
}
