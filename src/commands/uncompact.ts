import { formatCount } from "../../common/format.js";
import { raiseEpoch } from "../compaction/start.js";
import { contextTokens } from "../context/size.js";
import { renewPrefix } from "../requests/prefix.js";
import { profileOf } from "../requests/profile.js";
import { type CommandContext, CommandError, type WriterCommand } from "./command.js";
import { forgetInContext } from "./forget-context.js";

/** Brings back what the summary in use replaced. */
export async function takeCompactionBack(context: CommandContext): Promise<void> {
  const { chat } = context;
  const { session } = chat.state;
  const last = chat.view.summary?.entry;
  if (!last) throw new Error("There is no summary in use.");
  const earlier = await context.store.read(chat.id, session.number, last.previousFrom, session.activeFrom - 1);
  chat.activateFrom(last.previousFrom, earlier);
  chat.appendEdit({ kind: "undo", compaction: last.seq });
  session.compactions--;
  await forgetInContext(context);
  await renewPrefix(context);
}

export const uncompact: WriterCommand = {
  name: "uncompact",
  description: "Take the last compaction back",
  lane: "inbox",
  needs: "guest",
  async run(context) {
    const { chat } = context;
    const { session } = chat.state;
    const last = chat.view.summary?.entry;
    if (!last) return "There is no compaction to take back in this session.";
    const profile = await profileOf(context, chat.state);
    const before = contextTokens(chat.view);
    await takeCompactionBack(context);
    const after = contextTokens(chat.view);
    const fits = after <= profile.limits.fits;
    // Without its digest a chat is always full, so that must not stand in the way of taking one back.
    if (!fits && last.reason !== "digest") {
      const sizes = `${formatCount(after)} tokens, and at most ${formatCount(profile.limits.fits)} fit`;
      throw new CommandError(
        `The compaction stays: without it the context would be ${sizes}. /search finds what it summarised.`,
      );
    }
    raiseEpoch(context);
    session.uncompacted = true;
    const full = fits ? "" : " The chat is full again, so the next message needs a summary or a larger model.";
    return `↩️ The last compaction is taken back: ${formatCount(before)} → ${formatCount(after)} tokens.${full}`;
  },
};
