import { isStorageFull } from "../../common/errors.js";
import { type Drain, type Drainer, serveLane } from "../../queue/drain.js";
import type { Lane } from "../../queue/lane.js";
import { drainControl } from "./control.js";
import { clearStaleCounts } from "./crash-loop.js";
import { drainDelegation } from "./delegation.js";
import { drainHeartbeat } from "./heartbeat.js";
import { drainInbox } from "./inbox.js";
import type { WorkerServices } from "./services.js";
import { markStuck } from "./store.js";
import { drainUpkeep } from "./upkeep.js";

/** A drain mostly waits for a model, so many run at once. Each lane has its own slots, and none can starve another. */
const CONCURRENCY = { inbox: 500, control: 50, lookup: 10, upkeep: 100, consolidate: 5, heartbeat: 10, delegate: 100 };
const STORAGE_TOPIC = "storage";
const STORAGE_ALERT =
  "besom's disk or its Redis is full. Messages that it has accepted are kept, and wait until you make room.";

export type RunningWorker = { close(graceMs: number): Promise<void> };

export async function startWorker(
  services: WorkerServices,
  { lockMs }: { lockMs?: number } = {},
): Promise<RunningWorker> {
  const { bus, alerts, interrupts, jobHolder, schedules, toolbox, workerStore } = services;

  function serve<Item>(lane: Lane<Item>, drain: Drain<Item>, concurrency: number): Drainer {
    const watched: Drain<Item> = async (lease) => {
      const name = lane.streamKey(lease.chatId);
      const { interrupted } = lease;
      try {
        const wakeAt = await drain(lease);
        await clearStaleCounts(lease);
        if (interrupted && (await workerStore.clearStuck(name))) await alerts.clear(STORAGE_TOPIC);
        return wakeAt;
      } catch (error) {
        if (isStorageFull(error)) {
          await alerts.raise(STORAGE_TOPIC, STORAGE_ALERT);
          await lease.commit([markStuck(name)]);
        }
        throw error;
      }
    };
    return serveLane(lane, watched, { concurrency, lockMs });
  }

  const stopListening = await interrupts.listen();
  const drainers = [
    serve(bus.lane("inbox"), (lease) => drainInbox(services, lease), CONCURRENCY.inbox),
    serve(bus.lane("control"), (lease) => drainControl(services, lease), CONCURRENCY.control),
    serve(bus.lane("lookup"), (lease) => drainControl(services, lease), CONCURRENCY.lookup),
    serve(bus.lane("upkeep"), (lease) => drainUpkeep(services, lease), CONCURRENCY.upkeep),
    serve(bus.lane("consolidate"), (lease) => drainUpkeep(services, lease), CONCURRENCY.consolidate),
    serve(bus.lane("heartbeat"), (lease) => drainHeartbeat(services, lease), CONCURRENCY.heartbeat),
    serve(bus.lane("delegate"), (lease) => drainDelegation(services, lease), CONCURRENCY.delegate),
    schedules.serve(lockMs),
  ];
  const stopRecovery = services.recovery.watch();
  void jobHolder.sweep(lockMs && lockMs / 4);
  void services.memory.resumeErasing(services.home);

  return {
    async close(graceMs) {
      await Promise.all(drainers.map((drainer) => drainer.close(graceMs)));
      await jobHolder.close();
      await stopRecovery();
      stopListening();
      await toolbox.close();
    },
  };
}
