// Starts and cancels a chat's upkeep jobs. These run as part of the writer's step, and are committed with it.

import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { HOUR_MS } from "../../common/dates.js";
import type { Address, Sender } from "../../queue/messages.js";
import type { Interrupts } from "../chat/interrupts.js";
import type { PendingCompaction } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { JobSnapshot, UpkeepJob } from "../chat/upkeep-jobs.js";
import type { Settings } from "../config/schema.js";
import type { Cut } from "../context/cut.js";
import { freesEnough, startsAt, thresholdReached } from "../context/cut.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import { shouldPrepare } from "../context/economy/compaction.js";
import { renewalAt, shouldRenew } from "../context/economy/renewal.js";
import { contextTokens } from "../context/size.js";
import { hasHiddenNotes } from "../memory/notes/startup.js";
import { costInputsOf, sizeWithCandidate, usualCut } from "../requests/cost-inputs.js";
import type { ModelProfile } from "../requests/profile.js";
import { chatEffort } from "../requests/profile.js";
import { deleteCandidate } from "./store.js";

export type CancelContext = { chat: ChatTransaction; interrupts: Interrupts };
export type StartContext = CancelContext & { settings: Settings; log: Logger };

function snapshot(context: StartContext, profile: ModelProfile, payer: Sender): JobSnapshot {
  const { state } = context.chat;
  const { chat, stamp, session, epoch, cacheStats } = state;
  const cache = { ttl: cacheStats.ttl, expiresAt: cacheExpiresAt(cacheStats) };
  return { chat, stamp, session, epoch, model: profile.model.ref, effort: chatEffort(context, state), cache, payer };
}

const enqueue = ({ chat }: StartContext, job: UpkeepJob): void => chat.stage(chat.bus.lane("upkeep"), job);

/** Takes the compaction that is under way or ready out of the state, and returns it. */
export function dropCompaction({ chat, interrupts }: CancelContext): PendingCompaction | undefined {
  const { compaction } = chat.state;
  if (!compaction) return undefined;
  chat.state.compaction = undefined;
  if (compaction.phase.kind === "ready") chat.write(deleteCandidate(chat.id));
  else interrupts.send({ chatId: chat.id, kind: "cancel", compactionId: compaction.id });
  return compaction;
}

/** Replaces the "Compacting…" notice of each command that asked for this compaction. */
export function answerCommands(chat: ChatTransaction, { commands }: PendingCompaction, text: string): void {
  for (const { id, address } of commands)
    chat.say(address, { kind: "edit", key: `compact-${id}`, text, settles: [id] });
}

/** Call when the history or the model changes: a summary that was prepared before no longer fits. */
export function raiseEpoch(context: CancelContext): void {
  const { chat } = context;
  const dropped = dropCompaction(context);
  if (dropped)
    answerCommands(chat, dropped, "🧹 The compaction was called off, since the conversation changed under it.");
  chat.state.epoch++;
  chat.state.compactionFailures = undefined;
}

type CompactionRequest = Pick<PendingCompaction, "reason" | "forTurn" | "switchTo"> & {
  cut: Cut;
  payer: Sender;
  focus?: string;
  /** The window that the result must suit, if not the present one. */
  window?: number;
  /** The command to acknowledge now, and to answer with the outcome. */
  command?: { id: string; address: Address; notice: string };
};

/** It replaces any compaction that is under way, and will also answer the commands that wait for that one. */
export function startCompaction(context: StartContext, profile: ModelProfile, request: CompactionRequest): void {
  const { chat, log } = context;
  const { state } = chat;
  const { reason, cut, payer, focus, command, forTurn } = request;
  const { compactionFailures: failures } = state;
  const replaced = dropCompaction(context);
  const commands = [...(replaced?.commands ?? []), ...(command ? [{ id: command.id, address: command.address }] : [])];
  const switchTo = request.switchTo ?? replaced?.switchTo;
  const id = randomUUID();
  const { keepFrom } = cut;
  state.compaction = { id, phase: { kind: "preparing" }, reason, keepFrom, forTurn, commands, switchTo };
  enqueue(context, {
    ...snapshot(context, profile, payer),
    kind: "compact",
    id,
    reason,
    keepFrom,
    window: request.window ?? profile.limits.window,
    focus,
    isRetry: reason !== "manual" && failures !== undefined && (failures.told || Date.now() < failures.retryAt),
  });
  if (command) chat.say(command.address, { ...plain(command.notice), key: `compact-${command.id}`, silent: true });
  const message = reason === "manual" ? "compaction start" : "embedded run auto-compaction start";
  log.info({ reason, tokens: contextTokens(chat.view) }, message);
}

/** Starts a compaction if the limit is near, or if one saves money. Call it after a request, while no tool call is open. */
export function considerCompaction(context: StartContext, profile: ModelProfile): void {
  const { state, view } = context.chat;
  const { compaction, session, payer, compactionFailures, cacheStats } = state;
  const { limits, settings } = profile;
  const now = Date.now();
  const isBusy = compaction && compaction.reason !== "economy";
  if (!settings.compaction.enabled || !payer || isBusy || now < (compactionFailures?.retryAt ?? 0)) return;

  const reason = session.uncompacted
    ? thresholdReached(view, { ...limits, maxBytes: undefined }, limits.limit)
    : thresholdReached(view, limits, startsAt(view, limits, now));
  // A summary that was started to save money also serves the limit, unless the chat has grown too much since.
  const stillServes = reason === "limit" && (sizeWithCandidate(view, state) ?? 0) < limits.window / 2;
  if (compaction && (compaction.phase.kind === "preparing" || stillServes)) {
    compaction.reason = reason ?? compaction.reason;
    return;
  }
  const inputs = reason || session.uncompacted ? undefined : costInputsOf(profile, state, view);
  if (!reason && !(inputs && shouldPrepare(cacheStats, inputs))) return;
  const cut = usualCut(view, profile);
  if (cut && (!reason || freesEnough(cut, limits)))
    startCompaction(context, profile, { reason: reason ?? "economy", cut, payer });
}

/** For a session that is being closed. */
export function startFlush(context: StartContext, profile: ModelProfile, payer: Sender): void {
  const { enabled, memoryFlush } = profile.settings.compaction;
  if (!enabled || !memoryFlush.enabled || !context.chat.view.items.some(({ kind }) => kind === "user")) return;
  enqueue(context, { ...snapshot(context, profile, payer), kind: "flush" });
}

/** At most once an hour while some notes do not fit the prompt. The job finds out whether there is anything to do. */
export function considerConsolidation(context: StartContext, profile: ModelProfile): void {
  const { chat } = context;
  const { state } = chat;
  const { enabled, memoryFlush } = profile.settings.compaction;
  const isRecent = Math.abs(Date.now() - (state.consolidationAskedAt ?? 0)) < HOUR_MS;
  const isBusy = state.compaction?.phase.kind === "preparing";
  if (!enabled || !memoryFlush.enabled || !state.payer || isRecent || isBusy || !hasHiddenNotes(chat.view.prefix.notes))
    return;
  state.consolidationAskedAt = Date.now();
  chat.stage(chat.bus.lane("consolidate"), { ...snapshot(context, profile, state.payer), kind: "consolidate" });
}

/** After a compaction, a local server needs many seconds to read the new prefix. It can do so before the user writes. */
export function startWarmUp(context: StartContext, profile: ModelProfile): void {
  const { turn, payer } = context.chat.state;
  if (!profile.model.traits.localServer || turn || !payer) return;
  enqueue(context, { ...snapshot(context, profile, payer), kind: "warm" });
}

/** Starts a renewal of an idle chat's cache if one is due. Otherwise it returns when one may be. */
export function considerRenewal(context: StartContext, profile: ModelProfile): number | undefined {
  const { state, view } = context.chat;
  const { cacheStats, payer } = state;
  const inputs = costInputsOf(profile, state, view);
  const expiresAt = cacheExpiresAt(cacheStats);
  // Only the model that answered last has the prefix cached, and the settings may have named another since.
  const answer = view.items.findLast((item) => item.kind === "assistant");
  const isAnswered = answer?.entry.call?.model === profile.model.ref && view.editedFrom === undefined;
  if (!inputs || !payer || !isAnswered || state.fallback || state.renewedFor === expiresAt) return undefined;
  if (!shouldRenew(cacheStats, inputs)) {
    const at = renewalAt(cacheStats, inputs);
    return at !== undefined && at > inputs.now ? at : undefined;
  }
  state.renewedFor = expiresAt;
  enqueue(context, { ...snapshot(context, profile, payer), kind: "renew" });
  return undefined;
}
