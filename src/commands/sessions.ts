// /new, /sessions and /resume.

import { localTime } from "../../common/dates.js";
import { counted } from "../../common/format.js";
import type { Sender } from "../../queue/messages.js";
import { closeDigestOffer, OUTCOME_UNKNOWN, refuseCall } from "../agent/close.js";
import type { Desk } from "../agent/desk.js";
import { profileOf } from "../agent/profile.js";
import { renewPrefix } from "../agent/setup.js";
import { newSession, type Session } from "../chat/state.js";
import { raiseEpoch, startFlush } from "../compaction/start.js";
import { isLost } from "../context/lost.js";
import { newestStep } from "../context/view.js";
import { FORGOTTEN } from "../memory/text/passages.js";
import { CommandError, type ControlCommand, type WriterCommand } from "./command.js";
import { forgetInContext } from "./forget-context.js";
import { numberIn } from "./format.js";

const LISTED = 30;

async function goOnWith(desk: Desk, session: Session, payer: Sender): Promise<void> {
  const { chat, runtime } = desk;
  startFlush(desk, await profileOf(runtime, chat.state), payer);
  const entries = await runtime.store.read(chat.id, session.number, session.activeFrom, session.lastSeq);
  raiseEpoch(desk);
  if (chat.state.suspended) closeDigestOffer(desk, chat.state.suspended);
  chat.switchTo(session, entries);
}

export const fresh: WriterCommand = {
  name: "new",
  description: "Start a fresh session",
  lane: "inbox",
  needs: "guest",
  async run(desk, { sender, argument }) {
    const { session, sessions } = desk.chat.state;
    const isUnused = session.lastSeq === 0;
    await goOnWith(desk, newSession(isUnused ? session.number : sessions + 1, Date.now()), sender);
    return [
      "✨ New session.",
      !isUnused && `The last one is stored: /resume ${session.number} returns to it.`,
      argument && "I have not read what followed /new: send it as a message.",
    ]
      .filter(Boolean)
      .join(" ");
  },
};

export const sessions: ControlCommand = {
  name: "sessions",
  description: "List this chat's sessions",
  lane: "control",
  needs: "member",
  async run({ runtime, state }) {
    const all = (await runtime.store.sessions(state.chat.id))?.sessions ?? [state.session];
    const forgotten = await runtime.memory.forgotten(runtime.home.workspace(state.chat), state.chat.id);
    const lines = all.slice(-LISTED).map(({ number, startedAt, title, compactions }) => {
      const when = localTime(startedAt, runtime.settings.agents.defaults.userTimezone);
      const notes = [
        when,
        compactions && counted(compactions, "compaction"),
        number === state.session.number && "current",
      ];
      return `${number}. ${forgotten.hidesFrom(startedAt, title) ? FORGOTTEN : title || "(empty)"} (${notes.filter(Boolean).join(", ")})`;
    });
    const older = all.length > LISTED ? [`… and ${all.length - LISTED} older.`] : [];
    return [...lines.reverse(), ...older, "/resume <number> returns to one."].join("\n");
  },
};

export const resume: WriterCommand = {
  name: "resume",
  argument: "number",
  description: "Return to an earlier session",
  lane: "inbox",
  needs: "guest",
  async run(desk, { argument, sender }) {
    const { chat, runtime } = desk;
    const current = chat.state.session.number;
    if (numberIn(argument) === current) return `Session ${current} is the current one.`;
    const closed = ((await runtime.store.sessions(chat.id))?.sessions ?? []).filter(({ number }) => number !== current);
    const session = argument
      ? closed.find(({ number }) => number === numberIn(argument))
      : closed.toSorted((a, b) => a.updatedAt - b.updatedAt).at(-1);
    if (!session)
      throw new CommandError(`There is no ${argument ? "such" : "earlier"} session. /sessions lists them by number.`);
    await goOnWith(desk, session, sender);
    // A session that was left after a fault may end in the middle of a step.
    for (const call of newestStep(chat.view.items).open) refuseCall(desk, call, OUTCOME_UNKNOWN);
    await forgetInContext(desk);
    await renewPrefix(desk);
    const lost = chat.entries.filter(isLost).length;
    const gap = lost ? `\n⚠️ ${counted(lost, "line")} of its archive cannot be read. \`besom doctor\` says where.` : "";
    return `↩️ Back in session ${session.number}${session.title ? `: ${session.title}` : "."}${gap}`;
  },
};
