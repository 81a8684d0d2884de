import type { Logger } from "pino";
import type { Alerts } from "../../bots/port/host.js";
import type { Chat, Role, Sender } from "../../queue/messages.js";
import type { ServerQueue } from "../agent/server-queue.js";
import type { AttachmentReader } from "../attachments/reader.js";
import type { Interrupts } from "../chat/interrupts.js";
import type { ChatStore } from "../chat/store.js";
import type { WorkerBus } from "../chat/upkeep-jobs.js";
import type { Command } from "../commands/command.js";
import type { Home } from "../config/home.js";
import type { Settings } from "../config/schema.js";
import type { Memory } from "../memory/memory.js";
import type { Models } from "../model/port.js";
import type { Schedules } from "../schedule/schedules.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Ledger } from "../usage/ledger.js";
import type { Meter } from "../usage/meter.js";
import type { Recovery } from "./recovery/recovery.js";

/** All that a worker works with. `src/cli` wires it together. */
export type Runtime = {
  settings: Settings;
  home: Home;
  log: Logger;
  bus: WorkerBus;
  store: ChatStore;
  recovery: Recovery;
  models: Models;
  toolbox: Toolbox;
  attachments: AttachmentReader;
  memory: Memory;
  schedules: Schedules;
  ledger: Ledger;
  alerts: Alerts;
  interrupts: Interrupts;
  servers: ServerQueue;
  meter: Meter;
  commands: readonly Command[];
  /** What someone who was once let in may do now. Undefined if they are shut out. */
  roleNow(sender: Sender, chat: Chat): Promise<Role | undefined>;
};
