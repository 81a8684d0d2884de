// After the clock is set back, a chat's state holds times that lie in the future, and each wait would last that much longer.
import { type ChatState, lastSuspension } from "./state.js";

/** Several machines' clocks differ a little. */
const TOLERANCE_MS = 2000;

/** Moves each such time to the present, together with the deadline that counts from it. */
export function followClockBack(state: ChatState, now: number): void {
  const leadOf = (at: number): number => (at > now + TOLERANCE_MS ? at - now : 0);
  const past = (at: number): number => at - leadOf(at);
  const { turn, compactionFailures: failures, cacheStats, missedRuns = {} } = state;

  if (turn) turn.startedAt = past(turn.startedAt);
  if (turn?.phase.kind === "approval") turn.phase.asked.at = past(turn.phase.asked.at);
  for (const { approval } of state.jobQuestions ?? []) approval.asked.at = past(approval.asked.at);
  const suspension = turn && lastSuspension(turn);
  if (suspension) suspension.since -= leadOf(suspension.at);
  for (const wait of [suspension, failures]) {
    if (wait?.retryAt) wait.retryAt -= leadOf(wait.at);
    if (wait) wait.at = past(wait.at);
  }
  if (cacheStats.entry) cacheStats.entry.touchedAt = past(cacheStats.entry.touchedAt);
  if (cacheStats.last) cacheStats.last.at = past(cacheStats.last.at);
  for (const [task, at] of Object.entries(missedRuns)) missedRuns[task] = past(at);
  state.pruneClock = past(state.pruneClock);
  state.activeAt = past(state.activeAt);
}
