// The settings, the log, the Redis connection and the stores, which every verb that uses stored data needs.

import { existsSync } from "node:fs";
import type { Logger } from "pino";
import { createAlerts } from "../../../bots/store/alerts.js";
import { Bus } from "../../../queue/bus.js";
import { connectRedis } from "../../../queue/connect.js";
import { checkHomeFormat, markFormat } from "../../chat/store/format.js";
import { ChatStore } from "../../chat/store/store.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import { Home } from "../../config/home.js";
import { createLog } from "../../log/logger.js";
import { secretsOf } from "../../log/secrets.js";
import { modelSource } from "../../memory/embedding/model.js";
import { unfinishedFile } from "../../ops/backup/restore-guard.js";
import type { Config } from "../../ops/settings/load.js";
import { Ledger } from "../../usage/ledger-store.js";
import { Recovery } from "../../worker/recovery/recovery.js";

export type Base = Config & { log: Logger; bus: WorkerBus; close(): Promise<void> };

/** `BESOM_LOG_LEVEL` overrides `level`. */
export const logFor = ({ env, settings }: Config, level: string, secrets = secretsOf(env, settings)): Logger =>
  createLog({ env: { BESOM_LOG_LEVEL: level, ...env }, secrets });

/** A config for a separate home. It drops `REDIS_URL`, so that the home gets a private Redis. */
export function isolatedConfig(config: Config, root: string, settings = config.settings): Config {
  const { REDIS_URL: _shared, ...env } = config.env;
  // A trial uses the embedding model if it is there, but does not download it.
  const embedding = { BESOM_MODELS: modelSource(config).models, HF_HUB_OFFLINE: "1" };
  return { home: new Home(root), env: { ...env, ...embedding }, settings, warnings: [] };
}

export async function openBase(config: Config, log = logFor(config, "error")): Promise<Base> {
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

export async function withBase<Result>(config: Config, work: (base: Base) => Promise<Result>, log?: Logger) {
  const base = await openBase(config, log);
  try {
    return await work(base);
  } finally {
    await base.close();
  }
}

/** First recovers chats that Redis has lost from their files, unless a restore is half done and the two may differ. */
export async function openStore({ bus, home, settings }: Base): Promise<ChatStore> {
  const store = new ChatStore(bus.redis, home);
  if (!existsSync(unfinishedFile(home)))
    await new Recovery({ store, bus }, settings.agents.defaults.userTimezone).recoverAll();
  return store;
}

export const withStore = <Result>(config: Config, work: (store: ChatStore, base: Base) => Promise<Result>) =>
  withBase(config, async (base) => work(await openStore(base), base));

export function createLedger({ bus, log, settings }: Base): Ledger {
  const { budget, userTimezone: timeZone } = settings.agents.defaults;
  return new Ledger({ redis: bus.redis, budget, timeZone, alerts: createAlerts(bus, log) });
}
