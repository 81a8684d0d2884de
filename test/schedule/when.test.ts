import fc from "fast-check";
import { expect, test } from "vitest";
import { localDay } from "../../common/dates.js";
import { nextRun } from "../../src/schedule/cron.js";
import { resolveWhen } from "../../src/schedule/when.js";

const NEW_YORK = "America/New_York";
const utc = (text) => Date.parse(`${text}Z`);
const written = (at) => new Date(at).toISOString().slice(0, 16);
const first = (when, now = "2027-01-02T17:00") => written(resolveWhen(when, utc(now), NEW_YORK).next);

function runs(pattern, from, count, timeZone = NEW_YORK) {
  let at = utc(from);
  return Array.from({ length: count }, () => {
    at = nextRun(pattern, at, timeZone);
    return written(at);
  });
}

test.each([
  [{ at: "2027-01-08 09:00" }, "2027-01-08T14:00"],
  [{ at: " friday,  2027-01-08 9:00 " }, "2027-01-08T14:00"],
  [{ at: "2027-07-08T09:00:00" }, "2027-07-08T13:00"],
  [{ at: "2027-01-08T09:00+09:00" }, "2027-01-08T00:00"],
  [{ at: "13:00" }, "2027-01-02T18:00"],
  [{ at: "9:00" }, "2027-01-03T14:00"],
  [{ at: "2027-03-14 02:30" }, "2027-03-14T07:30"],
  [{ at: "2027-11-07 01:30" }, "2027-11-07T05:30"],
  [{ in: "20 Minutes" }, "2027-01-02T17:20"],
  [{ cron: "0 9 L FEB *" }, "2027-02-28T14:00"],
  [{ cron: "0 9 * jul 5l" }, "2027-07-30T13:00"],
  [{ in: "1h30m" }, "2027-01-02T18:30"],
  [{ cron: " 0  9 * * MON-FRI\r\n" }, "2027-01-04T14:00"],
  [{ cron: "@daily" }, "2027-01-03T05:00"],
  [{ cron: "0 0 29 2 *" }, "2028-02-29T05:00"],
])("%j in New York first runs at %s UTC", (when, expected) => expect(first(when)).toBe(expected));

test("a time in a repeated hour is its second showing once the first has passed", () => {
  expect(first({ at: "2027-11-07 01:30" }, "2027-11-07T05:45")).toBe("2027-11-07T06:30");
});

test.each([
  [{ at: "2027-01-02 11:59" }, "has passed: it is now Sat 2027-01-02 12:00 in America/New_York"],
  [{ at: "2027-02-30 09:00" }, "not a real time"],
  [{ at: "2027-02-03 25:00" }, "not a real time"],
  [{ at: "Friday 09:00" }, "not a real time"],
  [{ at: "soon" }, "not a real time"],
  [{ at: "Thu 2027-01-08 09:00" }, "is a Fri"],
  [{ at: "2099-01-01 09:00" }, "10 years"],
  [{ in: "20" }, "not a delay"],
  [{ in: "-5m" }, "not a delay"],
  [{ in: "1,5h" }, "not a delay"],
  [{ cron: "* * * * * *" }, "five fields"],
  [{ cron: "61 * * * *" }, "No time matches"],
  [{ cron: "0 0 30 2 *" }, "No time matches"],
  [{ cron: "0 0 31 2,4 *" }, "No time matches"],
  [{ cron: "* 9 * * *" }, "5 minutes apart"],
  [{ cron: "0,58 0,23 * * *" }, "5 minutes apart"],
])("%j is refused: %s", (when, reason) => expect(() => first(when)).toThrow(reason));

test("a daily run keeps its local time, and runs an hour later on the day that skips it", () => {
  expect(runs("0 9 * * *", "2027-03-13T00:00", 2)).toEqual(["2027-03-13T14:00", "2027-03-14T13:00"]);
  expect(runs("30 2 * * *", "2027-03-13T08:00", 2)).toEqual(["2027-03-14T07:30", "2027-03-15T06:30"]);
});

test("in a repeated hour a daily run happens once, and an hourly one every hour", () => {
  expect(runs("30 1 * * *", "2027-11-07T00:00", 2)).toEqual(["2027-11-07T05:30", "2027-11-08T06:30"]);
  expect(runs("30 * * * *", "2027-11-07T05:00", 3).map((run) => run.slice(11))).toEqual(["05:30", "06:30", "07:30"]);
});

test("around any clock change, a daily pattern runs once on each local day, whenever it is asked", () => {
  const changes = fc.constantFrom(
    [NEW_YORK, "2027-03-12"],
    [NEW_YORK, "2027-11-05"],
    ["Europe/Warsaw", "2027-10-29"],
    ["Australia/Lord_Howe", "2027-04-01"],
    ["Australia/Lord_Howe", "2027-09-30"],
    ["America/Santiago", "2027-09-03"],
  );
  const property = fc.property(changes, fc.nat(3), fc.nat(59), fc.nat(120), ([zone, day], hour, minute, later) => {
    const pattern = `${minute} ${hour} * * *`;
    const times = runs(pattern, `${day}T00:00`, 5, zone).map(utc);
    for (const [index, at] of times.slice(1).entries()) {
      expect(Date.parse(localDay(at, zone)) - Date.parse(localDay(times[index], zone))).toBe(86_400_000);
      expect(nextRun(pattern, times[index] + later * 60_000, zone)).toBe(at);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
