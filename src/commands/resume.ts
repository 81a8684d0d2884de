import { counted } from "../../common/format.js";
import { OUTCOME_UNKNOWN, refuseCall } from "../agent/tool-step.js";
import { isLost } from "../context/lost.js";
import { newestStep } from "../context/view.js";
import { renewPrefix } from "../requests/prefix.js";
import { CommandError, type WriterCommand } from "./command.js";
import { forgetInContext } from "./forget-context.js";
import { numberIn } from "./format.js";
import { switchSession } from "./new.js";

export const resume: WriterCommand = {
  name: "resume",
  argument: "number",
  description: "Return to an earlier session",
  lane: "inbox",
  needs: "guest",
  async run(context, { argument, sender }) {
    const { chat } = context;
    const current = chat.state.session.number;
    if (numberIn(argument) === current) return `Session ${current} is the current one.`;
    const closed = ((await context.store.sessions(chat.id))?.sessions ?? []).filter(({ number }) => number !== current);
    const session = argument
      ? closed.find(({ number }) => number === numberIn(argument))
      : closed.toSorted((a, b) => a.updatedAt - b.updatedAt).at(-1);
    if (!session)
      throw new CommandError(`There is no ${argument ? "such" : "earlier"} session. /sessions lists them by number.`);
    await switchSession(context, session, sender);
    // A session that was left after a fault may end in the middle of a step.
    for (const call of newestStep(chat.view.items).open) refuseCall(chat, call, OUTCOME_UNKNOWN);
    await forgetInContext(context);
    await renewPrefix(context);
    const lost = chat.entries.filter(isLost).length;
    const gap = lost ? `\n⚠️ ${counted(lost, "line")} of its archive cannot be read. \`besom doctor\` says where.` : "";
    return `↩️ Back in session ${session.number}${session.title ? `: ${session.title}` : "."}${gap}`;
  },
};
