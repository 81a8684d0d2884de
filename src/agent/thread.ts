// Every message in a thread brings the thread's title and starter. The model is shown them whenever its view lacks them.

import { escapeXml } from "../../common/text.js";
import type { Thread } from "../../queue/messages.js";
import { titleOf } from "../attachments/frames.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { textOf } from "../context/messages.js";
import { scrubQuoted } from "../memory/forget/scrub.js";
import type { Memory } from "../memory/memory.js";

/** Leaves the thread on the first ask if the model has yet to be told of it, and takes it off all others. */
export async function withThreadOnce<Ask extends { kind: string; thread?: Thread }>(
  asks: Ask[],
  chat: ChatTransaction,
  memory: Memory,
): Promise<Ask[]> {
  const first = asks.find(({ thread }) => thread);
  if (!first?.thread) return asks;
  const forgotten = await memory.forgotten(chat.workspace, chat.id);
  const scrub = (text: string) => scrubQuoted(forgotten, text);
  const { title, starter } = first.thread;
  const thread = { title: scrub(title), starter: starter && { ...starter, text: scrub(starter.text) } };

  const attribute = ` thread="${escapeXml(titleOf(thread))}"`;
  const isKnown = chat.view.items.some(
    (item) => item.kind === "user" && textOf(item.parts.slice(0, 1)).split("\n", 1)[0]?.includes(attribute),
  );
  return asks.map((ask) => ({ ...ask, thread: ask === first && !isKnown ? thread : undefined }));
}
