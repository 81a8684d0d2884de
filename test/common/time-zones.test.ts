import { expect, test } from "vitest";
import { zoneName } from "../../common/dates.js";
import { findTimeZone } from "../../common/time-zones.js";

const find = async (typed) => zoneName(await findTimeZone(typed, Date.parse("2027-01-02T00:00Z")));

test.each([
  [
    "Asia/Seoul",
    ["seoul", ' "ASIA/SEOUL" ', "Korea", "KST", "Busan", "asia seoul", "Seoul, South Korea", "seoul time"],
  ],
  ["Europe/Paris", ["Europe/paris", "France"]],
  ["Asia/Kolkata", ["asia/kolkata", "calcutta", "Mumbai", "India", "UTC+5:30", "+0530"]],
  [
    "America/New_York",
    ["new york", "New-York", "America/New York", "EDT", "ET", "Boston", "boston, MA", "Washington DC"],
  ],
  ["America/Los_Angeles", ["San Francisco", "Pacific Standard Time", "Seattle", "Portland, Oregon", "California"]],
  ["America/Sao_Paulo", ["São Paulo"]],
  ["Europe/London", ["UK", "Cambridge, UK"]],
  ["Europe/Berlin", ["CEST"]],
  ["UTC+9", ["UTC+9", "gmt +09:00", "+9", "ＵＴＣ＋９", "Etc/GMT-9"]],
  ["UTC-5", ["UTC−5"]],
  ["UTC", ["utc", "GMT", "UTC+0"]],
])("%s is found as people type it", async (zone, names) => {
  expect(await Promise.all(names.map(find))).toEqual(names.map(() => zone));
});

test.each([
  ["IST", /several.*Asia\/Kolkata \(India, now 05:30\)/s],
  ["BST", /several.*Europe\/London.*Asia\/Dhaka/s],
  ["Portland", /several.*New_York.*Los_Angeles/s],
  ["Washington", /several.*New_York.*Los_Angeles/s],
  ["Birmingham", /several.*Chicago.*London/s],
  ["time", /no time zone/],
  ["USA", /several.*New_York.*Chicago/s],
  ["Europe/Pariss", /Did you mean Europe\/Paris\?/],
  ["UTC+15", /no time zone/],
  ["constructor", /no time zone/],
  ["?", /no time zone/],
])("%s is not guessed at", (typed, answer) => expect(find(typed)).rejects.toThrow(answer));
