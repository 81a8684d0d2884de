// Holds what any provider wrote to the promises of `ModelReply`.
import { randomBytes } from "node:crypto";
import { isRecord, parseJson, wellFormed } from "../../common/json.js";
import type { AssistantBlock, ToolCall } from "../context/messages.js";
import type { ModelRequest } from "../context/request.js";
import { abridge } from "../context/tokens.js";
import { isBlank } from "./history.js";
import type { ModelReply } from "./port.js";

/** Why the provider says that it stopped. Whether tools are wanted is read from the content, as servers differ. */
export type Ending = Exclude<ModelReply["stop"], "tools">;

const QUOTED_TOKENS = 200;

/** Reads a call's arguments from their JSON text, which may be missing, encoded twice, or broken. */
export function readArguments(json: string): Pick<ToolCall, "input" | "inputError"> {
  const once = isBlank(json) ? null : parseJson(json);
  if (typeof once === "string") return readArguments(once);
  if (isRecord(once)) return { input: once };
  if (once === null || (Array.isArray(once) && once.length === 0)) return { input: {} };
  const fault = once === undefined ? "valid JSON" : "a JSON object";
  return { input: {}, inputError: `The arguments were not ${fault}: ${abridge(json, QUOTED_TOKENS)}` };
}

/** An id that ends in a count keeps its form, which the model may depend on. Nine letters or digits suit any server. */
function anotherId(id: string): string {
  const next = id.replace(/(?<=[:_])\d{1,9}$/, (count) => `${Number(count) + 1}`);
  return next === id ? randomBytes(5).toString("hex").slice(1) : next;
}

export function settle(
  written: AssistantBlock[],
  ending: Ending,
  request: ModelRequest,
): Pick<ModelReply, "content" | "stop"> {
  if (ending === "refusal") return { content: [], stop: "refusal" };
  const cutShort = ending === "length" || ending === "window";
  const content = wellFormed(written).filter((block) =>
    block.type === "text" ? !isBlank(block.text) : !(block.type === "call" && cutShort),
  );
  // Thinking that led to nothing cannot end a message.
  while (content.at(-1)?.type === "thinking") content.pop();

  const calls = content.filter((block) => block.type === "call");
  if (calls.length === 0) return { content, stop: ending };

  // Some servers give no ids, or count from zero in every reply.
  const taken = new Set([""]);
  for (const message of request.messages) {
    for (const block of message.content) if (block.type === "call") taken.add(block.id);
  }
  for (const call of calls) {
    while (taken.has(call.id)) call.id = anotherId(call.id);
    taken.add(call.id);
  }
  return { content, stop: "tools" };
}

/** A count as a server gave it, which may be not at all. */
export const tally = (value: unknown): number => (typeof value === "number" && value > 0 ? Math.round(value) : 0);

/** The share of the output that is not in plain view, for servers that do not count thinking apart. */
export const hiddenTokens = (output: number, visibleCharacters: number): number =>
  Math.max(0, output - Math.ceil(visibleCharacters / 4));
