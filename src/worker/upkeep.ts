// The upkeep lane's drain: runs each job, and sends its report to the chat's inbox.

import type { ChatLease, Queued } from "../../queue/lease.js";
import type { Interrupt } from "../chat/interrupts.js";
import { Batch } from "../chat/store/batch.js";
import type { Failed, UpkeepJob } from "../chat/upkeep-jobs.js";
import { failureOf } from "../compaction/caller.js";
import type { SaveFlush } from "../compaction/flush.js";
import type { JobResult } from "../compaction/job.js";
import { runUpkeepJob } from "../compaction/job.js";
import { saveFlush } from "../compaction/store.js";
import { withCrashLoopGuard } from "./crash-loop.js";
import type { WorkerServices } from "./services.js";

async function drainJob(services: WorkerServices, lease: ChatLease<UpkeepJob>, item: Queued<UpkeepJob>): Promise<void> {
  const { bus, interrupts } = services;
  const { value: job } = item;
  const { chat } = job;
  const id = job.kind === "compact" ? job.id : undefined;
  const log = services.log.child({ chat: chat.id, job: lease.jobId });
  const batch = new Batch(bus, lease);
  const cancelled = new AbortController();

  const saveFlushWith: SaveFlush = (record, notices) => {
    for (const notice of notices) batch.post(chat.platform, chat.address, notice);
    batch.write(saveFlush(chat.id, record));
    return batch.commit();
  };
  async function report({ touches = [], outcome }: JobResult): Promise<void> {
    if (touches.length || outcome)
      batch.stage(bus.lane("inbox"), { kind: "report", epoch: job.epoch, touches, outcome });
    batch.done(item);
    await batch.commit();
  }
  function fail(failed: Failed): Promise<void> {
    log.warn({ kind: job.kind, ...failed }, "upkeep failed");
    return report({ outcome: id === undefined ? undefined : { id, ...failed } });
  }
  async function run(): Promise<void> {
    const signal = AbortSignal.any([lease.signal, cancelled.signal]);
    const onInterrupt = (heard: Interrupt) => heard.kind === "cancel" && heard.compactionId === id && cancelled.abort();
    try {
      await interrupts.watch(chat.id, onInterrupt, () =>
        runUpkeepJob({ ...services, log }, job, saveFlushWith, signal).then(report),
      );
    } catch (error) {
      lease.signal.throwIfAborted();
      // The step that cancelled it may never be committed. The writer would then wait for ever without an outcome.
      if (id !== undefined && cancelled.signal.aborted)
        await report({ outcome: { id, failure: "It was called off." } });
      else await fail(failureOf(error));
    }
  }
  await withCrashLoopGuard(lease, run, () => fail({ failure: "It kept crashing the worker." }));
}

export async function drainUpkeep(services: WorkerServices, lease: ChatLease<UpkeepJob>): Promise<undefined> {
  for (const item of lease.items) await drainJob(services, lease, item);
}
