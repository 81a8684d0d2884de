import type { Job } from "bullmq";
import { isStorageFull } from "../common/errors.js";
import { within } from "../common/wait.js";
import { bullmq } from "./bullmq.js";
import { CLOCK_KEY, PREFIX } from "./keys.js";
import type { DrainJob, Lane } from "./lane.js";
import { ChatLease, FenceLostError, LEASE_MS } from "./lease.js";

const SWEEP_EVERY_MS = 1000;
/** How long aborted drains get to hand their chats over. If they cannot, the chats wait for their locks to run out. */
const HAND_OVER_MS = 1500;
const MOST_UNSTARTED = 8;
/** A smaller backward step of the clock is ignored, since it only makes timers that much late. */
const LEAST_SETBACK_MS = 5000;
/** Without this pause, machines whose clocks disagree would report a setback at every sweep. */
const SETBACKS_APART_MS = 10_000;

/**
 * Works through `lease.items`, committing as it goes, and may leave some for later. It resolves to the time at which
 * the chat wants another drain even if nothing new comes. If it throws, the chat is drained again after its lease.
 */
export type Drain<Item> = (lease: ChatLease<Item>) => Promise<number | undefined>;

export type DrainOptions = {
  concurrency: number;
  /** How long a dead worker keeps its chats. */
  lockMs?: number;
};

export type Drainer = {
  /**
   * Takes no more jobs. Drains that still run after `graceMs` are aborted and left to the next worker.
   * It ends soon after that, even if Redis is down or a drain ignores its signal.
   */
  close(graceMs: number): Promise<void>;
};

export function serveLane<Item>(lane: Lane<Item>, drain: Drain<Item>, options: DrainOptions): Drainer {
  const { concurrency, lockMs = 8000 } = options;
  const log = lane.log.child({ lane: lane.name });
  const repeat = (work: () => Promise<void>, everyMs: number, failure: string) =>
    setInterval(() => work().catch((err) => log.debug({ err }, failure)), everyMs);
  let isStopping = false;

  async function run(lease: ChatLease<Item>, lockToken: string | undefined): Promise<void> {
    // A job that was already on its way here when the worker was told to stop.
    if (isStopping) return lane.wake(lease.chatId);
    try {
      await lease.take(lockToken);
      for (;;) {
        lease.signal.throwIfAborted();
        const wakeAt = await drain(lease);
        // Do not release a chat that an aborted drain left unfinished, or nothing would pick up the rest.
        if (lease.items.length > 0) lease.signal.throwIfAborted();
        if (await lease.release(wakeAt)) return;
        await lease.readMore();
      }
    } catch (error) {
      const where = { chat: lease.chatId, job: lease.jobId };
      if (error instanceof FenceLostError || lease.signal.aborted) {
        log.info(where, "chat handed over");
        lane.wake(lease.chatId);
      } else log.error({ ...where, err: error }, "drain failed and will be tried again");
    }
  }

  // With a backlog, BullMQ fills every slot before it starts a job or renews a lock, so on a slow disk the first locks
  // expire. To prevent that, concurrency drops to 1 until the jobs already taken have started.
  const unstarted = new Set<Job>();
  function noteStart(job: Job | undefined): void {
    if (job && unstarted.delete(job) && unstarted.size === 0) worker.concurrency = concurrency;
  }

  const locks = new Map<Job, string>();
  const worker = new (bullmq().Worker)<DrainJob>(
    lane.name,
    (job, token, signal) => {
      noteStart(job);
      locks.set(job, token ?? "");
      const lease = new ChatLease(lane, job.data.chatId, job.id ?? "", signal as AbortSignal);
      return run(lease, token).finally(() => locks.delete(job));
    },
    {
      connection: lane.redis,
      prefix: PREFIX,
      concurrency,
      lockDuration: lockMs,
      // BullMQ times its renewals by the system clock, and stops renewing when that is set back. See `renewLocks`.
      skipLockRenewal: true,
      // BullMQ's own check writes to Redis each time, even with no job at all. See `recoverStalled`.
      skipStalledCheck: true,
      // The least time between two checks, by whichever worker.
      stalledInterval: lockMs / 10,
      // A stalled drain is always run again. The drain itself counts the attempts at each item.
      maxStalledCount: 1_000_000,
    },
  );
  worker.on("failed", noteStart).on("active", (job) => {
    if (unstarted.add(job).size >= MOST_UNSTARTED) worker.concurrency = 1;
  });
  worker.on("error", (error) => {
    log.debug({ err: error }, "worker error");
    // BullMQ would poll a full Redis in a tight loop. The next sweep resumes the worker.
    if (isStorageFull(error)) void worker.pause(true);
  });

  let isRenewing = false;
  async function renewLocks(): Promise<void> {
    if (isRenewing || locks.size === 0) return;
    isRenewing = true;
    const jobs = [...locks.keys()];
    const ids = jobs.map(({ id = "" }) => id);
    const lost = await worker.extendJobLocks(ids, [...locks.values()], lockMs).finally(() => (isRenewing = false));
    for (const job of jobs)
      if (job.id && lost.includes(job.id) && locks.has(job)) worker.cancelJob(job.id, "the job's lock was lost");
  }
  const renewal = repeat(renewLocks, lockMs / 4, "locks not renewed");

  async function recoverStalled(): Promise<void> {
    const { redis, queue } = lane;
    if (redis.status !== "ready") return;
    const keys = [queue.toKey("active"), queue.toKey("stalled-check")];
    const active = await redis.laneCapLocks([...keys, queue.toKey(""), lockMs]);
    if (active > 0) await worker.getBackend().moveStalledJobsToWait();
  }
  const stalledCheck = repeat(recoverStalled, lockMs / 5, "stalled jobs not recovered");
  // So that a start after a crash goes on at once.
  recoverStalled().catch(() => {});

  let setBackAt = Number.NEGATIVE_INFINITY;
  async function sweep(): Promise<void> {
    const { redis } = lane;
    if (redis.status !== "ready") return;
    if (worker.isPaused()) void worker.resume();
    const now = Date.now();
    const leastSetback = performance.now() - setBackAt < SETBACKS_APART_MS ? "" : LEAST_SETBACK_MS;
    const [wasSetBack, due] = await redis.laneSweep([lane.dueKey, CLOCK_KEY, now + LEASE_MS, leastSetback, now]);
    if (wasSetBack) {
      setBackAt = performance.now();
      log.info("the clock was set back, so timers are set anew");
    }
    for (const chatId of due) lane.wake(chatId);
  }
  const sweeper = repeat(sweep, SWEEP_EVERY_MS, "sweep failed");

  return {
    async close(graceMs) {
      isStopping = true;
      clearInterval(sweeper);
      clearInterval(stalledCheck);
      const closed = worker.close().then(() => true);
      const isClosed = await within(graceMs, closed);
      clearInterval(renewal);
      if (isClosed) return;
      worker.cancelAllJobs("the worker is stopping");
      // Without this, the worker's own connection would go on dialling a Redis that is down.
      if (!(await within(HAND_OVER_MS, closed))) await worker.getBackend().close(true);
    },
  };
}
