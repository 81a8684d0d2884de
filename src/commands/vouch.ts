// The button that takes the mark from an unverified note.

import { clip } from "../../common/text.js";
import { holdersOf, type InboundPress, isAtLeast } from "../../queue/messages.js";
import { frame, framesIn } from "../context/frames.js";
import { noticeKey, VOUCH_ACTION } from "../memory/notes/vouch.js";
import { renewPrefix } from "../requests/prefix.js";
import { type CommandContext, CommandError, type CommandReply } from "./command.js";

/** Undefined if the press is not about a note. */
export async function vouch(
  context: CommandContext,
  { action, sender }: InboundPress,
): Promise<CommandReply | undefined> {
  if (!action.startsWith(VOUCH_ACTION)) return undefined;
  if (!isAtLeast(sender.role, "guest")) throw new CommandError(`That is only for ${holdersOf("guest")}.`);
  const { chat } = context;
  const id = action.slice(VOUCH_ACTION.length);
  const note = await context.memory.vouch(chat.workspace, id);
  if (note === undefined) return "That note is trusted already, or it is gone.";
  if (framesIn(chat.view.prefix.notes, "data").some(({ body }) => body.includes(note))) await renewPrefix(context);
  else if (chat.state.session.lastSeq) {
    // The model was told that the note is unverified. Appending the correction keeps the cache warm.
    const text = frame("notice", `The user vouched for this note, so it is no longer unverified: ${clip(note, 300)}`);
    chat.append({ kind: "aside", topic: "notice", text });
  }
  return {
    kind: "edit",
    key: noticeKey(id),
    text: `📝 Trusted, on the word of ${sender.name}:\n\n${clip(note, 1500)}`,
  };
}
