// Dates are written as ISO dates, and numbers unrounded and with their unit, so that no locale can mislead.

const DAY_SECONDS = 86_400;
/** Days from a workbook's day 0 to 1970. A workbook from an old Mac counts from 1904. */
const EPOCH_DAYS = { usual: 25_569, mac: 24_107 };
/** Excel takes 1900 for a leap year, and gives its 29 February this number. */
export const FALSE_LEAP_DAY = 60;

/** Excel keeps 15 digits, and hides the noise beyond them. */
export function exact(value: number): string {
  const text = String(value);
  return text.length <= 15 || Number.isInteger(value) ? text : String(Number(value.toPrecision(15)));
}

/** For a number whose format says more than a unit, as with 1 shown as Yes, or 1234567 as 1.2M. */
export const shownAs = (value: number, shown: string): string =>
  !shown || shown === exact(value) ? exact(value) : `${exact(value)} (shown as ${shown})`;

export function dateText(serial: number, isMac: boolean): string {
  const days = isMac
    ? serial - EPOCH_DAYS.mac
    : serial - EPOCH_DAYS.usual + Number(serial > 0 && serial < FALSE_LEAP_DAY);
  const date = new Date(Math.round(days * DAY_SECONDS) * 1000);
  if (!(date.getUTCFullYear() >= 0 && date.getUTCFullYear() <= 9999)) return exact(serial);
  const iso = date.toISOString();
  const time = iso.slice(11, iso.endsWith(":00.000Z") ? 16 : 19);
  if (serial >= 0 && serial < 1) return time;
  return time === "00:00" ? iso.slice(0, 10) : `${iso.slice(0, 10)} ${time}`;
}
