// Some servers parse a call themselves, and pass on nothing of one that is broken. The same request would get the
// same slip, so the model is told through a call that stands for the lost one.

import type { ToolCall } from "../../context/messages.js";
import type { ModelRequest } from "../../context/request.js";
import type { Refusal } from "../failure.js";

const NAME = "unreadable_call";

export const blamesModelsCall = ({ code, message }: Refusal): boolean =>
  /tool_use_failed|(error parsing|failed to parse) tool call/i.test(`${code} ${message}`);

/** Undefined if the model has just been told, to no effect. */
export function unreadableCall({ messages }: ModelRequest): ToolCall | undefined {
  const last = messages.findLast(({ role }) => role === "assistant");
  if (last?.content.some((block) => block.type === "call" && block.name === NAME)) return undefined;
  return { type: "call", id: "", name: NAME, input: {}, inputError: "The server could not parse the tool call." };
}
