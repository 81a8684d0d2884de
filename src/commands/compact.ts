import { formatCount } from "../../common/format.js";
import { tail } from "../../common/text.js";
import { cutFocus } from "../compaction/instructions.js";
import { startCompaction } from "../compaction/start.js";
import { calibration } from "../context/size.js";
import { tokensOf } from "../context/view.js";
import { usualCut } from "../requests/cost-inputs.js";
import { profileOf } from "../requests/profile.js";
import type { WriterCommand } from "./command.js";
import { goOnWithDigest } from "./digest.js";

export const compact: WriterCommand = {
  name: "compact",
  argument: "focus",
  description: "Summarise the older part of the conversation",
  lane: "inbox",
  needs: "guest",
  onPress: goOnWithDigest,
  async run(context, { id, address, argument, sender }) {
    const { view, state } = context.chat;
    const profile = await profileOf(context, state);
    const cut = usualCut(view, profile);
    if (!cut) {
      const size = formatCount(tokensOf(view.items) * calibration(view));
      return `🧹 Nothing to compact: the newest messages always stay word for word, and these ${size} tokens are all among them (compaction.keepRecentTokens).`;
    }
    const focus = cutFocus(argument);
    const unused =
      focus.length < argument.length ? ` The focus was too long, and is used up to "…${tail(focus, 40)}".` : "";
    const command = { id, address, notice: `🧹 Compacting in the background. You can go on writing.${unused}` };
    startCompaction(context, profile, { reason: "manual", cut, payer: sender, focus, command });
    return undefined;
  },
};
