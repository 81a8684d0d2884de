// `besom backup` and `besom restore`.

import { existsSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import bytes from "bytes";
import { localTime } from "../../../common/dates.js";
import { SetupError } from "../../../common/errors.js";
import { counted } from "../../../common/format.js";
import { DAMAGE_ADVICE } from "../../chat/archive.js";
import type { Home } from "../../config/home.js";
import { HOME_PARTS, timedName } from "../../ops/backup/layout.js";
import { inspectBackup } from "../../ops/backup/read.js";
import { holdsData, restoreBackup } from "../../ops/backup/restore.js";
import { refuseUnfinishedRestore } from "../../ops/backup/restore-guard.js";
import { writeBackup } from "../../ops/backup/write.js";
import type { Config } from "../../ops/settings/load.js";
import { MaintenanceStore } from "../../ops/store/maintenance.js";
import { Schedules } from "../../schedule/schedules.js";
import { withStore } from "../wiring/base.js";
import { stopRequested } from "../wiring/process.js";
import { confirm, print } from "./terminal.js";

function targetOf(home: Home, given = home.backups + sep): string {
  const isFolder = given.endsWith(sep) || statSync(resolve(given), { throwIfNoEntry: false })?.isDirectory();
  const file = resolve(given, isFolder ? timedName("besom") : "");
  if (given === "-") throw new SetupError("A backup goes to a file, not to standard output. Name one.");
  if (existsSync(file)) throw new SetupError(`${file} already exists. Name a new file.`);
  if (HOME_PARTS.some((part) => file.startsWith(join(home.root, part) + sep))) {
    throw new SetupError(
      "A backup holds your keys, and cannot lie in a workspace or a chat's folder. Name another place.",
    );
  }
  return file;
}

export async function backUp(config: Config, given: string | undefined): Promise<void> {
  const file = targetOf(config.home, given);
  refuseUnfinishedRestore(config.home);
  const written = await withStore(config, (store) =>
    new MaintenanceStore(store.redis).exclusively(() => {
      const stopping = new AbortController();
      void stopRequested().then(() => stopping.abort());
      return writeBackup(store, file, { signal: stopping.signal }).catch((error: unknown) => {
        throw stopping.signal.aborted ? new SetupError("Stopped. No backup was made.") : error;
      });
    }),
  );
  print(`Saved ${counted(written.chats, "chat")} (${bytes(written.bytes)}) in ${file}`);
  print("The file is not encrypted, and holds your settings and keys.");
  if (written.damage.length) print([...written.damage, DAMAGE_ADVICE].join("\n"));
  for (const problem of written.problems) print(problem);
  if (written.problems.length) throw new SetupError("The backup is not complete.");
}

export async function restore(config: Config, given: string, options: { yes?: boolean }): Promise<void> {
  const { home, env, settings } = config;
  const timeZone = settings.agents.defaults.userTimezone;
  const file = resolve(given);
  const backup = await inspectBackup(file);
  const what = `${counted(backup.chats, "chat")} from ${localTime(backup.createdAt, timeZone)}`;

  await withStore(config, async (store, { bus, log }) => {
    if (await holdsData(store)) {
      const there = `the settings, the workspaces and ${counted((await store.chatIds()).length, "chat")} in ${home.root}`;
      await confirm(`This replaces ${there} with ${what}. What is there is backed up first.`, options);
    }
    const schedules = new Schedules({ bus, log, timeZone });
    await restoreBackup({ bus, store, schedules, redisUrl: env.REDIS_URL, tell: print }, file, backup);
  }).catch((cause: unknown) => {
    if (!(cause instanceof SetupError && cause.message.includes(`${home.redis} is damaged`))) throw cause;
    throw new SetupError(
      `Redis's data is damaged, so it cannot be backed up first. Move ${home.redis} aside, and restore again.`,
      { cause },
    );
  });
  print(`Restored ${what}. besom goes on from there.`);
}
