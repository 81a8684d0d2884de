// Wires a worker's parts together, and runs bots, a worker or both until told to stop.

import { type BotChannel, type Bots, startBots } from "../../../bots/host.js";
import { descriptorOf, isBotPlatform } from "../../../bots/platforms.js";
import { AdmissionStore } from "../../../bots/store/admissions.js";
import { createAlerts } from "../../../bots/store/alerts.js";
import { within } from "../../../common/wait.js";
import { PermissionStore } from "../../agent/permission-store.js";
import { createAttachmentReader } from "../../attachments/reader.js";
import { Interrupts } from "../../chat/interrupts.js";
import { ChatStore } from "../../chat/store/store.js";
import type { Command } from "../../commands/command.js";
import { CompactionStore } from "../../compaction/store.js";
import { JobHolder } from "../../jobs/holder.js";
import { Jobs } from "../../jobs/jobs.js";
import { modelSource } from "../../memory/embedding/model.js";
import { Memory } from "../../memory/memory.js";
import type { Models } from "../../model/port.js";
import { refuseUnfinishedRestore } from "../../ops/backup/restore-guard.js";
import type { Config } from "../../ops/settings/load.js";
import { callModel } from "../../requests/caller.js";
import { ServerQueue } from "../../requests/server-queue.js";
import { TicketStore } from "../../requests/ticket-store.js";
import { Schedules } from "../../schedule/schedules.js";
import type { McpServers } from "../../tools/mcp/servers.js";
import { createToolbox, type Toolbox } from "../../tools/toolbox.js";
import type { Meter } from "../../usage/port.js";
import { Recovery } from "../../worker/recovery/recovery.js";
import type { WorkerServices } from "../../worker/services.js";
import { WorkerStore } from "../../worker/store.js";
import { startWorker } from "../../worker/worker.js";
import { History } from "../../workspace/history.js";
import { Quota } from "../../workspace/quota.js";
import { type Base, createLedger } from "./base.js";
import { accessOf } from "./channels.js";

/** With the hand-over and the last sends, a stop takes under ten seconds. */
const TURN_GRACE_MS = 4500;
const FLUSH_MS = 1500;
const SEND_GRACE_MS = 1500;
const CLOSE_LIMIT_MS = 8500;

export type WorkerParts = { models: Models; commands: readonly Command[]; meter?: Meter };

/** `models` is unset for a process that only runs the bots. */
type Service = Omit<WorkerParts, "models"> & { models: Models | undefined; channels: BotChannel[] };

export type Serving = {
  bots: Bots | undefined;
  /** What is in use now. */
  readonly config: Config;
  readonly models: Models | undefined;
  mcp: McpServers | undefined;
  /** Applies changed settings without stopping anything. After a `SetupError`, nothing has changed. */
  reconfigure(config: Config, models: Models | undefined): void;
  /** Waits for all that writes to the home, which may then be removed or restored. */
  close(turnGraceMs?: number): Promise<void>;
};

export async function serve(base: Base, { commands, channels, models, meter }: Service): Promise<Serving> {
  const { bus, home, log } = base;
  refuseUnfinishedRestore(home);
  let config: Config = base;
  const { services, reconfigure } = (models && createServices(base, { models, commands, meter })) ?? {};
  const mediaFolder = (chatId: string) => home.media(chatId);
  const media = new Quota(base.settings.media.maxChatBytes);
  const hasRoomFor = (chatId: string, bytes: number) => media.claim(mediaFolder(chatId), bytes);
  const bots = channels.length ? await startBots({ bus, channels, commands, mediaFolder, hasRoomFor, log }) : undefined;
  const worker = services && (await startWorker(services));

  async function close(turnGraceMs: number): Promise<void> {
    // The bots go last, so that they deliver the replies of the turns that finish. What they take in meanwhile is
    // stored, for another worker or the next start.
    await worker?.close(turnGraceMs);
    await Promise.all([services?.memory.close(), worker && bots?.flush(FLUSH_MS)]);
    await bots?.close(SEND_GRACE_MS);
  }
  return {
    bots,
    get config() {
      return config;
    },
    get models() {
      return services?.models;
    },
    mcp: services?.toolbox.mcp,
    reconfigure(changed, changedModels) {
      if (changedModels) reconfigure?.(changed, changedModels);
      config = changed;
      media.maxBytes = changed.settings.media.maxChatBytes;
      for (const { adapter, access } of channels)
        if (isBotPlatform(adapter.platform)) Object.assign(access, accessOf(changed, adapter.platform));
    },
    close: (turnGraceMs = TURN_GRACE_MS) => within(CLOSE_LIMIT_MS, close(turnGraceMs)),
  };
}

function createServices(base: Base, { models, commands, meter = () => {} }: WorkerParts) {
  const { settings, home, log, bus } = base;
  const timeZone = settings.agents.defaults.userTimezone;
  const store = new ChatStore(bus.redis, home);
  const history = new History(settings.tools.files.maxWorkspaceBytes);
  const memory = new Memory({
    transcripts: store,
    redis: bus.redis,
    timeZone,
    log,
    history,
    embedding: modelSource(base),
  });
  const schedules = new Schedules({ bus, timeZone, log });
  const jobs = new Jobs({ bus, log });
  const jobHolder = new JobHolder({ jobs, signals: bus.signals, log });
  const admissions = new AdmissionStore(bus.redis);
  const alerts = createAlerts(bus, log);
  const servers = new ServerQueue(new TicketStore(bus.redis), bus.signals, log);

  /** The services that are made anew when the settings change. The toolbox comes last, since it starts MCP servers. */
  const configured = ({ settings, env }: Config, shared?: Toolbox["shared"]) => ({
    settings,
    ledger: createLedger({ ...base, settings }),
    attachments: createAttachmentReader({ settings, env, log }),
    toolbox: createToolbox({ settings, env, home, log, memory, schedules, history, jobs, jobHolder }, shared),
  });

  const services: WorkerServices = {
    ...configured(base),
    ...{ home, log, bus, store, models, memory, schedules, jobs, jobHolder, meter, commands, alerts },
    callModel: (call) => callModel({ ledger: services.ledger, servers, alerts, meter, log }, call),
    compactions: new CompactionStore(bus.redis),
    permissions: new PermissionStore(bus.redis),
    workerStore: new WorkerStore(bus.redis),
    recovery: new Recovery({ store, bus }, timeZone),
    interrupts: new Interrupts(bus.signals),
    async roleNow(sender, chat) {
      if (isBotPlatform(chat.platform))
        return admissions.roleOf(sender, chat, services.settings.channels[chat.platform]);
      return descriptorOf(chat.platform).isLocal ? "owner" : undefined;
    },
  };

  /** A drain that is under way keeps the services that it began with, but for people's rights and the budget. */
  function reconfigure(config: Config, models: Models): void {
    Object.assign(services, configured(config, services.toolbox.shared), { models });
    const { agents, tools } = config.settings;
    schedules.setTimeZone(agents.defaults.userTimezone);
    memory.timeZone = agents.defaults.userTimezone;
    history.resize(tools.files.maxWorkspaceBytes);
  }
  return { services, reconfigure };
}
