import { CommandError, type ControlCommand } from "./command.js";

/** Within one message on every platform. */
const MAX_CHARS = 1900;

export const search: ControlCommand = {
  name: "search",
  argument: "words",
  description: "Search all that this chat ever held",
  lane: "control",
  isSlow: true,
  needs: "member",
  async run({ memory, home, command: { argument: query, chat } }) {
    if (!query) throw new CommandError("Send /search <words>.");
    return memory.search({ chatId: chat.id, workspace: home.workspace(chat), query, maxChars: MAX_CHARS });
  },
};
