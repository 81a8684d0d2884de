import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { AlertStore } from "../../../bots/store/alerts.js";
import { namesIn } from "../../../common/files.js";
import { backUpIfDue, scheduleDailyBackups } from "../../../src/ops/backup/daily.js";
import { inspectBackup } from "../../../src/ops/backup/read.js";
import { chatOf, seedChat } from "../../support/seed.js";
import { until } from "../../support/until.js";
import { openHome } from "../../support/verbs.js";

const { signal } = new AbortController();
afterEach(() => void vi.useRealTimers());

/** A home that was made long before the 20th of March, which is today. */
async function oldHome() {
  const home = await openHome();
  await seedChat(home, chatOf("telegram-a"), ["hi"]);
  utimesSync(join(home.root, "format"), 1, 1);
  home.settings.agents.defaults.userTimezone = "UTC";
  vi.setSystemTime("2030-03-20T12:00Z");
  return home;
}

test("a new home has no backup in its first hour", async () => {
  const home = await openHome();
  await backUpIfDue(home, signal);
  expect(await namesIn(home.home.backups)).toEqual([]);
  vi.setSystemTime(Date.now() + 61 * 60_000);
  await backUpIfDue(home, signal);
  expect(await namesIn(home.home.backups)).toHaveLength(1);
});

test("one of several processes makes the day's backup, a week of them is kept, and no other file is touched", async () => {
  const home = await oldHome();
  const second = { ...(await openHome(home.root)), settings: home.settings };
  const days = [14, 15, 16, 17, 18, 19].map((day) => `daily-2030-03-${day}.tar.gz`);
  const kept = ["before-restore-2020.tar.gz", "besom-2020.tar.gz", ...days];
  mkdirSync(home.home.backups);
  for (const name of [...kept, "daily-2030-03-13.tar.gz", "daily-2030-03-19.tar.gz.partial"])
    writeFileSync(join(home.home.backups, name), "");
  await Promise.all([backUpIfDue(home, signal), backUpIfDue(second, signal)]);
  expect([...home.log.lines, ...second.log.lines].filter(({ msg }) => msg === "daily backup made")).toHaveLength(1);
  expect(readdirSync(home.home.backups).sort()).toEqual([...kept, "daily-2030-03-20.tar.gz"]);
  expect((await inspectBackup(join(home.home.backups, "daily-2030-03-20.tar.gz"))).chats).toBe(1);
});

test("a failure is raised with the owners and keeps the last backup, however old, until one succeeds", async () => {
  const home = await oldHome();
  const obstacle = join(home.home.backups, "daily-2030-03-20.tar.gz.partial");
  mkdirSync(obstacle, { recursive: true });
  writeFileSync(join(home.home.backups, "daily-2029-01-01.tar.gz"), "");
  const board = new AlertStore(home.bus);
  await backUpIfDue(home, signal);
  expect(await board.raised()).toMatchObject([{ text: expect.stringContaining("daily backup failed") }]);
  expect(readdirSync(home.home.backups)).toContain("daily-2029-01-01.tar.gz");

  rmSync(obstacle, { recursive: true });
  await backUpIfDue(home, signal);
  expect(await board.raised()).toEqual([]);
  expect(readdirSync(home.home.backups)).toContain("daily-2030-03-20.tar.gz");
});

test("a clock that is far ahead, and then behind the home's age, costs no backups and stops none", async () => {
  const home = await oldHome();
  for (const day of ["2030-03-20", "2030-03-21", "2031-04-25", "2030-03-22"]) {
    vi.setSystemTime(`${day}T12:00Z`);
    await backUpIfDue(home, signal);
    utimesSync(join(home.root, "format"), new Date("2033-01-01"), new Date("2033-01-01"));
  }
  expect(readdirSync(home.home.backups)).toHaveLength(4);
});

test("the first check comes ten minutes after the start, and never if backups are off", async () => {
  const home = await oldHome();
  const off = { ...home.settings, backup: { enabled: false, keepDays: 7 } };
  await backUpIfDue({ ...home, settings: off }, new AbortController().signal);
  expect(existsSync(home.home.backups)).toBe(false);
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const stop = scheduleDailyBackups(() => home);
  vi.advanceTimersByTime(9 * 60_000);
  expect(vi.getTimerCount()).toBe(1);
  vi.advanceTimersByTime(60_000);
  vi.useRealTimers();
  await until(() => home.log.lines.some(({ msg }) => msg === "daily backup made"));
  await stop();
});
