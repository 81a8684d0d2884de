export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const formats = new Map<string, Intl.DateTimeFormat>();

function localFields(at: number, timeZone: string): Record<string, string> {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      weekday: "short",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      hourCycle: "h23",
    });
  formats.set(timeZone, format);
  return Object.fromEntries(format.formatToParts(at).map(({ type, value }) => [type, value]));
}

/** `2027-01-02`. */
export const localDay = (at: number, timeZone: string): string => localTime(at, timeZone).slice(4, 14);

/** `Sat 2027-01-02 09:30`. */
export function localTime(at: number, timeZone: string): string {
  const { weekday, year, month, day, hour, minute } = localFields(at, timeZone);
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute}`;
}
