import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { createAlerts } from "../../../bots/store/alerts.js";
import { HOUR_MS, localDay } from "../../../common/dates.js";
import { SetupError } from "../../../common/errors.js";
import { namesIn } from "../../../common/files.js";
import type { Bus } from "../../../queue/bus.js";
import { DAMAGE_ADVICE } from "../../chat/archive.js";
import { formatFileOf } from "../../chat/store/format.js";
import { ChatStore } from "../../chat/store/store.js";
import { BusyError, exclusively } from "../maintenance/exclusive.js";
import type { Config } from "../settings/load.js";

const NEW_HOME_MS = HOUR_MS;
/** Nobody watches this backup, so it leaves besom room to go on for a good while. */
const RESERVE_BYTES = 256 * 2 ** 20;
const TOPIC = "backup";
const DAMAGE_TOPIC = "archive-damage";
const DAILY = /^daily-\d{4}-\d\d-\d\d\.tar\.gz$/;

export type DailyParts = Pick<Config, "home" | "settings"> & { bus: Bus };

const nameOf = (day: string): string => `daily-${day}.tar.gz`;

const damageAlert = ([first, ...others]: string[]): string =>
  `${first} ${DAMAGE_ADVICE}${others.length ? ` \`besom doctor\` names ${others.length} more.` : ""}`;

/**
 * Keeps the newest `count` up to today. They are counted and not aged, so that a clock that is ahead does not expire
 * them all. Backups under other names are the operator's.
 */
async function prune(folder: string, today: string, count: number): Promise<void> {
  const names = (await namesIn(folder)).sort();
  const expired = names.filter((name) => DAILY.test(name) && name <= nameOf(today)).slice(0, -count);
  const drafts = names.filter((name) => name.endsWith(".tar.gz.partial"));
  for (const name of [...expired, ...drafts]) await rm(join(folder, name), { force: true });
}

/** Makes today's backup, unless some process has. It never throws. */
export async function backUpIfDue({ home, settings, bus }: DailyParts, signal: AbortSignal): Promise<void> {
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
    const { problems, damage, ...size } = await writeBackup(store, file, { signal, reserveBytes: RESERVE_BYTES });
    await prune(home.backups, today, keepDays);
    log.info({ file, ...size }, "daily backup made");
    await (damage.length ? alerts.raise(DAMAGE_TOPIC, damageAlert(damage)) : alerts.clear(DAMAGE_TOPIC));
    if (!problems.length) return alerts.clear(TOPIC);
    await alerts.raise(TOPIC, "The daily backup lacks something that could not be read. `besom backup` says what.");
  }

  try {
    const isNew = Math.abs(Date.now() - (await stat(formatFileOf(home))).mtimeMs) < NEW_HOME_MS;
    if (!isNew && !(await isMade())) await exclusively(redis, make);
  } catch (err) {
    if (signal.aborted || err instanceof BusyError) return;
    log.error({ err }, "daily backup failed");
    const reason = err instanceof SetupError ? err.message : "The log says why.";
    await alerts.raise(TOPIC, `The daily backup failed, and will be tried again each hour. ${reason}`);
  }
}
