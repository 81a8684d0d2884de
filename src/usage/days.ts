import { DAY_MS, localDay, MINUTE_MS } from "../../common/dates.js";

/** The `count` calendar days that end with `day`, newest first. */
export const daysUpTo = (day: string, count: number): string[] =>
  Array.from({ length: count }, (_, back) => new Date(Date.parse(day) - back * DAY_MS).toISOString().slice(0, 10));

/** When the next local day begins. It is searched for, since clock changes make some days longer or skip a midnight. */
export function nextDayAt(now: number, timeZone: string): number {
  const today = localDay(now, timeZone);
  let within = Math.floor(now / MINUTE_MS);
  let after = within + (2 * DAY_MS) / MINUTE_MS;
  while (after - within > 1) {
    const middle = Math.floor((within + after) / 2);
    if (localDay(middle * MINUTE_MS, timeZone) > today) after = middle;
    else within = middle;
  }
  return after * MINUTE_MS;
}
