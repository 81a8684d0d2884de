// Gathers the sizes and prices by which the economy decides.

import { activeTurn, type ChatState } from "../chat/state.js";
import { clearingOutlook } from "../context/clearing.js";
import { type Cut, chooseCut } from "../context/cut.js";
import type { CostInputs } from "../context/economy/cache-stats.js";
import { calibration, contextTokens } from "../context/size.js";
import { clearedByServer, tokensOf, type View } from "../context/view.js";
import { clearingFor, type ModelProfile } from "./profile.js";

const FIRST_SUMMARY_TOKENS = 1500;

/** The context's size with a summary of `summaryTokens` in place of all before `keepFrom`. */
function sizeAfter(view: View, keepFrom: number, summaryTokens: number): number {
  const kept = tokensOf(view.items.filter(({ seq }) => seq >= keepFrom));
  return Math.ceil((view.prefixTokens + summaryTokens + kept) * calibration(view));
}

/** The context's size if the summary that is ready were applied. Undefined if none is ready. */
export const sizeWithCandidate = (view: View, { compaction }: ChatState): number | undefined =>
  compaction?.phase.kind === "ready" ? sizeAfter(view, compaction.keepFrom, compaction.phase.tokens) : undefined;

export const usualCut = (view: View, { limits, settings }: ModelProfile): Cut | undefined =>
  chooseCut(view, limits, settings.compaction.keepRecentTokens);

/** Undefined if the economy is off, or the model is free. */
export function costInputsOf(profile: ModelProfile, state: ChatState, view: View): CostInputs | undefined {
  const { model, settings, heartbeatMs } = profile;
  const shownTokens = contextTokens(view);
  const prices = model.prices(shownTokens);
  if (!settings.economy.enabled || !prices?.input) return undefined;
  const promptTokens = shownTokens + clearedByServer(view).tokens;
  const clearing = clearingFor(profile, view);
  const cut = usualCut(view, profile);
  // To save money, the newest `keepRecentTokens` are never summarised, though a full window may demand it.
  const mayCut = cut && cut.keptTokens >= settings.compaction.keepRecentTokens;
  const floor = mayCut ? sizeAfter(view, cut.keepFrom, view.summary?.tokens ?? FIRST_SUMMARY_TOKENS) : promptTokens;
  return {
    now: Date.now(),
    prices,
    cache: model.traits.cache,
    ttls: model.traits.cacheTtls,
    promptTokens,
    floorTokens: Math.min(floor, promptTokens),
    candidateTokens: sizeWithCandidate(view, state),
    flushes: settings.compaction.memoryFlush.enabled,
    inToolLoop: Boolean(activeTurn(state)?.steps),
    heartbeatMs,
    clearing: clearing && clearingOutlook(view, clearing),
  };
}
