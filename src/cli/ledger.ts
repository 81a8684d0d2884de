import { createAlerts } from "../../bots/store/alerts.js";
import { Ledger } from "../usage/ledger.js";
import type { Base } from "./base.js";

export function createLedger({ bus, log, settings }: Base): Ledger {
  const { budget, userTimezone: timeZone } = settings.agents.defaults;
  return new Ledger({ redis: bus.redis, budget, timeZone, alerts: createAlerts(bus, log) });
}
