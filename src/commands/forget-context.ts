import { raiseEpoch } from "../compaction/start.js";
import { isLost } from "../context/lost.js";
import { forgettingEdit } from "../memory/forget/edit.js";
import { FORGOTTEN } from "../memory/text/passages.js";
import { renewPrefix } from "../requests/prefix.js";
import type { CommandContext } from "./command.js";

/** Makes the view hide what is forgotten now, and no more. Call it whenever old entries come back into view. */
export async function forgetInContext({ chat, memory }: CommandContext): Promise<void> {
  const forgotten = await memory.forgotten(chat.workspace, chat.id);
  const { stamp, session } = chat.state;
  const edit = await forgettingEdit(chat.entries, forgotten, { chatId: chat.id, stamp, session: session.number });
  if (edit) chat.appendEdit(edit);
  if (forgotten.hidesFrom(session.startedAt, session.title)) session.title = FORGOTTEN;
  chat.state.forgotWithGaps = chat.entries.some(isLost) || undefined;
}

/** A damaged file may have lost the entry that hid some text, and a mended one brings back entries that hold it. */
export async function forgetAfterDamage(context: CommandContext): Promise<void> {
  const { state, entries } = context.chat;
  if (state.forgotWithGaps || entries.some(isLost)) await forgetInContext(context);
}

/** After something was forgotten or taken back: the messages and the notes are shown as they now stand. */
export async function renewContext(context: CommandContext): Promise<void> {
  raiseEpoch(context);
  await forgetInContext(context);
  if (context.chat.state.session.lastSeq) await renewPrefix(context);
}
