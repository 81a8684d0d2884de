// When a chat has grown enough for an automatic compaction.
import type { Cut } from "./cut.js";
import type { Limits } from "./limits.js";
import { activeBytes, calibration, contextTokens } from "./size.js";
import { tokensOf, type View } from "./view.js";

/** About how long a flush and a summary take. */
const UPKEEP_MS = 120_000;

/** The size at which to start, so that a chat that goes on at its present pace is compacted by the limit. */
export function startsAt(view: View, limits: Limits, now: number): number {
  const recent = view.items.filter(({ entry }) => entry.at > now - UPKEEP_MS);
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
