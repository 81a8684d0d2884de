// Protects the private Redis's files against a full disk and a power cut.
import { existsSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { freeBytes } from "../../common/files.js";

const RESERVE_BYTES = 32 * 2 ** 20;
const CHECK_EVERY_MS = 1000;

export const isDiskFull = async (folder: string): Promise<boolean> => (await freeBytes(folder)) < RESERVE_BYTES;

/**
 * Redis exits if a synced write fails, and its clients would then wait in silence. So while the disk is nearly full,
 * this sets its memory limit to one byte: it then answers reads, and refuses new data with an error. Returns a function
 * that stops the checks.
 */
export async function guardDisk(redis: Redis, folder: string, log: Logger): Promise<() => void> {
  let wasFull = false;
  async function check(isNewServer: boolean): Promise<void> {
    try {
      const isFull = await isDiskFull(folder);
      if (isFull === wasFull && !isNewServer) return;
      if (isFull && !wasFull) log.error({ folder }, "the disk is full: new messages are refused until there is room");
      if (wasFull && !isFull) log.info({ folder }, "the disk has room again");
      wasFull = isFull;
      await redis.config("SET", "maxmemory", isFull ? 1 : 0);
    } catch (err) {
      log.debug({ err }, "disk not checked");
    }
  }
  await check(true);
  redis.on("ready", () => check(true));
  const timer = setInterval(() => check(false), CHECK_EVERY_MS).unref();
  return () => clearInterval(timer);
}

const LINE_END = "\r\n";

export const manifestOf = (folder: string): string => join(folder, "appendonlydir", "appendonly.aof.manifest");

/**
 * Trims the garbage that a power cut can leave at the end of the append-only file, which Redis would refuse to load.
 * Every complete command ends with a line end, so nothing that was acknowledged is lost.
 */
export async function trimDamagedTail(folder: string): Promise<void> {
  const manifest = manifestOf(folder);
  if (!existsSync(manifest)) return;
  const newest = [...(await readFile(manifest, "utf8")).matchAll(/^file (\S+) .*type i/gm)].at(-1)?.[1];
  if (!newest) return;
  const file = await open(join(manifest, "..", newest), "r+");
  try {
    const { size } = await file.stat();
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, Math.max(size - 2, 0));
    if (size === 0 || buffer.toString() === LINE_END) return;
    const end = (await file.readFile()).lastIndexOf(LINE_END);
    await file.truncate(end < 0 ? 0 : end + LINE_END.length);
  } finally {
    await file.close();
  }
}
