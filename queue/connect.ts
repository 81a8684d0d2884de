import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import { SetupError } from "../common/errors.js";
import { within } from "../common/wait.js";
import { addressOf, ping } from "./local/address.js";
import { guardDisk } from "./local/disk.js";
import { isHeld } from "./local/pipes.js";
import { LocalServer, USERS_PIPE } from "./local/server.js";
import { checkPermissions, checkServer, permissionError } from "./requirements.js";
import { channelName } from "./signals.js";
import { parseRedisUrl } from "./url.js";

type ConnectOptions = { url: string | undefined; folder: string; log: Logger };
export type RedisConnection = { redis: Redis; warnings: string[]; close(): Promise<void> };

const RESEND = 2;
const FLUSH_LIMIT_MS = 1000;
const RESTART_EVERY_MS = 2000;

/**
 * During an outage commands wait, and are then resent in order. Scripts survive a server restart too, since ioredis
 * sends a script's text the first time it is used on each socket.
 */
const RECONNECT_OPTIONS: RedisOptions = {
  maxRetriesPerRequest: null,
  retryStrategy: (attempt) => Math.min(attempt * 50, 1000),
  reconnectOnError: (error) => error.message.startsWith("READONLY") && RESEND,
  maxLoadingRetryTime: 250,
  // Detects a connection that died without closing. It is above the 10 s for which BullMQ may block.
  socketTimeout: 15_000,
};

/** Connects to `url` or, without one, to besom's own server in `folder`. Once connected, it rides out any outage. */
export async function connectRedis({ url, folder, log }: ConnectOptions): Promise<RedisConnection> {
  return url ? connectTo(parseRedisUrl(url), log) : connectLocally(folder, log);
}

/** Like `connectRedis`, but it never starts besom's own server. Undefined if that does not run. */
export async function connectIfRunning({ url, folder, log }: ConnectOptions): Promise<RedisConnection | undefined> {
  if (url) return connectTo(parseRedisUrl(url), log);
  const address = addressOf(folder);
  if (address && (await ping(address)) === "ready") return connectTo(address, log);
  if (!isHeld(join(folder, USERS_PIPE))) return undefined;
  throw new SetupError(`The Redis in ${folder} does not answer, though a besom process uses it. It may be starting.`);
}

async function connectLocally(folder: string, log: Logger): Promise<RedisConnection> {
  const server = new LocalServer(folder);
  try {
    const redis = new Redis({ ...RECONNECT_OPTIONS, ...(await server.reach()) });
    logOutages(redis, log);
    keepRunning(server, redis, log);
    const stopGuard = await guardDisk(redis, folder, log);
    return {
      redis,
      warnings: [],
      async close() {
        stopGuard();
        await disconnect(redis);
        await server.leave();
      },
    };
  } catch (error) {
    await server.leave();
    throw error;
  }
}

function keepRunning(server: LocalServer, redis: Redis, log: Logger): void {
  let isRestarting = false;
  let hasComplained = false;
  redis.on("reconnecting", async () => {
    if (isRestarting) return;
    isRestarting = true;
    try {
      await server.reach();
      hasComplained = false;
    } catch (err) {
      if (!hasComplained && redis.status !== "end") log.error({ err }, "Redis could not be started again");
      hasComplained = true;
      await sleep(RESTART_EVERY_MS, undefined, { ref: false });
    }
    isRestarting = false;
  });
}

async function connectTo(address: RedisOptions, log: Logger): Promise<RedisConnection> {
  const redis = new Redis({ ...RECONNECT_OPTIONS, ...address });
  try {
    const info = await new Promise<string>((resolve, reject) => {
      redis.on("error", reject).once("close", () => reject(new Error("it closed the connection")));
      redis.info().then(resolve, reject);
    });
    const warnings = checkServer(info);
    await checkPermissions(redis, channelName(redis, "rights"));
    logOutages(redis, log);
    return { redis, warnings, close: () => disconnect(redis) };
  } catch (error) {
    redis.disconnect();
    throw error instanceof SetupError ? error : explain(error as NodeJS.ErrnoException, address);
  }
}

function explain(error: NodeJS.ErrnoException, address: RedisOptions): SetupError {
  // Only the start of a server's error is safe to show, since the rest may quote a command with the password.
  const reason = error.code ?? error.message.replace(/,? with args[\s\S]*/, "");
  const place = address.path ?? (address.sentinels ?? [address]).map(({ host, port }) => `${host}:${port}`).join(", ");
  const problem = (text: string) => new SetupError(`The Redis at REDIS_URL (${place}) ${text}`);

  if (/WRONGPASS|NOAUTH/.test(reason)) {
    const fix = address.sentinels && reason.includes("sentinels") ? "?sentinelPassword=…" : "redis://:password@host";
    return problem(`refused the password, or wants one. Give the right one, as in ${fix}.`);
  }
  if (reason.startsWith("NOPERM"))
    return permissionError(/'([\w|]+)' command/.exec(reason)?.[1]?.toUpperCase() ?? "Redis");
  if (address.tls && /cert|signature/i.test(reason)) {
    return problem(`failed the check of certificates (${reason}). Name their files with ?ca=…&cert=…&key=….`);
  }
  if (error.name === "ReplyError") return problem(`refused besom: ${reason}`);
  if (address.sentinels) return problem(`has no sentinel that is reachable and knows a live master "${address.name}".`);
  const scheme = address.path ? "" : ` If it ${address.tls ? "has no TLS, use redis" : "wants TLS, use rediss"}://.`;
  return problem(`cannot be reached (${reason}). Start it, mend the address, or unset REDIS_URL.${scheme}`);
}

function logOutages(redis: Redis, log: Logger): void {
  let downSince: number | undefined;
  redis.on("error", (err) => {
    if (downSince === undefined) log.debug({ err }, "Redis connection error");
  });
  redis.on("reconnecting", () => {
    if (downSince === undefined) log.warn("Redis is unreachable; work waits until it is back");
    downSince ??= Date.now();
  });
  redis.on("ready", () => {
    if (downSince !== undefined) log.info({ outageMs: Date.now() - downSince }, "Redis is back");
    downSince = undefined;
  });
}

/** Lets the commands already sent finish, if Redis is there to answer them. */
async function disconnect(redis: Redis): Promise<void> {
  if (redis.status === "ready") await within(FLUSH_LIMIT_MS, redis.ping()).catch(() => {});
  if (redis.status !== "end") redis.disconnect();
}
