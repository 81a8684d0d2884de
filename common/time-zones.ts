// Finds the time zone that someone means by a name, a city, a country, an abbreviation or an offset.

import type { RawTimeZone } from "@vvo/tzdb";
import { DAY_MS, localTime, zoneName } from "./dates.js";
import { clip, nearest, oneLine } from "./text.js";

type Zone = Pick<RawTimeZone, "name" | "countryName">;

const MAX_NAME_CHARS = 100;
const MAX_CHOICES = 10;
/** A city is meant, and not its namesake, if it has this many times the people. */
const MUCH_LARGER = 20;
const HOW = "Give a large city near you, a country or an offset, in English, such as Seoul, Europe/Paris or UTC+9.";
const OFFSET = /^(?:(?:utc|gmt)(?:[+-]?0)?|(?:utc|gmt)?([+-])(\d\d?)(?:[:.]?(\d\d))?)$/;

/** Of zones with the same clock, these stand for the others. */
const BEST_KNOWN = [
  ...["New_York", "Chicago", "Denver", "Phoenix", "Los_Angeles", "Toronto", "Sao_Paulo", "Mexico_City"].map(
    (city) => `America/${city}`,
  ),
  ...["London", "Berlin", "Athens", "Moscow"].map((city) => `Europe/${city}`),
  ...["Asia/Kolkata", "Asia/Shanghai", "Asia/Seoul", "Australia/Sydney"],
];
const COUNTRY_CODES: Record<string, string> = { uk: "GB", england: "GB", us: "US", usa: "US", uae: "AE", korea: "KR" };

/** Without case, accents and punctuation, so that `sao paulo` is `Sao_Paulo`. */
const keyOf = (name: string): string =>
  name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** The same for zones whose clocks agree all through the coming year. */
const clockOf = (zone: string, now: number): string =>
  Array.from({ length: 52 }, (_, week) => localTime(now + week * 7 * DAY_MS, zone)).join();

/** The names that a zone goes by, the most exact kind first. */
const NAMES: ((zone: RawTimeZone) => (string | undefined)[])[] = [
  ({ name }) => [name],
  ({ group }) => group.filter((name) => name.includes("/")),
  ({ name, countryName, mainCities, group }) => [
    ...[name, ...group].map((each) => (/^(?!US\/|Canada\/).+\//.test(each) ? each.split("/").at(-1) : undefined)),
    ...mainCities.flatMap((city) => [city, `${city} ${countryName}`, `${name.split("/")[0]} ${city}`]),
    countryName.replace(/^The /, ""),
  ],
  ({ abbreviation, dstAbbreviation, alternativeName }) => [
    abbreviation,
    dstAbbreviation,
    /^[ECMP]DT$/.test(dstAbbreviation ?? "") ? dstAbbreviation?.replace("D", "") : undefined,
    alternativeName,
    alternativeName.replace(/ Time$/, ""),
  ],
];

function named(zones: readonly RawTimeZone[], typed: string): RawTimeZone[] {
  const key = keyOf(typed);
  const code = Object.hasOwn(COUNTRY_CODES, key) ? COUNTRY_CODES[key] : undefined;
  if (code) return zones.filter(({ countryCode }) => countryCode === code);
  const keys = [key, key.replace(/(?:standard|daylight|summer)?time$/, "")].filter(Boolean);
  const matches = NAMES.map((namesOf) =>
    zones.filter((zone) => namesOf(zone).some((name) => name && keys.includes(keyOf(name)))),
  );
  return matches.find((found) => found.length > 0) ?? [];
}

/** A city may have a namesake elsewhere, as Birmingham does. The city that names a zone goes before any. */
function isSettled(known: readonly RawTimeZone[], typed: string): boolean {
  const isTyped = (name = "") => keyOf(name) === keyOf(typed);
  if (known.some(({ name }) => isTyped(name.split("/").at(-1)))) return true;
  return known.length > 0 && !known.some(({ mainCities }) => mainCities.some(isTyped));
}

/** The zones' own list has only a few cities for each. This one has about 7,000, with their states. */
async function ofCitiesAndStates(typed: string): Promise<Zone[]> {
  const { cityMapping } = (await import("city-timezones")).default;
  const key = keyOf(typed).replace(/(?<=.)time$/, "");
  const cities = cityMapping.filter(({ city, state_ansi, province, country, iso2, iso3 }) => {
    // The list has "Washington, D.C.".
    const [name = "", district] = city.split(",").map(keyOf);
    const regions = ["", district, state_ansi, province, country, iso3, iso2 === "GB" ? "UK" : iso2];
    return key.startsWith(name) && regions.some((region) => name + keyOf(String(region ?? "")) === key);
  });
  const largest = Math.max(...cities.map(({ pop }) => pop));
  const inState = cityMapping.filter(({ province }) => key && keyOf(province ?? "") === key);
  return [...cities.filter(({ pop }) => pop * MUCH_LARGER >= largest), ...inState]
    .filter(({ timezone }) => timezone)
    .map(({ timezone, country }) => ({ name: timezone, countryName: country }));
}

function oneOf(found: readonly Zone[], typed: string, now: number): string {
  const rank = ({ name }: Zone): number => BEST_KNOWN.indexOf(name) + 1 || BEST_KNOWN.length + 1;
  const byClock = new Map<string, Zone>();
  const distinct = [...new Map(found.map((zone) => [zone.name, zone])).values()];
  for (const zone of distinct.filter(({ name }) => isTimeZone(name)).sort((a, b) => rank(a) - rank(b))) {
    const clock = clockOf(zone.name, now);
    if (!byClock.has(clock)) byClock.set(clock, zone);
  }
  const choices = [...byClock.values()];
  const [first] = choices;
  if (!first) throw new RangeError(`I know no time zone "${typed}". ${HOW}`);
  if (choices.length === 1) return first.name;
  const lines = choices
    .slice(0, MAX_CHOICES)
    .map(({ name, countryName }) => `${name} (${countryName}, now ${localTime(now, name).slice(-5)})`);
  const more = choices.length > MAX_CHOICES ? [`… and ${choices.length - MAX_CHOICES} more.`] : [];
  throw new RangeError(
    [`"${typed}" can mean several time zones. Give one of these, or a large city:`, ...lines, ...more].join("\n"),
  );
}

/** The zone's IANA name. Throws a `RangeError`, for the user, if there is none or there are several. */
export async function findTimeZone(given: string, now = Date.now()): Promise<string> {
  const typed = clip(oneLine(given.normalize("NFKC")).replace(/^["'“‘<]|["'”’>.!]+$/g, ""), MAX_NAME_CHARS);
  const [isOffset, sign, hours = "0", minutes = "0"] =
    OFFSET.exec(typed.toLowerCase().replace(/[−–]/, "-").replaceAll(" ", "")) ?? [];
  const offset = Number(`${sign ?? ""}1`) * (Number(hours) * 60 + Number(minutes));
  if (isOffset && offset === 0) return "UTC";
  // IANA's names for whole hours have the opposite sign.
  const fixed = `Etc/GMT${offset > 0 ? "-" : "+"}${Math.abs(offset) / 60}`;
  if (isOffset && isTimeZone(fixed)) return fixed;

  const { rawTimeZones: zones } = await import("@vvo/tzdb");
  if (isOffset)
    return oneOf(
      zones.filter(({ rawOffsetInMinutes }) => rawOffsetInMinutes === offset),
      typed,
      now,
    );
  // Without a slash the runtime would also take abbreviations, such as BST for Bangladesh.
  const isName = typed.includes("/") && isTimeZone(typed);
  const exact =
    isName && zones.flatMap(({ group }) => group).find((name) => name.toLowerCase() === typed.toLowerCase());
  if (isName) return exact || new Intl.DateTimeFormat("en", { timeZone: typed }).resolvedOptions().timeZone;
  const known = named(zones, typed);
  const found = isSettled(known, typed) ? known : [...known, ...(await ofCitiesAndStates(typed))];
  const meant =
    !found.length &&
    nearest(
      typed,
      zones.flatMap(({ name, mainCities, countryName }) => [name, ...mainCities, countryName]),
      Math.min(2, Math.floor(typed.length / 5)),
    );
  if (meant) throw new RangeError(`I know no time zone "${typed}". Did you mean ${meant}? ${HOW}`);
  return oneOf(found, typed, now);
}

/** `Asia/Seoul, where it is now Sat 2027-01-02 09:30`. */
export const describeZone = (zone: string, now = Date.now()): string =>
  `${zoneName(zone)}, where it is now ${localTime(now, zone)}`;
