export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const formats = new Map<string, Intl.DateTimeFormat>();

/** `Sat 2027-01-02 09:30`. */
export function localTime(at: number, timeZone: string): string {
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
  // Several times faster than `formatToParts`, which an export or import would call for every message.
  const [weekday, month, day, year, hour, minute] = format.format(at).match(/\w+/g) ?? [];
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute}`;
}

/** `2027-01-02`. */
export const localDay = (at: number, timeZone: string): string => localTime(at, timeZone).slice(4, 14);

/** A zone as people name it. IANA's `Etc/GMT-9` is nine hours ahead. */
export const zoneName = (timeZone: string): string =>
  timeZone.replace(/^Etc\/GMT([+-])/, (_, sign) => (sign === "-" ? "UTC+" : "UTC-"));

/** `Sat 2027-01-02 09:30 (Asia/Seoul)`. */
export const zonedTime = (at: number, timeZone: string): string => `${localTime(at, timeZone)} (${zoneName(timeZone)})`;
