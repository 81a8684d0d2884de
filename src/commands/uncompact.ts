import { formatCount } from "../../common/format.js";
import { profileOf } from "../agent/profile.js";
import { edit, renewPrefix } from "../agent/setup.js";
import { raiseEpoch } from "../compaction/start.js";
import { contextTokens } from "../context/size.js";
import { CommandError, type WriterCommand } from "./command.js";
import { forgetInContext } from "./forget-context.js";

export const uncompact: WriterCommand = {
  name: "uncompact",
  description: "Take the last compaction back",
  lane: "inbox",
  needs: "guest",
  async run(desk) {
    const { chat, runtime } = desk;
    const { session } = chat.state;
    const last = chat.view.summary?.entry;
    if (!last) return "There is no compaction to take back in this session.";
    const profile = await profileOf(runtime, chat.state);
    const before = contextTokens(chat.view);
    const earlier = await runtime.store.read(chat.id, session.number, last.previousFrom, session.activeFrom - 1);
    chat.activateFrom(last.previousFrom, earlier);
    edit(chat, { kind: "undo", compaction: last.seq });
    await forgetInContext(desk);
    await renewPrefix(desk);
    const after = contextTokens(chat.view);
    const fits = after <= profile.limits.fits;
    // A digest is only ever made of a chat that is full.
    if (!fits && last.reason !== "digest") {
      const sizes = `${formatCount(after)} tokens, and at most ${formatCount(profile.limits.fits)} fit`;
      throw new CommandError(
        `The compaction stays: without it the context would be ${sizes}. /search finds what it summarised.`,
      );
    }
    raiseEpoch(desk);
    session.compactions--;
    session.uncompacted = true;
    const full = fits ? "" : " The chat is full again, so the next message needs a summary or a larger model.";
    return `↩️ The last compaction is taken back: ${formatCount(before)} → ${formatCount(after)} tokens.${full}`;
  },
};
