// From Sonnet 5.5 on, what a model writes to the user between tool calls comes as thinking blocks. They are empty
// unless the request asks for their text, and the model believes that the user has read them.
import type { BetaContentBlock } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { AssistantBlock } from "../../context/messages.js";
import { withInstruction } from "../../context/prompt.js";
import type { ModelRequest, Usage } from "../../context/request.js";
import { type FittedBlock, isBlank } from "../history.js";
import type { CallOptions, ModelReply } from "../port.js";

/** For an endpoint that cannot be asked for the notes. */
export const NOTES_WARNING = "The user may not see what you write between tool calls.";

const REMINDER = "The user has seen nothing of what you wrote between your tool calls. Give your reply now.";

/** What the API puts in place of a note that was cut short. */
const INTERRUPTED = "This part of the response was interrupted before it finished.";

/** Only for a reply that was asked for its notes. In any other, thinking with text is a summary of the reasoning. */
export function noteIn(block: BetaContentBlock | undefined): string | undefined {
  const text = block?.type === "thinking" ? block.thinking : undefined;
  return text && !isBlank(text) && text.trim() !== INTERRUPTED ? text : undefined;
}

/** The copy of a note that users and other models read. Its own model gets no blocks for it, as it has the original. */
export const noteText = (text: string, model: string): AssistantBlock => ({
  type: "text",
  text,
  native: { model, data: [] },
});

const isNoteText = (block: FittedBlock): boolean =>
  block.type === "text" && Array.isArray(block.native) && block.native.length === 0;

/** Leaves out each note's copy, unless its thinking block is gone or nothing else would end the message. */
export function withNotesOnce(content: FittedBlock[]): FittedBlock[] {
  return content.flatMap((block, index) => {
    if (!isNoteText(block)) return block;
    const isCopy = content[index - 1]?.type === "thinking" && index < content.length - 1 && !block.marked;
    return isCopy ? [] : { ...block, native: undefined };
  });
}

/** Whether the model ends its turn without a word, after a step in which it may have written a note. */
function mayHaveLostNote({ messages }: ModelRequest, { content, stop }: ModelReply): boolean {
  const step = new Set(messages.at(-2)?.content.map(({ type }) => type));
  return stop === "end" && content.length === 0 && step.has("call") && !step.has("text") && !step.has("native");
}

const plus = (first: Usage, second: Usage): Usage => ({
  ...second,
  input: first.input + second.input,
  cacheRead: first.cacheRead + second.cacheRead,
  cacheWrite5m: first.cacheWrite5m + second.cacheWrite5m,
  cacheWrite1h: first.cacheWrite1h + second.cacheWrite1h,
  output: first.output + second.output,
});

type Complete = (request: ModelRequest, options: CallOptions) => Promise<ModelReply>;

/** Asks once more when a turn would end with nothing for the user to read. Both calls are in the usage. */
export function askingAfterLostNotes(complete: Complete): Complete {
  return async (request, options) => {
    const first = await complete(request, options);
    if (!mayHaveLostNote(request, first)) return first;
    const { messages } = withInstruction({ messages: request.messages, marks: [] }, REMINDER);
    const onUsage = (usage: Usage) => options.onUsage?.(plus(first.usage, usage));
    const second = await complete({ ...request, messages }, { ...options, onUsage });
    // The reminder is not stored, so thinking that is bound to it could never be sent back.
    const content = second.content.filter(({ type }) => type !== "thinking");
    return { ...second, content, usage: plus(first.usage, second.usage), measured: false, dollars: undefined };
  };
}
