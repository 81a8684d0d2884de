// Progress updates. From Sonnet 5.5 on, what a model writes to the user between tool calls arrives as thinking blocks.
// They are empty unless the request asks for their text, yet the model believes that the user has read them.
import type { BetaContentBlock } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { AssistantBlock } from "../../context/messages.js";
import { withInstruction } from "../../context/prompt.js";
import type { ModelRequest, Usage } from "../../context/request.js";
import { type FittedBlock, isBlank } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";

/** Added to the system prompt where the endpoint cannot return progress updates. */
export const UPDATES_WARNING = "The user may not see what you write between tool calls.";

const REMINDER = "The user has seen nothing of what you wrote between your tool calls. Give your reply now.";

/** What the API puts in place of an update that was cut short. */
const INTERRUPTED = "This part of the response was interrupted before it finished.";

/** Use only if the request asked for updates. Otherwise a thinking block's text is a summary of the reasoning. */
export function updateIn(block: BetaContentBlock | undefined): string | undefined {
  const text = block?.type === "thinking" ? block.thinking : undefined;
  return text && !isBlank(text) && text.trim() !== INTERRUPTED ? text : undefined;
}

/** A text copy of an update, for users and other models. The empty `data` marks it as a copy. */
export const updateText = (text: string, model: string): AssistantBlock => ({
  type: "text",
  text,
  native: { model, data: [] },
});

const isUpdateText = (block: FittedBlock): boolean =>
  block.type === "text" && Array.isArray(block.native) && block.native.length === 0;

/** Drops each text copy whose original thinking block is still there, unless it ends the message or is marked. */
export function withUpdatesOnce(content: FittedBlock[]): FittedBlock[] {
  if (!content.some(isUpdateText)) return content;
  return content.flatMap((block, index) => {
    if (!isUpdateText(block)) return block;
    const isCopy = content[index - 1]?.type === "thinking" && index < content.length - 1 && !block.marked;
    return isCopy ? [] : { ...block, native: undefined };
  });
}

/** Whether the turn ends with no text, after a tool step in which the model may have written a hidden update. */
function mayHaveLostUpdate({ messages }: ModelRequest, { content, stop }: ModelReply): boolean {
  const step = new Set(messages.at(-2)?.content.map(({ type }) => type));
  return stop === "end" && content.length === 0 && step.has("call") && !step.has("text") && !step.has("native");
}

const addUsage = (first: Usage, second: Usage): Usage => ({
  ...second,
  input: first.input + second.input,
  cacheRead: first.cacheRead + second.cacheRead,
  cacheWrite5m: first.cacheWrite5m + second.cacheWrite5m,
  cacheWrite1h: first.cacheWrite1h + second.cacheWrite1h,
  output: first.output + second.output,
});

type Complete = (request: ModelRequest, options: CallOptions) => Promise<ModelReply>;

/** Asks once more when a turn would end with nothing for the user to read. Both calls are in the usage. */
export function retryingLostUpdates(complete: Complete): Complete {
  return async (request, options) => {
    const first = await complete(request, options);
    if (!mayHaveLostUpdate(request, first)) return first;
    const { messages } = withInstruction({ messages: request.messages, marks: [] }, REMINDER);
    const onUsage = (usage: Usage) => options.onUsage?.(addUsage(first.usage, usage));
    const second = await complete({ ...request, messages }, { ...options, onUsage });
    // The reminder is not stored, so thinking that is bound to it could never be sent back.
    const content = second.content.filter(({ type }) => type !== "thinking");
    return { ...second, content, usage: addUsage(first.usage, second.usage), measured: false, dollars: undefined };
  };
}
