// Runs one upkeep job. It works on a snapshot beside the chat, and changes nothing there: it reports to the chat's writer.

import type { CompactJob, Outcome, UpkeepJob, UpkeepReport } from "../chat/upkeep-jobs.js";
import type { Entry } from "../context/entries.js";
import { buildView } from "../context/view.js";
import { profileFor } from "../requests/profile.js";
import { isUnchanged, renewCache, warmUp } from "./cache.js";
import type { UpkeepServices } from "./caller.js";
import { CompactionCaller, deadlineOf, failureOf } from "./caller.js";
import { untrustedPartOf } from "./carry.js";
import { consolidate } from "./consolidate.js";
import type { SaveFlush } from "./flush.js";
import { flushMemory } from "./flush.js";
import { summarize } from "./summarize.js";

export type JobResult = Partial<Pick<UpkeepReport, "touches" | "outcome">>;

async function isStillWanted({ store }: UpkeepServices, job: UpkeepJob): Promise<boolean> {
  const state = await store.state(job.chat.id);
  if (job.kind === "compact") return state?.compaction?.id === job.id;
  return job.kind === "flush" || job.kind === "consolidate" ? state?.stamp === job.stamp : isUnchanged(job, state);
}

/** Notes and summaries are checked against the pruned results too, and identifiers are taken from them. */
async function entriesFor({ store }: UpkeepServices, job: UpkeepJob): Promise<readonly Entry[]> {
  const entries = await store.activePart(job);
  const readsPruned = job.kind === "flush" || job.kind === "compact";
  return readsPruned ? store.withPrunedText(job.chat.id, job.session.number, entries) : entries;
}

async function compact(
  caller: CompactionCaller,
  job: CompactJob,
  flush: () => Promise<void>,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const { memory, home } = caller.services;
  const deadline = await deadlineOf(caller, "summary");
  await flush();
  if (!(await isStillWanted(caller.services, job))) return undefined;
  const workspace = home.workspace(job.chat);
  // The first reply after the summary searches what it replaces, and should not wait for the model to load.
  void memory.warm({ chatId: job.chat.id, workspace });
  const forgotten = await memory.forgotten(workspace, job.chat.id);
  try {
    const candidate = await summarize(caller, job, forgotten, AbortSignal.any([signal, deadline]));
    return { id: job.id, candidate: { ...candidate, untrusted: await untrustedPartOf(candidate, caller.latest) } };
  } catch (error) {
    signal.throwIfAborted();
    return { id: job.id, ...failureOf(error, deadline), brokenAnswers: caller.brokenAnswers };
  }
}

export async function runUpkeepJob(
  services: UpkeepServices,
  job: UpkeepJob,
  save: SaveFlush,
  signal: AbortSignal,
): Promise<JobResult> {
  if (!(await isStillWanted(services, job))) return {};
  const [profile, entries] = await Promise.all([profileFor(services, job.model), entriesFor(services, job)]);
  const caller = new CompactionCaller(services, job, profile, buildView(entries));
  const { touches } = caller;
  async function flush(): Promise<void> {
    if (profile.settings.compaction.memoryFlush.enabled) await flushMemory(caller, save, signal);
  }
  switch (job.kind) {
    case "renew":
      return renewCache(caller, signal).then(() => ({ touches }));
    case "warm":
      return warmUp(caller, signal).then(() => ({ touches }));
    case "flush":
      return flush().then(() => ({ touches }));
    case "consolidate":
      return consolidate(caller, signal).then(() => ({}));
    case "compact":
      return { touches, outcome: await compact(caller, job, flush, signal) };
  }
}
