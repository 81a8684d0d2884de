import type { WriterCommand } from "./command.js";
import { retract } from "./retract.js";

export const undo: WriterCommand = {
  name: "undo",
  description: "Take the last exchange back",
  lane: "inbox",
  needs: "member",
  async run(context, command) {
    const { name, remarks } = await retract(context, command, "undo");
    const { view, state } = context.chat;
    if (!view.summary && !view.items.some(({ kind }) => kind === "user")) state.session.title = "";
    return [`↩️ Taken back, with any answer: ${name}.`, ...remarks].join("\n\n");
  },
};
