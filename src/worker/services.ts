import type { Alerts } from "../../bots/port/host.js";
import type { RoleLookup } from "../agent/context.js";
import type { HeartbeatServices } from "../agent/heartbeat.js";
import type { AttachmentReader } from "../attachments/reader.js";
import type { CommandServices } from "../commands/command.js";
import type { UpkeepServices } from "../compaction/caller.js";
import type { JobHolder } from "../jobs/holder.js";
import type { Recovery } from "./recovery/recovery.js";
import type { WorkerStore } from "./store.js";

/** What a worker needs. `src/cli` wires it together, and each folder below names the part that it uses. */
export type WorkerServices = CommandServices &
  UpkeepServices &
  HeartbeatServices & {
    attachments: AttachmentReader;
    jobHolder: JobHolder;
    recovery: Recovery;
    workerStore: WorkerStore;
    alerts: Alerts;
    roleNow: RoleLookup;
  };
