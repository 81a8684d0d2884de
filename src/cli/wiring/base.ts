// The settings, the log and the Redis connection, which every verb that uses stored data needs.

import type { Logger } from "pino";
import { Bus } from "../../../queue/bus.js";
import { connectRedis } from "../../../queue/connect.js";
import { checkHomeFormat, markFormat } from "../../chat/store/format.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import { Home } from "../../config/home.js";
import type { Settings } from "../../config/schema.js";
import { createLog } from "../../log/logger.js";
import { secretsOf } from "../../log/secrets.js";
import type { Config } from "../../ops/settings/load.js";

export type Base = Config & { log: Logger; bus: WorkerBus; close(): Promise<void> };

/** `BESOM_LOG_LEVEL` overrides `level`. */
export const logFor = ({ env, settings }: Config, level: string): Logger =>
  createLog({ env: { BESOM_LOG_LEVEL: level, ...env }, secrets: secretsOf(env, settings) });

/** A config for a separate home. It drops `REDIS_URL`, so that the home gets a private Redis. */
export function isolatedConfig(config: Config, root: string, settings: Settings): Config {
  const { REDIS_URL: _shared, ...env } = config.env;
  return { home: new Home(root), env, settings, warnings: [] };
}

export async function openBase(config: Config, log: Logger): Promise<Base> {
  const { home, env } = config;
  const isMarked = await checkHomeFormat(home);
  const connection = await connectRedis({ url: env.REDIS_URL, folder: home.redis, log });
  const bus: WorkerBus = new Bus(connection.redis, log);
  async function close(): Promise<void> {
    await bus.close();
    await connection.close();
  }
  try {
    await markFormat(home, connection.redis, isMarked);
  } catch (error) {
    await close();
    throw error;
  }
  return { ...config, warnings: [...config.warnings, ...connection.warnings], log, bus, close };
}

export async function withBase<Result>(config: Config, work: (base: Base) => Promise<Result>): Promise<Result> {
  const base = await openBase(config, logFor(config, "error"));
  try {
    return await work(base);
  } finally {
    await base.close();
  }
}
