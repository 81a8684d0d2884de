// Puts a streamed message together. The SDK's own helper fails the whole reply on a gateway's second `message_start`
// and on some invalid tool input, and completes other invalid input by guessing.
import type {
  BetaContentBlock,
  BetaMessage,
  BetaRawContentBlockDelta,
  BetaRawMessageStreamEvent,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";

/** A tool's `input` is left as the text that the model wrote. */
function extend(block: BetaContentBlock, delta: BetaRawContentBlockDelta): void {
  if (delta.type === "input_json_delta" && "input" in block) {
    block.input = (typeof block.input === "string" ? block.input : "") + delta.partial_json || block.input;
  } else if (block.type === "text") {
    if (delta.type === "text_delta") block.text = (block.text ?? "") + delta.text;
    if (delta.type === "citations_delta") block.citations = [...(block.citations ?? []), delta.citation];
  } else if (block.type === "thinking") {
    if (delta.type === "thinking_delta") block.thinking = (block.thinking ?? "") + delta.thinking;
    if (delta.type === "signature_delta") block.signature = delta.signature;
  }
}

const given = <Fields extends object>(fields: Fields | undefined) =>
  Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value !== null));

/** Undefined if the stream ends before the message does. */
export async function assemble(
  events: AsyncIterable<BetaRawMessageStreamEvent>,
  onEvent: (event: BetaRawMessageStreamEvent, message: BetaMessage) => void,
): Promise<BetaMessage | undefined> {
  let message: BetaMessage | undefined;
  let hasEnded = false;
  const open = new Map<number, BetaContentBlock>();
  for await (const event of events) {
    if (event.type === "message_start") message = { ...event.message, content: message?.content ?? [] };
    if (!message) continue;
    const block = "index" in event ? open.get(event.index) : undefined;
    switch (event.type) {
      case "content_block_start":
        open.set(event.index, event.content_block);
        message.content.push(event.content_block);
        break;
      case "content_block_delta":
        if (block) extend(block, event.delta);
        break;
      case "content_block_stop":
        if (event.incomplete) message.content = message.content.filter((each) => each !== block);
        break;
      case "message_delta":
        Object.assign(message, given(event.delta), given({ context_management: event.context_management }));
        message.usage = { ...message.usage, ...given(event.usage) };
        break;
      case "message_stop":
        hasEnded = true;
    }
    onEvent(event, message);
  }
  return hasEnded ? message : undefined;
}
