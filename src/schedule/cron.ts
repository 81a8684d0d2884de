import { type CronExpression, CronExpressionParser } from "cron-parser";
import { oneLine } from "../../common/text.js";
import { instantsOf, offsetsAround } from "./clock.js";

/** Runs may not be too frequent, since each is a model call. */
const MIN_MINUTES_APART = 5;

/** The pattern runs on wall time, so that clock changes are handled here alone. The seed makes `H` repeatable. */
const parse = (pattern: string, afterWall: number): CronExpression =>
  CronExpressionParser.parse(pattern, { tz: "UTC", currentDate: afterWall, hashSeed: pattern });

export const isHourly = (pattern: string): boolean => parse(pattern, 0).fields.hour.values.length === 24;

/** The first run later than `after`. In a repeated hour, only a pattern for every hour runs again. */
export function nextRun(pattern: string, after: number, timeZone: string): number {
  const walls = parse(pattern, after + Math.min(...offsetsAround(after, timeZone)));
  const everyHour = isHourly(pattern);
  let first = Number.POSITIVE_INFINITY;
  for (;;) {
    const wall = walls.next().getTime();
    // Near a clock change, a later wall time can be an earlier instant.
    if (wall - Math.max(...offsetsAround(wall, timeZone)) > first) return first;
    const instants = instantsOf(wall, timeZone).slice(0, everyHour ? 2 : 1);
    first = Math.min(first, ...instants.filter((at) => at > after));
  }
}

function shortestGap({ fields }: CronExpression): number {
  const minutes = fields.hour.values.flatMap((hour) => fields.minute.values.map((minute) => hour * 60 + minute));
  const tomorrow = Math.min(...minutes) + 24 * 60;
  return Math.min(...minutes.map((minute, index) => (minutes[index + 1] ?? tomorrow) - minute));
}

/** Returns the normalized pattern and its first run. If it is invalid, the error says why. */
export function firstRun(given: string, now: number, timeZone: string): { cron: string; next: number } {
  // The parser takes names in any case, but `L` and `H` only as capitals.
  const cron = oneLine(given)
    .toLowerCase()
    .replace(/(?<![a-z])[hl](?![a-z])/g, (letter) => letter.toUpperCase());
  if (!/^(\S+( \S+){4}|@(hourly|daily|weekly|monthly|yearly))$/.test(cron)) {
    throw new Error('A cron pattern has five fields: minute, hour, day, month and weekday, such as "0 9 * * 1-5".');
  }
  let gap: number;
  let next: number;
  try {
    gap = shortestGap(parse(cron, now));
    next = nextRun(cron, now, timeZone);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new Error(`No time matches the cron pattern "${cron}" (${reason}).`, { cause });
  }
  if (gap < MIN_MINUTES_APART)
    throw new Error(`A schedule's runs must be at least ${MIN_MINUTES_APART} minutes apart.`);
  return { cron, next };
}
