import type { InboundMessage } from "../../queue/messages.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { scrubQuoted } from "../memory/forget/scrub.js";
import type { Memory } from "../memory/memory.js";

/** An edit gets its earlier text when it arrives, and a /forget may run while it waits. */
export async function withEarlierTextScrubbed(
  message: InboundMessage,
  chat: ChatTransaction,
  memory: Memory,
): Promise<InboundMessage> {
  const { before } = message;
  if (!before) return message;
  const forgotten = await memory.forgotten(chat.workspace, chat.id);
  return { ...message, before: { ...before, text: scrubQuoted(forgotten, before.text) } };
}
