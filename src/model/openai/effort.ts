import type { Effort } from "../../config/agent.js";

export type EffortLevel = "none" | "minimal" | "low" | "medium" | "high";

/** The API's levels for each of besom's, nearest first. */
export const NEAREST_LEVELS: Record<Effort, EffortLevel[]> = {
  off: ["none", "minimal", "low"],
  low: ["low", "minimal", "medium"],
  medium: ["medium", "high", "low"],
  high: ["high", "medium"],
};

/** Undefined leaves the choice to the model. */
export const nearestLevel = (effort: Effort | undefined, refused: readonly EffortLevel[]): EffortLevel | undefined =>
  effort && NEAREST_LEVELS[effort].find((level) => !refused.includes(level));
