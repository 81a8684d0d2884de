import { raiseEpoch } from "../compaction/start.js";
import type { Entry, Projection, Stamped } from "../context/entries.js";
import { buildView } from "../context/view.js";
import { planForgetting } from "../memory/forget/scrub.js";
import { FORGOTTEN } from "../memory/text/passages.js";
import { renewPrefix } from "../requests/prefix.js";
import type { CommandContext } from "./command.js";

const isForgetting = (entry: Entry): entry is Stamped<Projection> =>
  entry.kind === "projection" && entry.reason === "forget";

/** Makes the view hide what is forgotten now, and no more. Call it whenever old entries come back into view. */
export async function forgetInContext({ chat, memory }: CommandContext): Promise<void> {
  const forgotten = await memory.forgotten(chat.workspace, chat.id);
  const last = chat.entries.findLast(isForgetting);
  if (forgotten.isEmpty && !last) return;
  const { stamp, session } = chat.state;
  const replacements = await planForgetting(
    buildView(chat.entries.filter((entry) => !isForgetting(entry))),
    (entry, text) => forgotten.hidesStored({ chatId: chat.id, stamp, session: session.number, entry }, text),
  );
  const isSame = last
    ? last.supersedes && JSON.stringify(last.replacements) === JSON.stringify(replacements)
    : replacements.length === 0;
  if (!isSame)
    chat.appendEdit({
      kind: "projection",
      reason: "forget",
      replacements,
      supersedes: true,
      spoilsFrom: 0,
      midTurn: false,
    });
  if (forgotten.hidesFrom(session.startedAt, session.title)) session.title = FORGOTTEN;
}

/** After something was forgotten or taken back: the messages and the notes are shown as they now stand. */
export async function renewContext(context: CommandContext): Promise<void> {
  raiseEpoch(context);
  await forgetInContext(context);
  if (context.chat.state.session.lastSeq) await renewPrefix(context);
}
