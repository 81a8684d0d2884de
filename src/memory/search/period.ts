// The day or month that a query names. Days are counted from 1970-01-01 in the user's time zone.
import { DAY_MS } from "../../../common/dates.js";
import { unaccented } from "../text/words.js";

/** `phrase` is how the query put it. */
export type Period = { phrase: string; year?: number; month: number; day?: number };

const MONTHS = [
  "january|januari|jan",
  "february|februari|feb",
  "march|maret|mar",
  "april|apr",
  "may|mei",
  "june|juni|jun",
  "july|juli|jul",
  "august|agustus|aug",
  "september|sept|sep",
  "october|oktober|oct",
  "november|nov",
  "december|desember|dec",
].map((names) => names.split("|"));
const NAME = `(?<name>${MONTHS.flat().join("|")})\\b\\.?`;
const DAY = "(?<day>\\d{1,2})(?:st|nd|rd|th)?\\b";
const YEAR = "(?:,? *(?<year>\\d{4})\\b)";
const FORMS = [
  "\\b(?<year>\\d{4})[-/](?<month>\\d{1,2})(?:[-/](?<day>\\d{1,2}))?\\b",
  "\\b(?<day>\\d{1,2})\\.(?<month>\\d{1,2})\\.(?<year>\\d{4})\\b",
  "(?:(?<year>\\d{4}) ?[年년] ?)?(?<month>\\d{1,2}) ?[月월](?: ?(?<day>\\d{1,2}) ?[日일号])?",
  `\\b${DAY} (?:of )?${NAME}${YEAR}?`,
  `\\b${NAME} ${DAY}${YEAR}?`,
  `\\b${NAME}${YEAR}`,
  `\\b(?:in|of|during|last|bulan) ${NAME}`,
].map((form) => new RegExp(form, "i"));

export function periodIn(query: string): Period | undefined {
  const text = unaccented(query);
  for (const form of FORMS) {
    const { 0: phrase = "", groups: found } = form.exec(text) ?? {};
    if (!found) continue;
    const month = Number(
      found.month ?? MONTHS.findIndex((names) => names.includes(found.name?.toLowerCase() ?? "")) + 1,
    );
    if (month < 1 || month > 12) continue;
    return { phrase, year: Number(found.year) || undefined, month, day: Number(found.day) || undefined };
  }
  return undefined;
}

/** The period's days, with a week more, since things are often told after they happen. Without a year, in any. */
export function daysOf({ year, month, day }: Period, lastDay: number): Map<number, "within" | "after"> {
  const days = new Map<number, "within" | "after">();
  const lastYear = new Date(lastDay * DAY_MS).getUTCFullYear();
  for (let each = year ?? lastYear - 10; each <= (year ?? lastYear); each++) {
    const first = Date.UTC(each, month - 1, day ?? 1) / DAY_MS;
    const end = day ? first + 1 : Date.UTC(each, month) / DAY_MS;
    for (let at = first; at < end + 7; at++) days.set(at, at < end ? "within" : "after");
  }
  return days;
}
