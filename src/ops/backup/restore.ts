// Replaces a home's data with a backup's. Every check is made before the first change.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import bytes from "bytes";
import { parse } from "dotenv";
import { SetupError } from "../../../common/errors.js";
import { freeBytes, ifMissing, namesIn, syncPath } from "../../../common/files.js";
import type { Bus } from "../../../queue/bus.js";
import { markFormat } from "../../chat/store/format.js";
import type { ChatStore } from "../../chat/store/store.js";
import { Home } from "../../config/home.js";
import { indexFolder } from "../../memory/search/location.js";
import type { Schedules } from "../../schedule/schedules.js";
import { BackupStore, parseWrites } from "../store/backup.js";
import { MaintenanceStore } from "../store/maintenance.js";
import { HOME_FOLDER, HOME_PARTS, REDIS_FOLDER, RESERVE_BYTES, timedName } from "./layout.js";
import { type Inspected, unpackBackup } from "./read.js";
import { pauseProcesses, unfinishedFile } from "./restore-guard.js";
import { writeBackup } from "./write.js";

const REDIS_LINE = /^[ \t\ufeff]*(?:export\s+)?REDIS_URL\s*[=:].*/gm;

type RestoreParts = {
  bus: Bus;
  store: ChatStore;
  schedules: Schedules;
  /** The address of the Redis that is restored into, if it is not besom's own. */
  redisUrl: string | undefined;
  /** Reports progress and warnings to the operator. */
  tell(sentence: string): void;
};

export async function holdsData(store: ChatStore): Promise<boolean> {
  if (HOME_PARTS.some((part) => existsSync(join(store.home.root, part)))) return true;
  return !(await new BackupStore(store).isEmpty());
}

/** Keeps this machine's REDIS_URL. With the backup's, besom would start on a different Redis than was restored into. */
async function keepRedisAddress({ store, redisUrl, tell }: RestoreParts, { envFile }: Home): Promise<void> {
  const read = (path: string) => readFile(path, "utf8").catch(ifMissing(""));
  const [saved, present] = await Promise.all([read(envFile), read(store.home.envFile)]);
  const [savedUrl, presentUrl] = [saved, present].map((text) => parse(text).REDIS_URL?.trim() || undefined);
  if (savedUrl === presentUrl || (savedUrl && savedUrl === redisUrl)) return;
  const lines = [saved.replace(REDIS_LINE, "# $&"), ...(present.match(REDIS_LINE) ?? []), ""];
  await writeFile(envFile, lines.join("\n"), { mode: 0o600, flush: true });
  tell("REDIS_URL in .env stays as it was on this machine, since the data goes to this machine's Redis.");
}

/** Moves the present files to `old`, and those in `fresh` into the home. A failure rolls every move back. */
async function swapFiles(root: string, fresh: string, old: string): Promise<void> {
  await mkdir(old, { mode: 0o700 });
  const moves = [
    ...HOME_PARTS.map((part) => [join(root, part), join(old, part)] as const),
    ...HOME_PARTS.map((part) => [join(fresh, part), join(root, part)] as const),
  ];
  for (const [index, [from, to]] of moves.entries()) {
    try {
      await rename(from, to).catch(ifMissing(undefined));
    } catch (cause) {
      for (const [back, moved] of moves.slice(0, index).reverse())
        await rename(moved, back).catch(ifMissing(undefined));
      const problem = `${from} cannot be moved (${(cause as NodeJS.ErrnoException).code}).`;
      throw new SetupError(`${problem} If it is a mount, unmount it. Nothing was changed.`, { cause });
    }
  }
}

async function replaceRedis({ store, schedules, tell }: RestoreParts, folder: string): Promise<void> {
  const backupStore = new BackupStore(store);
  await backupStore.clear();
  for (const name of (await namesIn(folder)).sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10)))
    await backupStore.replay(parseWrites(await readFile(join(folder, name), "utf8")));
  await markFormat(store.home, store.redis, true);
  const { states, damaged } = await store.survey();
  for (const chatId of damaged.keys()) tell(`The state of chat ${chatId} is damaged in this backup.`);
  await Promise.all(
    states.map(async (state) => {
      await backupStore.restamp(state);
      if ((await schedules.list(state.chat.id)).length) await schedules.arm(state.chat.id);
    }),
  );
}

/** Backs up the data that is about to be replaced. False if that backup is incomplete. */
async function backUpCurrentData({ store, tell }: RestoreParts): Promise<boolean> {
  if (!(await holdsData(store))) return true;
  let file = join(store.home.backups, timedName("before-restore"));
  while (existsSync(file)) file = file.replace(/\.tar\.gz$/, "+$&");
  const { problems } = await writeBackup(store, file);
  for (const sentence of [`What was here is saved in ${file}`, ...problems]) tell(sentence);
  return problems.length === 0;
}

export function restoreBackup(parts: RestoreParts, file: string, { unpackedBytes }: Inspected): Promise<void> {
  const { redis, home } = parts.store;
  const staging = join(home.root, "restoring");
  const marker = unfinishedFile(home);

  return new MaintenanceStore(redis).exclusively(async () => {
    const isRepeat = existsSync(marker);
    await pauseProcesses(parts.bus);
    await rm(staging, { recursive: true, force: true });
    // An interrupted restore has already backed up the original data, and what it left is not worth saving.
    const isSaved = isRepeat || (await backUpCurrentData(parts));
    if ((await freeBytes(home.root)) < unpackedBytes + RESERVE_BYTES) {
      const needed = bytes(unpackedBytes + RESERVE_BYTES);
      throw new SetupError(`The restore needs ${needed} free in ${home.root}. Make room. Nothing was changed.`);
    }
    const old = join(home.root, `replaced-${randomUUID().slice(0, 8)}`);
    try {
      await unpackBackup(file, staging);
      const fresh = new Home(join(staging, HOME_FOLDER));
      await mkdir(fresh.root, { recursive: true, mode: 0o700 });
      await keepRedisAddress(parts, fresh);
      await writeFile(marker, "", { flush: true });
      // Again, for a process that has started since. With the marker in place, no further one can.
      await pauseProcesses(parts.bus);
      await swapFiles(home.root, fresh.root, old);
    } catch (error) {
      await rm(staging, { recursive: true, force: true });
      if (!isRepeat) await rm(marker, { force: true });
      throw error;
    }
    try {
      await rm(home.checkpoint, { force: true });
      await rm(indexFolder(home.mainWorkspace), { recursive: true, force: true });
      await syncPath(home.root);
      await replaceRedis(parts, join(staging, REDIS_FOLDER));
      await rm(marker);
    } catch (cause) {
      const { message, previousErrors } = cause as Error & { previousErrors?: Error[] };
      const problem = `The restore stopped half way: ${previousErrors?.[0]?.message ?? message}`;
      throw new SetupError(`${problem}\nbesom will not start until a restore has finished.`, { cause });
    } finally {
      await rm(staging, { recursive: true, force: true });
      if (isSaved) await rm(old, { recursive: true, force: true });
      else parts.tell(`The old files are kept in ${old}`);
    }
  });
}
