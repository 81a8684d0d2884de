// Maps besom's four levels of effort to the nearest setting that a model takes.
import type { BetaOutputConfig, BetaThinkingConfigParam } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { Effort } from "../../config/agent.js";
import type { ThinkingKind } from "../claude.js";
import type { FittedMessage } from "../history.js";

type ThinkingFields = { thinking?: BetaThinkingConfigParam; output_config?: BetaOutputConfig };

const BUDGETS = { low: 2048, medium: 8192, high: 16_384 };
const SMALLEST_BUDGET = 1024;

/** Such a model thinks by default, so asking for adaptive thinking changes nothing else. */
export const thinksByDefault = (kind: ThinkingKind): boolean =>
  ["always", "between-tools", "default-on"].includes(kind);

const LEAST: Record<ThinkingKind, ThinkingFields> = {
  always: { output_config: { effort: "low" } },
  "between-tools": { thinking: { type: "between_tools" } },
  "default-on": { thinking: { type: "disabled" } },
  "default-off": {},
  budget: {},
  compatible: { thinking: { type: "disabled" } },
  none: {},
};

/** The budget is fixed for a model, because changing it between calls invalidates the cached messages. */
export function thinkingFields(kind: ThinkingKind, effort: Effort | undefined, maxOutput: number): ThinkingFields {
  if (!effort || kind === "none") return {};
  if (effort === "off") return LEAST[kind];
  if (thinksByDefault(kind)) return { output_config: { effort } };
  if (kind === "default-off") return { thinking: { type: "adaptive" }, output_config: { effort } };
  const budget_tokens = Math.min(BUDGETS[effort], Math.floor(maxOutput / 2));
  return budget_tokens >= SMALLEST_BUDGET ? { thinking: { type: "enabled", budget_tokens } } : {};
}

/** With a budget, a tool loop must open with thinking, so it cannot be turned on in the middle of one. */
export function isLoopWithoutThinking(messages: FittedMessage[]): boolean {
  const asked = messages.findLastIndex(
    ({ role, content }) => role === "user" && !content.some(({ type }) => type === "result"),
  );
  const opening = messages[asked + 1];
  return opening !== undefined && opening.content[0]?.type !== "thinking";
}
