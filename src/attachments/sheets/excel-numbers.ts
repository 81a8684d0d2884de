// Decides how to write a number from its Excel format.
import { SSF } from "./sheetjs.js";
import { dateText, exact, FALSE_LEAP_DAY, shownAs } from "./values.js";

/** A currency, quoted text, an escaped or a currency sign; or else what shows nothing: padding and colours. */
const LITERAL = /\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|(\p{Sc})|[_*].|\[[^\]]*\]/gu;

/** As Excel would show it, or nothing if SheetJS does not know the format. */
function formatted(format: string, value: number): string {
  try {
    return SSF.format(format, value).trim();
  } catch {
    return "";
  }
}

/** The words and signs that a format's section adds to a number, apart from those that only mark it as negative. */
const labelOf = (section: string): string =>
  [...section.matchAll(LITERAL)]
    .map(([, ...found]) => found.join(""))
    .join("")
    .replace(/^[\s(-]+|[\s)-]+$/g, "");

/** Undefined if the format does more than name a unit: it scales the number, or has words before or in place of it. */
function unitOf(format: string): string | undefined {
  const sections = format.split(";").slice(0, 3);
  const [positive = ""] = sections;
  const unit = labelOf(positive);
  const digits = positive.replace(LITERAL, (literal) => (labelOf(literal) ? "\0" : ""));
  const isAfter = /^[^\0]*[0#?l][^0#?]*$/.test(digits);
  const isCurrency = (/\p{Sc}/u.test(unit) || positive.includes(`[$${unit}`)) && /[0#]/.test(digits);
  if (/[0#?],+(?![0#?,])/.test(digits) || (unit && !isAfter && !isCurrency)) return undefined;
  return sections.every((section) => ["", unit].includes(labelOf(section))) ? unit : undefined;
}

export function numberWriter(format: string, isMac: boolean): (value: number) => string {
  // A duration, a stopwatch's time, or a code with leading zeros
  if (/\[[hms]+\]|^[hms:]+\.0+$|^0[0\\ -]+$/i.test(format)) return (value) => formatted(format, value) || exact(value);
  const codes = format.replace(LITERAL, "");
  if (SSF.is_date(format)) {
    // Hours that were added up or subtracted under a clock's format are no date in 1900.
    const isHours = (value: number) => !/[yd]/i.test(codes) && (value < 0 || (value >= 1 && value < FALSE_LEAP_DAY));
    return (value) => (isHours(value) ? `${exact(value * 24)} h` : dateText(value, isMac));
  }
  if (codes.includes("%")) return (value) => `${exact(value * 100)}%`;
  const unit = unitOf(format);
  if (unit === undefined) return (value) => shownAs(value, formatted(format, value));
  return unit ? (value) => `${exact(value)} ${unit}` : exact;
}
