// The writer's side: when to ask for upkeep.
import { randomUUID } from "node:crypto";
import type { Address, Sender } from "../../queue/messages.js";
import type { Desk } from "../agent/desk.js";
import { chatEffort, type ModelProfile } from "../agent/profile.js";
import { costInputsOf, sizeAfter, usualCut } from "../agent/situation.js";
import { plain } from "../chat/batch.js";
import { candidateKey } from "../chat/keys.js";
import type { Upkeep } from "../chat/state.js";
import type { Snapshot } from "../chat/upkeep-jobs.js";
import type { Cut } from "../context/cut.js";
import { freesEnough, startsAt, thresholdReached } from "../context/cut.js";
import { cacheExpiresAt } from "../context/economy/cache-stats.js";
import { shouldPrepare } from "../context/economy/compaction.js";
import { renewalAt, shouldRenew } from "../context/economy/renewal.js";
import type { CompactionReason } from "../context/entries.js";
import { contextTokens } from "../context/size.js";

/** A desk, or whoever else holds the chat. */
type Writer = Pick<Desk, "chat"> & { runtime: Pick<Desk["runtime"], "interrupts"> };

function snapshot({ chat, runtime }: Desk, profile: ModelProfile, payer: Sender): Snapshot {
  const { state } = chat;
  const { stamp, session, epoch, cacheStats } = state;
  const cache = { ttl: cacheStats.ttl, expiresAt: cacheExpiresAt(cacheStats) };
  return {
    chat: state.chat,
    stamp,
    session,
    epoch,
    model: profile.model.ref,
    effort: chatEffort(runtime, state),
    cache,
    payer,
  };
}

/** Forgets the compaction that is under way or ready, and returns it. */
export function dropUpkeep({ chat, runtime }: Writer): Upkeep | undefined {
  const { upkeep } = chat.state;
  if (!upkeep) return undefined;
  chat.state.upkeep = undefined;
  if (upkeep.readyTokens) chat.write(["DEL", candidateKey(chat.id)]);
  else runtime.interrupts.send({ chatId: chat.id, kind: "cancel", upkeepId: upkeep.id });
  return upkeep;
}

/** Puts `text` in place of the waiting notice of each command that asked for this compaction. */
export function answerCommands({ chat }: Writer, { commands }: Upkeep, text: string): void {
  for (const { id, address } of commands)
    chat.say(address, { kind: "edit", key: `compact-${id}`, text, settles: [id] });
}

/** Makes any candidate void, since the history or the model is no longer the one that it was made for. */
export function raiseEpoch(desk: Writer): void {
  const upkeep = dropUpkeep(desk);
  if (upkeep)
    answerCommands(desk, upkeep, "🧹 The compaction was called off, since the conversation changed under it.");
  desk.chat.state.epoch++;
  desk.chat.state.failed = undefined;
}

export type CompactionOrder = Pick<Upkeep, "forTurn" | "switchTo"> & {
  reason: CompactionReason;
  cut: Cut;
  payer: Sender;
  focus?: string;
  /** The window that the result must suit, if not the present one. */
  window?: number;
  /** The command to acknowledge now, and to answer with the outcome. */
  command?: { id: string; address: Address; notice: string };
};

/** It takes the place of any compaction that is under way, and inherits the commands that wait for that one. */
export function startCompaction(desk: Desk, profile: ModelProfile, order: CompactionOrder): void {
  const { chat, runtime } = desk;
  const { state } = chat;
  const { reason, cut, payer, focus, command, forTurn } = order;
  const { failed } = state;
  const replaced = dropUpkeep(desk);
  const commands = [...(replaced?.commands ?? []), ...(command ? [{ id: command.id, address: command.address }] : [])];
  const switchTo = order.switchTo ?? replaced?.switchTo;
  const id = randomUUID();
  const { keepFrom } = cut;
  state.upkeep = { id, reason, keepFrom, forTurn, commands, switchTo };
  chat.stage(runtime.bus.lane("upkeep"), {
    ...snapshot(desk, profile, payer),
    kind: "compact",
    id,
    reason,
    keepFrom,
    window: order.window ?? profile.limits.window,
    focus,
    isRetry: reason !== "manual" && failed !== undefined && (failed.told || Date.now() < failed.retryAt),
  });
  if (command) chat.say(command.address, { ...plain(command.notice), key: `compact-${command.id}`, silent: true });
  const message = reason === "manual" ? "compaction start" : "embedded run auto-compaction start";
  desk.log.info({ reason, tokens: contextTokens(chat.view) }, message);
}

/** Call after a request has warmed the cache, and only while no tool call is open. */
export function considerCompaction(desk: Desk, profile: ModelProfile): void {
  const { state, view } = desk.chat;
  const { upkeep, session, payer, failed, cacheStats } = state;
  const { limits, settings } = profile;
  const now = Date.now();
  const isBusy = upkeep && upkeep.reason !== "economy";
  if (!settings.compaction.enabled || !payer || isBusy || now < (failed?.retryAt ?? 0)) return;

  const reason = session.uncompacted
    ? thresholdReached(view, { ...limits, maxBytes: undefined }, limits.limit)
    : thresholdReached(view, limits, startsAt(view, limits, now));
  // What the economy has begun or holds ready is taken over by the limit, unless it has gone stale.
  if (upkeep && !upkeep.readyTokens) {
    upkeep.reason = reason ?? upkeep.reason;
    return;
  }
  if (
    reason === "limit" &&
    upkeep?.readyTokens &&
    sizeAfter(view, upkeep.keepFrom, upkeep.readyTokens) < limits.window / 2
  ) {
    upkeep.reason = reason;
    return;
  }
  const inputs = reason || session.uncompacted ? undefined : costInputsOf(profile, state, view);
  if (!reason && !(inputs && shouldPrepare(cacheStats, inputs))) return;
  const cut = usualCut(view, profile);
  if (cut && (!reason || freesEnough(cut, limits)))
    startCompaction(desk, profile, { reason: reason ?? "economy", cut, payer });
}

/** For a session that is being closed. */
export function startFlush(desk: Desk, profile: ModelProfile, payer: Sender): void {
  const { enabled, memoryFlush } = profile.settings.compaction;
  if (!enabled || !memoryFlush.enabled || !desk.chat.view.items.some(({ kind }) => kind === "user")) return;
  desk.chat.stage(desk.runtime.bus.lane("upkeep"), { ...snapshot(desk, profile, payer), kind: "flush" });
}

/** After a compaction, a local server needs many seconds to read the new prefix. It can do so before the user writes. */
export function startWarmUp(desk: Desk, profile: ModelProfile): void {
  const { turn, suspended, payer } = desk.chat.state;
  if (!profile.model.traits.localServer || turn || suspended || !payer) return;
  desk.chat.stage(desk.runtime.bus.lane("upkeep"), { ...snapshot(desk, profile, payer), kind: "warm" });
}

/** Asks for a renewal of an idle chat's cache if one is due, and else resolves to when one may be. */
export async function considerRenewal(desk: Desk, profile: ModelProfile): Promise<number | undefined> {
  const { chat, runtime } = desk;
  const { state, view } = chat;
  const { cacheStats, payer } = state;
  const inputs = costInputsOf(profile, state, view);
  const expiresAt = cacheExpiresAt(cacheStats);
  const isAnswered = view.items.some(({ kind }) => kind === "assistant") && view.editedFrom === undefined;
  if (!inputs || !payer || !isAnswered || state.fallback || state.renewedFor === expiresAt) return undefined;
  if (!shouldRenew(cacheStats, inputs)) {
    const at = renewalAt(cacheStats, inputs);
    return at !== undefined && at > inputs.now ? at : undefined;
  }
  state.renewedFor = expiresAt;
  chat.stage(runtime.bus.lane("upkeep"), { ...snapshot(desk, profile, payer), kind: "renew" });
  await chat.commit();
  return undefined;
}
