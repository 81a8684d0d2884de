import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { freeBytes } from "../../common/files.js";

const RESERVE_BYTES = 32 * 2 ** 20;
const CHECK_EVERY_MS = 1000;

export const isDiskFull = async (folder: string): Promise<boolean> => (await freeBytes(folder)) < RESERVE_BYTES;

/**
 * A Redis that syncs every write exits when one fails, and its clients then wait in silence. So while the disk is
 * nearly full it gets a memory limit of one byte, under which it answers reads and refuses new data with an error.
 * Returns a function that ends the watch.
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
