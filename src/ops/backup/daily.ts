import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { createAlerts } from "../../../bots/store/alerts.js";
import { HOUR_MS, localDay, MINUTE_MS } from "../../../common/dates.js";
import { SetupError } from "../../../common/errors.js";
import { namesIn } from "../../../common/files.js";
import { within } from "../../../common/wait.js";
import type { Bus } from "../../../queue/bus.js";
import { DAMAGE_ADVICE } from "../../chat/archive.js";
import { formatFileOf } from "../../chat/store/format.js";
import { ChatStore } from "../../chat/store/store.js";
import type { Config } from "../settings/load.js";
import { BusyError, MaintenanceStore } from "../store/maintenance.js";

const NEW_HOME_MS = HOUR_MS;
/** More than a manual backup leaves free, since nobody is watching and besom needs room to keep running. */
const DAILY_RESERVE_BYTES = 256 * 2 ** 20;
const TOPIC = "backup";
const DAMAGE_TOPIC = "archive-damage";
const DAILY = /^daily-\d{4}-\d\d-\d\d\.tar\.gz$/;

type DailyParts = Pick<Config, "home" | "settings"> & { bus: Bus };

const nameOf = (day: string): string => `daily-${day}.tar.gz`;

const damageAlert = ([first, ...others]: string[]): string =>
  `${first} ${DAMAGE_ADVICE}${others.length ? ` \`besom doctor\` names ${others.length} more.` : ""}`;

/**
 * Keeps the newest `count` daily backups up to today, and touches no other backup. It goes by count and not by age, so
 * that a clock that is set ahead cannot expire them all.
 */
async function prune(folder: string, today: string, count: number): Promise<void> {
  const names = (await namesIn(folder)).sort();
  const expired = names.filter((name) => DAILY.test(name) && name <= nameOf(today)).slice(0, -count);
  const partials = names.filter((name) => name.endsWith(".tar.gz.partial"));
  for (const name of [...expired, ...partials]) await rm(join(folder, name), { force: true });
}

/** Makes today's backup, unless some process already has. A failure is logged and raised as an alert. */
export async function backUpIfDue({ home, settings, bus }: DailyParts, signal: AbortSignal): Promise<void> {
  if (!settings.backup.enabled) return;
  const { redis, log } = bus;
  const alerts = createAlerts(bus, log);
  const today = localDay(Date.now(), settings.agents.defaults.userTimezone);
  const { keepDays } = settings.backup;
  const file = join(home.backups, nameOf(today));
  const isMade = async () => (await namesIn(home.backups)).includes(nameOf(today));

  async function make(): Promise<void> {
    if (await isMade()) return;
    const { writeBackup } = await import("./write.js");
    await prune(home.backups, today, Math.max(1, keepDays - 1));
    const store = new ChatStore(redis, home);
    const { problems, damage, ...size } = await writeBackup(store, file, { signal, reserveBytes: DAILY_RESERVE_BYTES });
    await prune(home.backups, today, keepDays);
    log.info({ file, ...size }, "daily backup made");
    await (damage.length ? alerts.raise(DAMAGE_TOPIC, damageAlert(damage)) : alerts.clear(DAMAGE_TOPIC));
    if (!problems.length) return alerts.clear(TOPIC);
    await alerts.raise(TOPIC, "The daily backup lacks something that could not be read. `besom backup` says what.");
  }

  try {
    const isNew = Math.abs(Date.now() - (await stat(formatFileOf(home))).mtimeMs) < NEW_HOME_MS;
    if (!isNew && !(await isMade())) await new MaintenanceStore(redis).exclusively(make);
  } catch (err) {
    if (signal.aborted || err instanceof BusyError) return;
    log.error({ err }, "daily backup failed");
    const reason = err instanceof SetupError ? err.message : "The log says why.";
    await alerts.raise(TOPIC, `The daily backup failed, and will be tried again each hour. ${reason}`);
  }
}

/** The first check is delayed, because a process that has just started is busy catching up. */
const FIRST_CHECK_MS = 10 * MINUTE_MS;
const CHECK_EVERY_MS = HOUR_MS;
const STOP_TIMEOUT_MS = 500;

/** Returns a function that stops the schedule and aborts a running backup. */
export function scheduleDailyBackups(partsNow: () => DailyParts): () => Promise<void> {
  const stopping = new AbortController();
  let running: Promise<void> | undefined;
  let timer = setTimeout(check, FIRST_CHECK_MS);

  async function check(): Promise<void> {
    const parts = partsNow();
    running = backUpIfDue(parts, stopping.signal).catch((err) => parts.bus.log.error({ err }, "daily backup failed"));
    await running;
    if (!stopping.signal.aborted) timer = setTimeout(check, CHECK_EVERY_MS);
  }

  return async () => {
    stopping.abort();
    clearTimeout(timer);
    if (running) await within(STOP_TIMEOUT_MS, running);
  };
}
