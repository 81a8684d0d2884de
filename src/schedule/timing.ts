// When a task runs next, after the time zone has changed or the clock has been set. It is pure.
import { HOUR_MS, MINUTE_MS } from "../../common/dates.js";
import { instantsOf, wallTimeAt } from "./clock.js";
import { isHourly, nextRun } from "./cron.js";
import type { Task } from "./store.js";

/** A later run may be the work of a clock that was ahead. */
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

/** The run that was next stays next, at the same time of day in the new zone. So none is repeated or left out. */
function nextInZone({ next, timeZone: old }: Task, cron: string, now: number, timeZone: string): number {
  if (old === timeZone) return next;
  // An older besom did not store the zone.
  if (old === undefined) return nearestRun(cron, next, timeZone);
  if (isHourly(cron)) return next <= now ? next : nextRun(cron, now, timeZone);
  return instantsOf(wallTimeAt(next, old), timeZone)[0] ?? next;
}

/**
 * A clock that shows a time before the last run was either ahead then, or is behind now. Which, only time can tell.
 * So the task follows the clock as it is, and returns to its old course if the clock comes back before it has run.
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

/** The task as it stands now. Undefined for a reminder that came back for a clock that has since been put right. */
export function retime(task: Task, now: number, timeZone: string): Task | undefined {
  const { cron, setAt = 0, ranAt, delayMs, next } = task;
  if (cron !== undefined) return retimeRecurring(task, cron, now, timeZone);
  if (ranAt !== undefined) return now < ranAt ? task : undefined;
  if (delayMs === undefined) return task;
  return { ...task, next: now < setAt ? Math.min(next, now + delayMs) : setAt + delayMs };
}

/** Such a reminder is kept for a while, and comes back if the clock is set to before its time. */
export const ranLate = ({ next }: Task, now: number): boolean => now - next > ON_TIME_MS;
