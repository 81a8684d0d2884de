import type { Sender } from "../../queue/messages.js";
import { closeDigestOffer } from "../agent/end-turn.js";
import { newSession, type Session } from "../chat/state.js";
import { raiseEpoch, startFlush } from "../compaction/start.js";
import { profileOf } from "../requests/profile.js";
import type { CommandContext, WriterCommand } from "./command.js";
import { stillRunning } from "./jobs.js";

export async function switchSession(context: CommandContext, session: Session, payer: Sender): Promise<void> {
  const { chat } = context;
  startFlush(context, await profileOf(context, chat.state), payer);
  const entries = await context.store.read(chat.id, session.number, session.activeFrom, session.lastSeq);
  raiseEpoch(context);
  closeDigestOffer(chat);
  chat.switchTo(session, entries);
}

export const newCommand: WriterCommand = {
  name: "new",
  description: "Start a fresh session",
  lane: "inbox",
  needs: "guest",
  async run(context, { sender, argument }) {
    const { session, sessions } = context.chat.state;
    const isUnused = session.lastSeq === 0;
    await switchSession(context, newSession(isUnused ? session.number : sessions + 1, Date.now()), sender);
    return [
      "✨ New session.",
      !isUnused && `The last one is stored: /resume ${session.number} returns to it.`,
      argument && "I have not read what followed /new: send it as a message.",
      stillRunning(await context.jobs.list(context.chat.id)),
    ]
      .filter(Boolean)
      .join(" ");
  },
};
