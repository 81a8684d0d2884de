// Holds what any provider wrote to the promises of `ModelReply`.
import { randomBytes } from "node:crypto";
import { wellFormed } from "../common/json.js";
import { isBlank } from "./history.js";
import type { AssistantBlock, ModelReply, ModelRequest } from "./port.js";

/** Why the provider says that it stopped. Whether tools are wanted is read from the content, as servers differ. */
export type Ending = Exclude<ModelReply["stop"], "tools">;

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
    if (taken.has(call.id)) call.id = `call_${randomBytes(12).toString("hex")}`;
    taken.add(call.id);
  }
  return { content, stop: "tools" };
}

/** A count as a server gave it, which may be not at all. */
export const tally = (value: unknown): number => (typeof value === "number" && value > 0 ? Math.round(value) : 0);

/** The share of the output that is not in plain view, for servers that do not count thinking apart. */
export const hiddenTokens = (output: number, visibleCharacters: number): number =>
  Math.max(0, output - Math.ceil(visibleCharacters / 4));
