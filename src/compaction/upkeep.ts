// The upkeep lane's drain. It works on snapshots beside the chat, and only ever reports to the chat's writer.

import type { ChatLease, Queued } from "../../queue/lease.js";
import { profileFor } from "../agent/profile.js";
import { Batch, plain } from "../chat/batch.js";
import { flushKey } from "../chat/keys.js";
import type { CompactJob, Failed, FlushRecord, Outcome, UpkeepJob, UpkeepReport } from "../chat/upkeep-jobs.js";
import { untrustedIn } from "../context/provenance.js";
import { buildView } from "../context/view.js";
import { markUnverified } from "../memory/notes/trust.js";
import { unverifiedNotices } from "../memory/notes/vouch.js";
import { onProbation } from "../worker/probation.js";
import type { Runtime } from "../worker/runtime.js";
import { isUnchanged, renewCache, warmUp } from "./cache.js";
import { deadlineOf } from "./deadlines.js";
import { failureOf } from "./failure.js";
import { collectNotes } from "./flush.js";
import { Housekeeper } from "./housekeeper.js";
import { untrustedPartOf } from "./outside.js";
import { summarize } from "./summarize.js";

export async function readFlushRecord({ bus }: Runtime, chatId: string): Promise<FlushRecord | undefined> {
  return JSON.parse((await bus.redis.get(flushKey(chatId))) ?? "null") ?? undefined;
}

function isFlushed(record: FlushRecord | undefined, job: UpkeepJob, lastSaid: number): boolean {
  if (record?.session !== job.session.number) return false;
  if (job.kind !== "compact") return !record.failure && record.through >= lastSaid;
  return record.epoch === job.epoch && (job.isRetry || record.through >= job.keepFrom - 1);
}

class Upkeep {
  readonly #batch: Batch<UpkeepJob>;
  readonly #cancelled = new AbortController();
  readonly #signal: AbortSignal;

  constructor(
    readonly runtime: Runtime,
    readonly lease: ChatLease<UpkeepJob>,
    readonly item: Queued<UpkeepJob>,
  ) {
    this.#batch = new Batch(runtime.bus, lease);
    this.#signal = AbortSignal.any([lease.signal, this.#cancelled.signal]);
  }

  async run(): Promise<void> {
    const job = this.item.value;
    const id = job.kind === "compact" ? job.id : undefined;
    try {
      await this.runtime.interrupts.watch(
        job.chat.id,
        (interrupt) => interrupt.kind === "cancel" && interrupt.upkeepId === id && this.#cancelled.abort(),
        () => this.#work(job),
      );
    } catch (error) {
      this.lease.signal.throwIfAborted();
      // The writer may yet take back what made it cancel, and would then wait for ever without an outcome.
      const isCancelled = id !== undefined && this.#cancelled.signal.aborted;
      await (isCancelled
        ? this.#finish({ outcome: { id, failure: "It was called off." } })
        : this.fail(failureOf(error)));
    }
  }

  fail(failed: Failed): Promise<void> {
    const job = this.item.value;
    this.runtime.log.warn({ chat: job.chat.id, job: this.lease.jobId, kind: job.kind, ...failed }, "upkeep failed");
    return this.#finish({ outcome: job.kind === "compact" ? { id: job.id, ...failed } : undefined });
  }

  async #work(job: UpkeepJob): Promise<void> {
    if (!(await this.#isWanted(job))) return this.#finish({});
    const [profile, entries] = await Promise.all([
      profileFor(this.runtime, job.model),
      this.runtime.store.activePart(job),
    ]);
    const keeper = new Housekeeper(this.runtime, job, profile, buildView(entries));
    const deadline = await deadlineOf(keeper, "summary");
    if (job.kind === "renew") await renewCache(keeper, this.#signal);
    else if (job.kind === "warm") await warmUp(keeper, this.#signal);
    else if (profile.settings.compaction.memoryFlush.enabled) await this.#flush(keeper);
    const isWanted = job.kind === "compact" && (await this.#isWanted(job));
    const outcome = isWanted ? await this.#summarize(keeper, job, deadline) : undefined;
    await this.#finish({ touches: keeper.touches, outcome });
  }

  async #isWanted(job: UpkeepJob): Promise<boolean> {
    const state = await this.runtime.store.state(job.chat.id);
    if (job.kind === "compact") return state?.upkeep?.id === job.id;
    return job.kind === "flush" ? state?.stamp === job.stamp : isUnchanged(job, state);
  }

  /** Optional upkeep: whatever becomes of it, the compaction goes on. */
  async #flush(keeper: Housekeeper): Promise<void> {
    const { memory, home, log, meter } = this.runtime;
    const { job, view, profile } = keeper;
    const { chat, session, epoch } = job;
    const workspace = home.workspace(chat);
    const store = (record: FlushRecord) => {
      this.#batch.write(["SET", flushKey(chat.id), JSON.stringify(record)]);
      return this.#batch.commit();
    };
    const degrade = (record: FlushRecord, failure: string) => {
      record.failure = failure;
      log.warn({ chat: chat.id, job: this.lease.jobId, failure }, "memory flush failed");
      meter({ kind: "failure", of: "flush" });
      if (!profile.settings.compaction.notifyUser) return;
      const text = `⚠️ Memory is degraded: not all notes could be saved. ${failure} The conversation is intact.`;
      this.#batch.post(chat.platform, chat.address, { ...plain(text), silent: true });
    };
    const tellOfDoubts = async (notes: string[]) => {
      const { hides } = await memory.forgotten(workspace, chat.id);
      for (const notice of unverifiedNotices(notes.filter((note) => !hides(note))))
        this.#batch.post(chat.platform, chat.address, notice);
    };
    // The notes are recorded before they are written, so a crash in between needs no second call.
    async function writeOut({ unwritten, ...record }: FlushRecord): Promise<void> {
      if (!unwritten) return;
      try {
        await memory.appendNotes({ workspace, chatId: chat.id, notes: unwritten, at: Date.now() });
        await tellOfDoubts(unwritten);
      } catch (err) {
        log.warn({ err, chat: chat.id }, "notes could not be written");
        if (!record.failure) degrade(record, "The notes could not be written to the memory folder.");
      }
      await store(record);
    }

    const last = await readFlushRecord(this.runtime, chat.id);
    if (last) await writeOut(last);
    if (isFlushed(last, job, view.items.at(-1)?.seq ?? 0)) return;

    const unwritten: string[] = [];
    const record: FlushRecord = { session: session.number, epoch, through: session.lastSeq, unwritten };
    const deadline = await deadlineOf(keeper, "flush");
    try {
      const words = (await memory.forgotten(workspace, chat.id)).wordsIn(view);
      await collectNotes(keeper, words, unwritten, AbortSignal.any([this.#signal, deadline]));
    } catch (error) {
      this.#signal.throwIfAborted();
      degrade(record, failureOf(error, deadline).failure);
    }
    record.through = keeper.shownUpTo ?? record.through;
    record.unwritten = await markUnverified(unwritten, untrustedIn(keeper.latest) ?? untrustedIn(view), "conversation");
    await store(record);
    await writeOut(record);
  }

  async #summarize(keeper: Housekeeper, job: CompactJob, deadline: AbortSignal): Promise<Outcome> {
    const { memory, home } = this.runtime;
    const forgotten = await memory.forgotten(home.workspace(job.chat), job.chat.id);
    try {
      const candidate = await summarize(keeper, job, forgotten, AbortSignal.any([this.#signal, deadline]));
      return { id: job.id, candidate: { ...candidate, untrusted: await untrustedPartOf(candidate, keeper.latest) } };
    } catch (error) {
      this.#signal.throwIfAborted();
      return { id: job.id, ...failureOf(error, deadline), brokenAnswers: keeper.brokenAnswers };
    }
  }

  async #finish({ touches = [], outcome }: Partial<Pick<UpkeepReport, "touches" | "outcome">>): Promise<void> {
    const report: UpkeepReport = { kind: "report", epoch: this.item.value.epoch, touches, outcome };
    if (touches.length || outcome) this.#batch.stage(this.runtime.bus.lane("inbox"), report);
    this.#batch.done(this.item);
    await this.#batch.commit();
  }
}

export async function drainUpkeep(runtime: Runtime, lease: ChatLease<UpkeepJob>): Promise<undefined> {
  for (const item of lease.items) {
    const upkeep = new Upkeep(runtime, lease, item);
    await onProbation(
      lease,
      () => upkeep.run(),
      () => upkeep.fail({ failure: "It kept crashing the worker." }),
    );
  }
}
