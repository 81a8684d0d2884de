// Takes a session out of a chat's state: for `besom sessions delete`, and again if Redis has lost that deletion.

import { randomUUID } from "node:crypto";
import type { Interrupts } from "../../chat/interrupts.js";
import { activeTurn, type ChatState, newSession } from "../../chat/state.js";
import { plain } from "../../chat/store/batch.js";
import { OVERHEARD } from "../../chat/transcripts.js";
import { type CancelContext, raiseEpoch } from "../../compaction/start.js";

const DROPPED = "⚠️ This session was deleted while I was answering. Please send your message again.";

/** Stops this turn alone: every message that waits has a higher order. */
export function abortTurn(interrupts: Interrupts, state: ChatState): void {
  const turn = activeTurn(state);
  if (turn) interrupts.send({ chatId: state.chat.id, kind: "stop", order: turn.order + 1 });
}

export function removeSession(context: CancelContext, number: number): void {
  const { chat, interrupts } = context;
  const { state } = chat;
  raiseEpoch(context);
  state.stamp = randomUUID();
  if (number === OVERHEARD) state.overheard = { lastSeq: 0, archivedSeq: 0, joinedSeq: 0 };
  if (number === state.session.number) {
    abortTurn(interrupts, state);
    const { turn } = state;
    if (turn?.phase.kind === "approval")
      chat.say(turn.address, { kind: "edit", key: `approval-${turn.phase.id}`, text: "Withdrawn." });
    if (turn) chat.say(turn.address, { ...plain(DROPPED), settles: turn.settles });
    state.forgetting = undefined;
    chat.switchTo(newSession(state.sessions + 1, Date.now()), []);
  }
  chat.deleteSession(number);
  // A report may hold a summary of the session.
  chat.done(...chat.lease.items.filter(({ value }) => value.kind === "report"));
}
