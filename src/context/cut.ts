// When to compact, and where to cut the history into a part to summarise and a tail that stays word for word.

import { sum } from "../../common/compute.js";
import { type Limits, tailRoom } from "./limits.js";
import { activeBytes, calibration, contextTokens, itemBytes } from "./size.js";
import { type Item, startsTurn, tokensOf, type View } from "./view.js";

/** A turn is kept whole if that makes the tail no more than this much longer. */
const WHOLE_TURN_SLACK = 1.1;
/** The tail may exceed its budget by this factor in order to start at a message boundary. */
const TAIL_OVERSHOOT = 1.4;

export type Cut = {
  /** The first item that stays. */
  keepFrom: number;
  /** In real tokens. */
  summarisedTokens: number;
  keptTokens: number;
};

/** The index from which the newest items add up to at least `amount`. */
function reachBack(items: readonly Item[], amount: number, size: (item: Item) => number): number {
  let index = items.length;
  for (let total = 0; index > 0 && total < amount; ) total += size(items[--index] as Item);
  return index;
}

/** After an overflow the estimate is suspect, so each attempt halves what is kept, down to the newest step. */
export function overflowCut(view: View, limits: Limits, keepRecentTokens: number, attempt: number): Cut | undefined {
  const keep = Math.min(keepRecentTokens, (tokensOf(view.items) * calibration(view)) / 2 ** attempt);
  return chooseCut(view, limits, keep) ?? chooseCut(view, limits, 0);
}

/** Undefined if there is nothing worth summarising. */
export function chooseCut(view: View, limits: Limits, keepRecentTokens: number): Cut | undefined {
  const { items } = view;
  const ratio = calibration(view);
  const room = tailRoom(limits, view.prefixTokens * ratio) / ratio;
  const keep = Math.min(keepRecentTokens / ratio, room);
  const tokens = ({ tokens }: Item) => tokens;
  const tailFrom = (index: number) => tokensOf(items.slice(index));
  // The tail never starts with a result, which would separate it from its call.
  const isBoundary = (item: Item) => item.kind !== "result";
  const boundaryUpTo = (last: number) => items.findLastIndex((item, index) => index <= last && isBoundary(item));

  let index = boundaryUpTo(reachBack(items, keep, tokens));
  const turnStart = items.findLastIndex((_, each) => each <= index && startsTurn(items, each));
  const splitsSteps = items.slice(Math.max(0, turnStart), index).some(({ kind }) => kind === "assistant");
  if (turnStart >= 0 && (!splitsSteps || tailFrom(turnStart) <= keep * WHOLE_TURN_SLACK)) index = turnStart;

  const tooLongFrom = (amount: number, size: (item: Item) => number) =>
    sum(items, size) > amount ? reachBack(items, amount, size) : -1;
  const tooLong = Math.max(
    tooLongFrom(room * TAIL_OVERSHOOT, tokens),
    limits.maxBytes ? tooLongFrom(limits.maxBytes / 2, itemBytes) : -1,
  );
  if (index <= tooLong) {
    const next = items.findIndex((item, each) => each > tooLong && isBoundary(item));
    index = next < 0 ? boundaryUpTo(items.length) : next;
  }

  const first = items[index];
  const summarised = items.slice(0, Math.max(0, index));
  const summarisedTokens = tokensOf(summarised) * ratio;
  // A summary repeats an unanswered request word for word, so cutting off only that would free nothing.
  const onlyRequest = summarised.every(({ kind }) => kind !== "assistant") && summarisedTokens <= limits.messageBudget;
  if (!first || onlyRequest) return undefined;
  return { keepFrom: first.seq, summarisedTokens, keptTokens: tailFrom(index) * ratio };
}

/** About how long a flush and a summary take. */
const COMPACTION_MS = 120_000;

/** The size at which to start, so that a chat that goes on at its present pace is compacted by the limit. */
export function startsAt(view: View, limits: Limits, now: number): number {
  const recent = view.items.filter(({ entry }) => entry.at > now - COMPACTION_MS);
  const lead = Math.max(tokensOf(recent) * calibration(view), limits.window / 50);
  return Math.max(limits.earliest, Math.floor(limits.limit - lead));
}

export function thresholdReached(view: View, limits: Limits, startAt: number): "limit" | "bytes" | undefined {
  if (contextTokens(view) >= startAt) return "limit";
  if (limits.maxBytes && activeBytes(view) >= limits.maxBytes) return "bytes";
  return undefined;
}

/** A compaction that frees next to nothing would be due again at once. */
export const freesEnough = (cut: Cut, limits: Limits): boolean => cut.summarisedTokens >= limits.summaryBudget / 2;
