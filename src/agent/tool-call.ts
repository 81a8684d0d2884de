// Checks and runs one tool call. Whatever goes wrong becomes a result that the model can read.

import { clip } from "../../common/text.js";
import { holdersOf, isAtLeast } from "../../queue/messages.js";
import type { ToolCall } from "../context/messages.js";
import { coerceInput } from "../tools/coerce.js";
import { type PreparedCall, says, type Tool, type ToolContext, type ToolOutcome } from "../tools/core/port.js";
import { intendedCall } from "../tools/mcp/lookup.js";
import type { Toolbox } from "../tools/toolbox.js";

export type ReadyCall = PreparedCall & Pick<Tool, "needs" | "repeatable"> & { call: ToolCall };

const failure = (error: unknown): ToolOutcome =>
  says(clip(error instanceof Error ? error.message : String(error), 2000) || "The tool failed.", { isError: true });

/** The asker's rights are checked here, at each call. Its `run` throws only on abort. */
export async function prepareCall(
  toolbox: Pick<Toolbox, "find" | "mediaQuota" | "transcribe">,
  call: ToolCall,
  given: Omit<ToolContext, "mediaQuota" | "transcribe">,
): Promise<ReadyCall> {
  const context = { ...given, mediaQuota: toolbox.mediaQuota, transcribe: toolbox.transcribe };
  const failed = (error: unknown): ToolOutcome => {
    context.signal.throwIfAborted();
    return failure(error);
  };
  try {
    if (call.inputError)
      throw new Error(`Not run. ${call.inputError}\nMake the call again, with one valid JSON object.`);
    const { name, input } = intendedCall(call);
    const tool = await toolbox.find(name);
    if (!tool) throw new Error(`There is no tool named ${name} at present.`);
    const { repeatable } = tool;
    const needs = tool.isMemberTool && context.chat.memberTools ? "member" : tool.needs;
    if (!isAtLeast(context.asker.role, needs)) {
      throw new Error(`Not run: ${name} is only for ${holdersOf(needs)}.`);
    }
    const prepared = await tool.prepare(coerceInput(input, tool.definition.inputSchema), context);
    return { ...prepared, call, needs, repeatable, run: async () => prepared.run().catch(failed) };
  } catch (error) {
    const outcome = failed(error);
    return { call, needs: "member", repeatable: true, progress: "", run: async () => outcome };
  }
}
