// Wires a worker's parts together.

import { descriptorOf, isBotPlatform } from "../../../bots/platforms.js";
import { AdmissionStore } from "../../../bots/store/admissions.js";
import { createAlerts } from "../../../bots/store/alerts.js";
import { PermissionStore } from "../../agent/permission-store.js";
import { createAttachmentReader } from "../../attachments/reader.js";
import { Interrupts } from "../../chat/interrupts.js";
import { ChatStore } from "../../chat/store/store.js";
import type { Command } from "../../commands/command.js";
import { CompactionStore } from "../../compaction/store.js";
import { Memory } from "../../memory/memory.js";
import type { Models } from "../../model/port.js";
import { callModel } from "../../requests/caller.js";
import { ServerQueue } from "../../requests/server-queue.js";
import { TicketStore } from "../../requests/ticket-store.js";
import { Schedules } from "../../schedule/schedules.js";
import { createToolbox } from "../../tools/toolbox.js";
import type { Meter } from "../../usage/port.js";
import { Recovery } from "../../worker/recovery/recovery.js";
import type { WorkerServices } from "../../worker/services.js";
import { WorkerStore } from "../../worker/store.js";
import type { Base } from "./base.js";
import { createLedger } from "./stores.js";

type ServiceParts = { models: Models; commands: readonly Command[]; meter?: Meter };

export function createServices(base: Base, { models, commands, meter = () => {} }: ServiceParts): WorkerServices {
  const { settings, env, home, log, bus } = base;
  const timeZone = settings.agents.defaults.userTimezone;
  const store = new ChatStore(bus.redis, home);
  const memory = new Memory({ transcripts: store, redis: bus.redis, timeZone, log });
  const schedules = new Schedules({ bus, timeZone, log });
  const admissions = new AdmissionStore(bus.redis);
  const ledger = createLedger(base);
  const alerts = createAlerts(bus, log);
  const servers = new ServerQueue(new TicketStore(bus.redis), bus.signals, log);
  return {
    ...{ settings, home, log, bus, store, models, memory, schedules, meter, commands, ledger, alerts },
    callModel: (call) => callModel({ ledger, servers, alerts, meter, log }, call),
    compactions: new CompactionStore(bus.redis),
    permissions: new PermissionStore(bus.redis),
    workerStore: new WorkerStore(bus.redis),
    recovery: new Recovery({ store, bus }, timeZone),
    toolbox: createToolbox({ settings, env, log, memory, schedules }),
    attachments: createAttachmentReader({ settings, env, log }),
    interrupts: new Interrupts(bus.signals),
    async roleNow(sender, chat) {
      if (isBotPlatform(chat.platform)) return admissions.roleOf(sender, chat, settings.channels[chat.platform]);
      return descriptorOf(chat.platform).isLocal ? "owner" : undefined;
    },
  };
}
