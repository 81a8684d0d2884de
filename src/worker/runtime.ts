import type { Logger } from "pino";
import type { Alerts } from "../../queue/alerts.js";
import type { Bus, InboxItem } from "../../queue/bus.js";
import type { Lane } from "../../queue/lane.js";
import type { Chat, InboundCommand, Role, Sender } from "../../queue/messages.js";
import type { ServerQueue } from "../agent/server-queue.js";
import type { Command } from "../commands/command.js";
import type { UpkeepJob, UpkeepReport } from "../compaction/jobs.js";
import type { Home } from "../config/home.js";
import type { Settings } from "../config/schema.js";
import type { Taint } from "../context/entries.js";
import type { Intake } from "../intake/intake.js";
import type { Memory } from "../memory/memory.js";
import type { Models } from "../model/port.js";
import type { Recovery } from "../recovery/recovery.js";
import type { Schedules } from "../schedule/schedules.js";
import type { OpenChat } from "../session/open-chat.js";
import type { ChatStore } from "../session/store.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Ledger } from "../usage/ledger.js";
import type { Interrupts } from "./interrupts.js";
import type { Meter } from "./meter.js";

/** Something that besom told the user outside any turn, and that the model should know of. */
export type Note = { kind: "note"; text: string; taints?: Taint };

export type WriterItem = InboxItem | UpkeepReport | Note;
export type WrittenChat = OpenChat<WriterItem>;

/** All that a worker works with. `src/cli` wires it together. */
export type Runtime = {
  settings: Settings;
  home: Home;
  log: Logger;
  bus: Bus;
  store: ChatStore;
  recovery: Recovery;
  models: Models;
  toolbox: Toolbox;
  intake: Intake;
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

export const inboxOf = (bus: Bus): Lane<WriterItem> => bus.lane("inbox");
export const upkeepOf = (bus: Bus): Lane<UpkeepJob> => bus.lane("upkeep");
export const lookupOf = (bus: Bus): Lane<InboundCommand> => bus.lane("lookup");
/** It holds no items, and only serves as each chat's timer. */
export const heartbeatOf = (bus: Bus): Lane<never> => bus.lane("heartbeat");
