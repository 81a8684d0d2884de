import { existsSync } from "node:fs";
import { createAlerts } from "../../../bots/store/alerts.js";
import { ChatStore } from "../../chat/store/store.js";
import { unfinishedFile } from "../../ops/backup/restore-guard.js";
import type { Config } from "../../ops/settings/load.js";
import { Ledger } from "../../usage/ledger-store.js";
import { Recovery } from "../../worker/recovery/recovery.js";
import { type Base, withBase } from "./base.js";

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
