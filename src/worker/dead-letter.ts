// What the worker gives up so that a chat can go on: one message that crashes it, or a history that it cannot use.

import type { Logger } from "pino";
import type { ReplyContext } from "../agent/context.js";
import { abandonRequest, failTurn } from "../agent/end-turn.js";
import { activeTurn, newSession } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { CancelContext } from "../compaction/start.js";
import { raiseEpoch } from "../compaction/start.js";

const TOLD = "⚠️ I had to set this aside: working on it crashed me several times. Please try it another way.";

/** Gives up the active turn, or else the first item in the inbox, and tells whoever sent it. */
export function deadLetter(context: ReplyContext & { log: Logger }): void {
  const { chat, log, meter } = context;
  const turn = activeTurn(chat.state);
  const [item] = chat.lease.items;
  if (turn) {
    const asked = chat.view.items.findLast((each) => each.kind === "user");
    chat.addDeadLetter({ from: turn.asker.name, text: asked?.entry.text ?? "", at: Date.now() });
    failTurn(context, TOLD);
    abandonRequest(chat, "The request above kept crashing the system, and was given up. Do not resume it.");
  } else if (item) {
    const { value } = item;
    if ("sender" in value) {
      const text = "text" in value ? value.text : value.kind === "command" ? `/${value.name} ${value.argument}` : "";
      chat.addDeadLetter({ from: value.sender.name, text, at: Date.now() });
      chat.say(value.address, { ...plain(TOLD), settles: [value.id] });
    }
    chat.done(item);
  }
  chat.afterCommit(() => {
    log.error("set aside work that kept crashing the worker");
    meter({ kind: "failure", of: "set-aside" });
  });
}

/** Leaves the session as it is stored, and goes on in a new one, which needs none of its entries. */
export function leaveSession(context: CancelContext): void {
  const { chat } = context;
  const { state } = chat;
  const [turn, left] = [activeTurn(state), state.session.number];
  raiseEpoch(context);
  chat.switchTo(newSession(state.sessions + 1, Date.now()), []);
  const text =
    "⚠️ I cannot read this conversation's history, so I have started a new session. Nothing was deleted: " +
    `once the owner has mended it, /resume ${left} returns there.${turn ? " Please send your last message again." : ""}`;
  chat.say(turn?.address ?? state.chat.address, { ...plain(text), settles: turn?.settles });
}
