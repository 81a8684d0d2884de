import { JobStore } from "../../jobs/store.js";
import { type Dashboard, startDashboard } from "../../ops/dashboard/server.js";
import type { Config } from "../../ops/settings/load.js";
import { MonitorStore } from "../../ops/store/monitor.js";
import { TaskStore } from "../../schedule/store.js";
import { type Base, createLedger, isolatedConfig, openStore, withBase } from "../wiring/base.js";
import { stopRequested } from "../wiring/process.js";

export async function openDashboard(base: Base, port = 0): Promise<Dashboard> {
  const { bus, log, settings } = base;
  const store = await openStore(base);
  const monitor = new MonitorStore(bus.redis);
  const tasks = new TaskStore(bus.redis);
  const jobs = new JobStore(bus.redis);
  const timeZone = settings.agents.defaults.userTimezone;
  return startDashboard({ store, monitor, tasks, jobs, ledger: createLedger(base), timeZone, log }, port);
}

export async function dashboard(given: Config, { port, offline }: { port?: number; offline?: boolean }): Promise<void> {
  const stopping = stopRequested();
  const config = offline ? isolatedConfig(given, given.home.offline) : given;
  return withBase(config, async (base) => {
    const { url, close } = await openDashboard(base, port);
    console.log(`The dashboard is at ${url}\nWhoever has this address can read every chat. Ctrl-C stops it.`);
    await stopping;
    await close();
  });
}
