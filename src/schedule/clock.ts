// A wall time is what a local clock shows, stored as if it were UTC. Daylight saving skips or repeats some wall times.
import { DAY_MS, localTime, MINUTE_MS } from "../../common/dates.js";

function offsetAt(at: number, timeZone: string): number {
  const wall = Date.parse(`${localTime(at, timeZone).slice(4).replace(" ", "T")}Z`);
  return wall - Math.floor(at / MINUTE_MS) * MINUTE_MS;
}

export const wallTimeAt = (at: number, timeZone: string): number => at + offsetAt(at, timeZone);

/** The offsets from UTC a day before and a day after. They differ only near a clock change. */
export const offsetsAround = (at: number, timeZone: string): [before: number, after: number] => [
  offsetAt(at - DAY_MS, timeZone),
  offsetAt(at + DAY_MS, timeZone),
];

/** The instants at which the clock shows `wall`: two in a repeated hour. A skipped 02:30 counts as 03:30. */
export function instantsOf(wall: number, timeZone: string): number[] {
  const offsets = offsetsAround(wall, timeZone);
  const real = [...new Set(offsets)].filter((offset) => offsetAt(wall - offset, timeZone) === offset);
  return (real.length > 0 ? real : [offsets[0]]).map((offset) => wall - offset);
}
