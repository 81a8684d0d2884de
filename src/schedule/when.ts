import { DAY_MS, localDay, localTime, zonedTime, zoneName } from "../../common/dates.js";
import { oneLine } from "../../common/text.js";
import { duration } from "../config/values.js";
import { instantsOf, wallTimeAt } from "./clock.js";
import { firstRun } from "./cron.js";

const MAX_YEARS_AHEAD = 10;
const TIME = /^(?:([a-z]{3})[a-z]*,? )?(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:\d\d)?$/i;

/** A local time, a delay or a cron pattern, as the user or the model wrote it. */
export type When = { at: string } | { in: string } | { cron: string };

function parseTime(text: string, now: number, timeZone: string): number {
  const [, weekday, date, time = "", seconds = "", offset] = TIME.exec(oneLine(text)) ?? [];
  const day = date ?? localDay(now, timeZone);
  const written = `${day}T${time.padStart(5, "0")}${seconds}`;
  const wall = Date.parse(`${written}Z`);
  // JavaScript reads 30 February as a day in March.
  const isReal = !Number.isNaN(Date.parse(written + (offset ?? "Z"))) && localDay(wall, "UTC") === day;
  if (!isReal || (!date && (weekday || offset))) {
    throw new Error(`"${text}" is not a real time written as YYYY-MM-DD HH:MM.`);
  }
  const realWeekday = localTime(wall, "UTC").slice(0, 3);
  if (weekday && weekday.toLowerCase() !== realWeekday.toLowerCase()) {
    throw new Error(`${day} is a ${realWeekday}, not a ${weekday}.`);
  }
  if (offset) return Date.parse(written + offset);
  const instants = (date ? [wall] : [wall, wall + DAY_MS]).flatMap((each) => instantsOf(each, timeZone));
  return instants.find((at) => at > now) ?? now;
}

function parseDelay(text: string): number {
  const delay = Math.round(duration.safeParse(text).data ?? 0);
  if (delay === 0) throw new Error(`"${text}" is not a delay, such as "20m", "1h 30m" or "3 days".`);
  return delay;
}

/** When a task first runs. Throws the reason if it never would. */
export function resolveWhen(when: When, now: number, timeZone: string): { next: number; cron?: string } {
  if ("cron" in when) return firstRun(when.cron, now, timeZone);
  const next = "at" in when ? parseTime(when.at, now, timeZone) : now + parseDelay(when.in);
  if (next <= now)
    throw new Error(`That time has passed: it is now ${localTime(now, timeZone)} in ${zoneName(timeZone)}.`);
  if (next > now + MAX_YEARS_AHEAD * 366 * DAY_MS) throw new Error(`That is more than ${MAX_YEARS_AHEAD} years ahead.`);
  return { next };
}

/** The wall time after which a recurring task runs no more. A day alone counts to its end. */
export function resolveEnd(text: string, firstRun: number, now: number, timeZone: string): number {
  const end = parseTime(/\d{4}-\d\d-\d\d\s*$/.test(text) ? `${text} 23:59` : text, now, timeZone);
  if (end < firstRun) throw new Error(`It would end before its first run, on ${zonedTime(firstRun, timeZone)}.`);
  return wallTimeAt(end, timeZone);
}
