// The delegate lane's drain: takes one delegated task step by step, and commits each. Any worker can go on from there.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { parseDelegationId } from "../../queue/keys.js";
import type { ChatLease } from "../../queue/lease.js";
import type { DelegationItem } from "../../queue/messages.js";
import { lesserRole } from "../../queue/messages.js";
import { DENIED, resumeCall, WITHDRAWALS } from "../agent/approval.js";
import { newDelegation } from "../agent/delegation/brief.js";
import { endingOf, progressOf } from "../agent/delegation/report.js";
import type { DelegationContext } from "../agent/delegation/run.js";
import { delegationRun, endDelegation, UNATTENDED } from "../agent/delegation/run.js";
import type { DelegationState } from "../agent/delegation/store.js";
import { DelegationTransaction } from "../agent/delegation/store.js";
import { agentStep } from "../agent/loop.js";
import type { Step } from "../agent/run.js";
import type { PendingApproval } from "../chat/state.js";
import { expiryOf } from "../chat/state.js";
import type { Job } from "../jobs/job.js";
import { JobCancelledError } from "../jobs/jobs.js";
import { withCrashLoopGuard } from "./crash-loop.js";
import type { WorkerServices } from "./services.js";

type Lease = ChatLease<DelegationItem>;

function closeQuestion(task: DelegationTransaction, { id }: PendingApproval, verdict: string): void {
  task.stage(
    task.bus.lane("inbox"),
    { kind: "questionClosed", id, verdict },
    parseDelegationId(task.lease.chatId).chatId,
  );
}

/** False if the question is still open. */
function takeVerdict({ task, state }: DelegationContext, approval: PendingApproval): boolean {
  const run = { transcript: task.transcript, progress: state };
  const verdicts = task.lease.items.map(({ value }) => value).filter((value) => value.kind === "verdict");
  const verdict = verdicts.find(({ id }) => id === approval.id);
  if (verdict) resumeCall(run, approval, verdict.isApproved ? undefined : DENIED);
  else if (Date.now() >= expiryOf(approval)) {
    closeQuestion(task, approval, WITHDRAWALS.expired.verdict);
    resumeCall(run, approval, UNATTENDED);
    state.isUnattended = true;
  } else return false;
  task.done(...task.lease.items);
  return true;
}

async function commitStep(task: DelegationTransaction, step: Step): Promise<void> {
  const { next } = (await step()) ?? {};
  await task.commit();
  return next && commitStep(task, next);
}

/** Resolves to the time until which the task waits, or to undefined once it is over. */
async function work(
  services: WorkerServices,
  task: DelegationTransaction,
  job: Job,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { store, jobs, roleNow, log } = services;
  const { lease, transcript } = task;
  for (;;) {
    signal.throwIfAborted();
    const [chat, role] = await Promise.all([store.state(job.chat.id), roleNow(job.sender, job.chat)]);
    const start = lease.items.map(({ value }) => value).find((value) => value.kind === "start");
    if (!chat || !role || !(task.state || start)) return void (await jobs.cancel(job));
    if (!task.state && start) {
      task.state = newDelegation(services, chat, start);
      task.done(...lease.items);
    }
    const state = task.state as DelegationState;
    if (state.ending) return void (await jobs.end(job, endingOf(transcript, state.ending.failure)));

    const onProgress = (doing: string) =>
      void jobs
        .setProgress(job, progressOf(transcript, state, doing))
        .catch((err) => log.debug({ err }, "a task's progress was not stored"));
    if (state.outage && Date.now() < state.outage.retryAt) {
      onProgress("Waiting for the model to come back");
      return state.outage.retryAt;
    }
    const sender = { ...job.sender, role: lesserRole(role, job.sender.role) };
    const context = { services, task, state, job: { ...job, sender }, chat, signal, onProgress };
    if (state.phase.kind === "approval" && !takeVerdict(context, state.phase)) {
      onProgress("Waiting for an approval");
      return expiryOf(state.phase);
    }
    if (state.phase.kind === "model") onProgress("Thinking");
    await withCrashLoopGuard(
      lease,
      () => commitStep(task, () => agentStep(delegationRun(context))),
      () => commitStep(task, () => endDelegation(state, "It kept crashing the worker.")),
    );
  }
}

/** Removes all that a task has stored, once its job is gone. */
async function cleanUp({ home }: WorkerServices, task: DelegationTransaction, chatId: string): Promise<undefined> {
  const files = task.transcript.entries.flatMap((entry) => (entry.kind === "result" && entry.wholeFile) || []);
  await Promise.all(files.map((file) => rm(join(home.media(chatId), file), { force: true })));
  task.discard();
  if (task.state?.phase.kind === "approval") closeQuestion(task, task.state.phase, "Withdrawn.");
  task.state = undefined;
  task.done(...task.lease.items);
  await task.commit();
}

export async function drainDelegation(services: WorkerServices, lease: Lease): Promise<number | undefined> {
  const { bus, jobs } = services;
  const { chatId, job: number } = parseDelegationId(lease.chatId);
  const [job, task] = await Promise.all([jobs.find(chatId, number), DelegationTransaction.load(bus, lease)]);
  try {
    const wakeAt =
      job &&
      (await jobs.watch(job, (cancelled) => work(services, task, job, AbortSignal.any([lease.signal, cancelled]))));
    if (wakeAt) return wakeAt;
  } catch (error) {
    if (!(error instanceof JobCancelledError)) throw error;
  }
  return cleanUp(services, task, chatId);
}
