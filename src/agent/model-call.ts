// What the model steps of a turn and of a delegated task have in common.

import { SetupError } from "../../common/errors.js";
import type { Settings } from "../config/schema.js";
import type { CallRecord, Projection } from "../context/entries.js";
import { planMediaRepair } from "../context/media.js";
import type { AssistantBlock } from "../context/messages.js";
import { promptSize } from "../context/request.js";
import type { View } from "../context/view.js";
import { projection } from "../context/view.js";
import { AccountError, BadMediaError, ModelError, RetryLaterError, StaleThinkingError } from "../model/errors.js";
import type { Model } from "../model/port.js";
import type { CallModel, ModelAnswer, ModelCall } from "../requests/caller.js";
import { BudgetError } from "../usage/port.js";

const MAX_PAUSES = 10;

/** A provider's own web search may pause a reply. The pieces are joined here, so no half of a message is stored. */
export async function callToTheEnd(callModel: CallModel, call: ModelCall): Promise<ModelAnswer> {
  const { request } = call;
  const content: AssistantBlock[] = [];
  for (let pauses = 0; ; pauses++) {
    const messages = pauses ? [...request.messages, { role: "assistant", content } as const] : request.messages;
    const answer = await callModel({ ...call, request: { ...request, messages } });
    const { reply } = answer;
    content.push(...reply.content);
    if (reply.stop !== "pause") return { ...answer, reply: { ...reply, content, measured: reply.measured && !pauses } };
    if (pauses === MAX_PAUSES) throw new ModelError("The provider's web search did not come to an end.");
  }
}

export function callRecord(model: Model, { estimate }: View, { reply, dollars }: ModelAnswer): CallRecord {
  const { usage, cleared, measured } = reply;
  return {
    model: model.ref,
    usage,
    dollars,
    promptTokens: measured ? promptSize(usage) : undefined,
    estimate,
    cleared,
  };
}

/** Its message is fit for the chat. */
export const isCallFailure = (error: unknown): error is ModelError | SetupError | BudgetError =>
  error instanceof ModelError || error instanceof SetupError || error instanceof BudgetError;

/** Another model may answer where this one did not. */
export const isDown = (error: unknown): boolean =>
  error instanceof RetryLaterError || error instanceof AccountError || error instanceof SetupError;

/** `current` is unset for the chat's own model. */
export function fallbackAfter({ agents }: Settings, current: string | undefined): string | undefined {
  const fallbacks = [...new Set(agents.defaults.model.fallbacks)];
  return fallbacks[current === undefined ? 0 : fallbacks.indexOf(current) + 1];
}

/** The edit that takes what the provider refused out of the view. Undefined if there is none to make. */
export function planRepair(view: View, error: unknown, midTurn: boolean): Projection | undefined {
  if (error instanceof BadMediaError) {
    const replacements = planMediaRepair(view, error.files);
    return replacements.length ? projection(view, "repair", replacements, midTurn) : undefined;
  }
  const thinks = view.items.some(
    (item) => item.kind === "assistant" && item.content.some(({ type }) => type === "thinking"),
  );
  return error instanceof StaleThinkingError && thinks ? projection(view, "repair", [], false) : undefined;
}
