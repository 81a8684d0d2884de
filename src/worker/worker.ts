import { isStorageFull } from "../../common/errors.js";
import { type Drain, type Drainer, serveLane } from "../../queue/drain.js";
import { key } from "../../queue/keys.js";
import type { Lane } from "../../queue/lane.js";
import { beat } from "../agent/heartbeat.js";
import { drainInbox } from "../agent/writer.js";
import { drainControl } from "../commands/run.js";
import { drainUpkeep } from "../compaction/upkeep.js";
import { withRescue } from "./rescue.js";
import type { Runtime } from "./runtime.js";

/** A drain mostly waits for a model, so many run at once. Each lane has its own slots, and none can starve another. */
const CONCURRENCY = { inbox: 500, control: 50, lookup: 10, upkeep: 100, heartbeat: 10 };
/** The drains that wait for room. It is shared, since another worker may be the one that sees them through. */
const STUCK_KEY = key("stuck");
const STORAGE_TOPIC = "storage";
const STORAGE_ALERT =
  "besom's disk or its Redis is full. Messages that it has accepted are kept, and wait until you make room.";

export type RunningWorker = { close(graceMs: number): Promise<void> };

async function warmIndexes({ store, memory }: Runtime, signal: AbortSignal): Promise<void> {
  const chats = (await store.states()).map(({ chat, activeAt }) => ({ chatId: chat.id, activeAt }));
  await memory.warmLarge(chats, signal);
}

export async function startWorker(runtime: Runtime, { lockMs }: { lockMs?: number } = {}): Promise<RunningWorker> {
  const { bus, alerts, interrupts, schedules, toolbox } = runtime;

  function serve<Item>(lane: Lane<Item>, drain: Drain<Item>, concurrency: number): Drainer {
    const watched: Drain<Item> = async (lease) => {
      const name = lane.streamKey(lease.chatId);
      const { interrupted } = lease;
      try {
        const wakeAt = await drain(lease);
        const wasStuck = interrupted && (await bus.redis.srem(STUCK_KEY, name));
        if (wasStuck && !(await bus.redis.exists(STUCK_KEY))) await alerts.clear(STORAGE_TOPIC);
        return wakeAt;
      } catch (error) {
        if (isStorageFull(error)) {
          await alerts.raise(STORAGE_TOPIC, STORAGE_ALERT);
          await lease.commit([["SADD", STUCK_KEY, name]]);
        }
        throw error;
      }
    };
    return serveLane(lane, watched, { concurrency, lockMs });
  }

  const stopListening = await interrupts.listen();
  const drainers = [
    serve(
      bus.lane("inbox"),
      (lease) => withRescue(runtime, lease, () => drainInbox(runtime, lease)),
      CONCURRENCY.inbox,
    ),
    serve(bus.lane("control"), (lease) => drainControl(runtime, lease), CONCURRENCY.control),
    serve(bus.lane("lookup"), (lease) => drainControl(runtime, lease), CONCURRENCY.lookup),
    serve(bus.lane("upkeep"), (lease) => drainUpkeep(runtime, lease), CONCURRENCY.upkeep),
    serve(bus.lane("heartbeat"), (lease) => beat(runtime, lease), CONCURRENCY.heartbeat),
    schedules.serve(lockMs),
  ];
  const stopRecovery = runtime.recovery.watch();
  const closing = new AbortController();
  warmIndexes(runtime, closing.signal).catch((err) => runtime.log.debug({ err }, "recall indexes not warmed"));

  return {
    async close(graceMs) {
      closing.abort();
      await Promise.all(drainers.map((drainer) => drainer.close(graceMs)));
      await stopRecovery();
      stopListening();
      await toolbox.close();
    },
  };
}
