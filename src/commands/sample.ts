import { formatCount } from "../../common/format.js";
import { frameMessage } from "../attachments/frames.js";
import { contextTokens } from "../context/size.js";
import { sampleConversation } from "../model/offline/index.js";
import { renewPrefix } from "../requests/prefix.js";
import type { WriterCommand } from "./command.js";

/** Only in offline mode. */
export const sample: WriterCommand = {
  name: "sample",
  description: "Load a long sample conversation",
  lane: "inbox",
  needs: "guest",
  async run(context, { sender, at }) {
    const { chat } = context;
    const timeZone = context.settings.agents.defaults.userTimezone;
    if (!chat.state.session.lastSeq) await renewPrefix(context);
    const exchanges = sampleConversation();
    for (const { user: text, assistant } of exchanges) {
      const shown = frameMessage({ sender, text, at }, { timeZone, ownZone: chat.state.timeZone, group: false });
      chat.append({ kind: "user", sender, text, parts: [{ type: "text", text: shown }] }, at);
      chat.append({ kind: "assistant", content: [{ type: "text", text: assistant }] }, at);
    }
    chat.state.session.title ||= "Sample conversation";
    const size = formatCount(contextTokens(chat.view));
    return `Loaded ${exchanges.length} sample exchanges. The context is now ${size} tokens. Try /status, then /compact.`;
  },
};
