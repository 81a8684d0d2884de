// Pure functions that recompute a task's next run after the time zone or the system clock has changed.
import { HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { instantsOf, wallTimeAt } from "./clock.js";
import { isHourly, nextRun } from "./cron.js";
import type { Task } from "./task.js";

/** A run that is later than this may have been triggered by a clock that was wrongly ahead. */
const ON_TIME_MS = 15 * MINUTE_MS;
/** No zone is further from UTC. */
const LARGEST_OFFSET_MS = 14 * HOUR_MS;

function nearestRun(cron: string, at: number, timeZone: string): number {
  let nearest = nextRun(cron, at - LARGEST_OFFSET_MS, timeZone);
  for (let run = nearest; run < at; ) {
    run = nextRun(cron, run, timeZone);
    if (run - at < at - nearest || run < at) nearest = run;
  }
  return nearest;
}

/** Moves the next run to the same time of day in the new zone, so that no run is repeated or skipped. */
function nextInZone({ next, timeZone: old }: Task, cron: string, now: number, timeZone: string): number {
  if (old === timeZone) return next;
  // An older besom did not store the zone.
  if (old === undefined) return nearestRun(cron, next, timeZone);
  if (isHourly(cron)) return next <= now ? next : nextRun(cron, now, timeZone);
  return instantsOf(wallTimeAt(next, old), timeZone)[0] ?? next;
}

/**
 * If the clock is now before the last run, it was either ahead then or is behind now, and there is no telling which. So
 * the task follows the current clock, and resumes its old schedule if the clock jumps forward again before it runs.
 */
function retimeRecurring(task: Task, cron: string, now: number, timeZone: string): Task {
  const first = nextRun(cron, now, timeZone);
  let next = nextInZone(task, cron, now, timeZone);
  const since = task.ranAt ?? task.setAt ?? (next > first ? next - 1 : Math.min(now, next));
  if (now < since) {
    const second = nextRun(cron, first, timeZone);
    const hasRun = task.ranAt !== undefined && first <= since && since < Math.min(second, first + ON_TIME_MS);
    next = Math.min(next, hasRun ? second : first);
  } else if (next < since) next = nextRun(cron, since, timeZone);
  return { ...task, next, timeZone, setAt: task.setAt ?? since };
}

export const hasEnded = ({ until }: Task, next: number, timeZone: string): boolean =>
  until !== undefined && wallTimeAt(next, timeZone) > until;

/**
 * The task with its next run corrected. Undefined for a reminder that has run, was restored because the clock went
 * back, and is not needed now that the clock has gone forward again; and for a task that is past its end.
 */
export function retime(task: Task, now: number, timeZone: string): Task | undefined {
  const { cron, setAt = 0, ranAt, delayMs, next } = task;
  if (cron !== undefined) {
    const zone = task.ownZone ?? timeZone;
    const retimed = retimeRecurring(task, cron, now, zone);
    return hasEnded(task, retimed.next, zone) ? undefined : retimed;
  }
  if (ranAt !== undefined) return now < ranAt ? task : undefined;
  if (delayMs === undefined) return task;
  return { ...task, next: now < setAt ? Math.min(next, now + delayMs) : setAt + delayMs };
}

/** A reminder that ran late is kept for a while, and is restored if the clock is set back to before its time. */
export const ranLate = ({ next }: Task, now: number): boolean => now - next > ON_TIME_MS;
