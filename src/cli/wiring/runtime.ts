// Wires a worker's parts together.

import { descriptorOf, isBotPlatform } from "../../../bots/platforms.js";
import { AdmissionStore } from "../../../bots/store/admissions.js";
import { createAlerts } from "../../../bots/store/alerts.js";
import { ServerQueue } from "../../agent/server-queue.js";
import { createAttachmentReader } from "../../attachments/reader.js";
import { Interrupts } from "../../chat/interrupts.js";
import { ChatStore } from "../../chat/store.js";
import type { Command } from "../../commands/command.js";
import { Memory } from "../../memory/memory.js";
import type { Models } from "../../model/port.js";
import { Schedules } from "../../schedule/schedules.js";
import { createToolbox } from "../../tools/toolbox.js";
import type { Meter } from "../../usage/meter.js";
import { Recovery } from "../../worker/recovery/recovery.js";
import type { Runtime } from "../../worker/runtime.js";
import type { Base } from "./base.js";
import { createLedger } from "./stores.js";

type RuntimeParts = { models: Models; commands: readonly Command[]; meter?: Meter };

export function createRuntime(base: Base, { models, commands, meter = () => {} }: RuntimeParts): Runtime {
  const { settings, env, home, log, bus } = base;
  const timeZone = settings.agents.defaults.userTimezone;
  const store = new ChatStore(bus.redis, home);
  const memory = new Memory({ transcripts: store, redis: bus.redis, timeZone, log });
  const schedules = new Schedules({ bus, timeZone, log });
  const admissions = new AdmissionStore(bus.redis);
  return {
    ...{ settings, home, log, bus, store, models, memory, schedules, meter, commands },
    recovery: new Recovery({ store, bus }, timeZone),
    toolbox: createToolbox({ settings, env, log, memory, schedules }),
    attachments: createAttachmentReader({ settings, env, log }),
    ledger: createLedger(base),
    alerts: createAlerts(bus, log),
    interrupts: new Interrupts(bus.signals),
    servers: new ServerQueue(bus.redis, bus.signals, log),
    async roleNow(sender, chat) {
      if (isBotPlatform(chat.platform)) return admissions.roleOf(sender, chat, settings.channels[chat.platform]);
      return descriptorOf(chat.platform).isLocal ? "owner" : undefined;
    },
  };
}
