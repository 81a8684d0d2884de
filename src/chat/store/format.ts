// Stored data carries its format's version, both in `$BESOM_HOME` and in Redis, since either may be moved alone.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Redis } from "ioredis";
import { SetupError } from "../../../common/errors.js";
import { key } from "../../../queue/keys.js";
import type { Home } from "../../config/home.js";
import { FORMAT } from "../state.js";

export const FORMAT_KEY = key("format");
export const formatFileOf = (home: Home): string => join(home.root, "format");

export function refuseNewer(stored: string | number | null | undefined, where: string): void {
  if (Number(stored ?? 0) <= FORMAT) return;
  const versions = `storage format ${String(stored).trim()}, and this besom knows only format ${FORMAT}`;
  throw new SetupError(`${where} holds ${versions}. Upgrade besom. Nothing was changed.`);
}

/** Tells whether the home is marked with the present format. Call it before Redis starts and changes the folder. */
export async function checkHomeFormat(home: Home): Promise<boolean> {
  const stored = await readFile(formatFileOf(home), "utf8").catch(() => undefined);
  refuseNewer(stored, home.root);
  return Number(stored) === FORMAT;
}

/** Keeps an older besom from opening data that it would misread. */
export async function markFormat(home: Home, redis: Redis, isHomeMarked: boolean): Promise<void> {
  const stored = await redis.get(FORMAT_KEY);
  refuseNewer(stored, "Redis");
  if (Number(stored) !== FORMAT) await redis.set(FORMAT_KEY, FORMAT);
  if (isHomeMarked) return;
  await mkdir(home.root, { recursive: true, mode: 0o700 });
  await writeFile(formatFileOf(home), `${FORMAT}\n`);
}
