import { existsSync } from "node:fs";
import { DeliveryStore } from "../../../bots/store/delivery.js";
import { JobStore } from "../../jobs/store.js";
import { Forgetting } from "../../memory/forget/forgetting.js";
import { type Dashboard, startDashboard } from "../../ops/dashboard/server.js";
import type { Config } from "../../ops/settings/load.js";
import { MonitorStore } from "../../ops/store/monitor.js";
import { TaskStore } from "../../schedule/store.js";
import { type Base, createLedger, isolatedConfig, openStore, withBase } from "../wiring/base.js";
import { commandLine, stopRequested } from "../wiring/process.js";

export async function openDashboard(base: Base, port = 0, startVerb = "start"): Promise<Dashboard> {
  const { bus, log, settings } = base;
  const { redis } = bus;
  const { userTimezone: timeZone, contextPruning: pruning } = settings.agents.defaults;
  const store = await openStore(base);
  const stores = {
    store,
    monitor: new MonitorStore(redis),
    tasks: new TaskStore(redis),
    jobs: new JobStore(redis),
    deliveries: new DeliveryStore(redis),
    forgetting: new Forgetting(redis, store),
    ledger: createLedger(base),
  };
  return startDashboard({ ...stores, bus, timeZone, pruning, startCommand: commandLine(startVerb), log }, port);
}

/** True for someone who has only tried the offline chat, which besom then chose for them. */
async function hasOnlyOfflineChat(base: Base): Promise<boolean> {
  if (!existsSync(base.home.offline) || (await (await openStore(base)).chatIds()).length > 0) return false;
  return (await import("./chat.js")).isUnconfigured(base);
}

export async function dashboard(given: Config, { port, offline }: { port?: number; offline?: boolean }): Promise<void> {
  const stopping = stopRequested();
  async function serve(base: Base, isOffline: boolean): Promise<void> {
    const { url, close } = await openDashboard(base, port, isOffline ? "chat --offline" : "start");
    console.log(`The dashboard is at ${url}\nWhoever has this address can read every chat. Ctrl-C stops it.`);
    if (isOffline) console.log("It shows the offline chat.");
    await stopping;
    await close();
  }
  let isOffline = offline;
  if (!isOffline) {
    await withBase(given, async (base) => {
      isOffline = await hasOnlyOfflineChat(base);
      if (!isOffline) await serve(base, false);
    });
  }
  if (isOffline) await withBase(isolatedConfig(given, given.home.offline), (base) => serve(base, true));
}
