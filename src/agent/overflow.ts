// What a turn does when its next request cannot fit, or is refused for something in the history.

import { hasOverflowed } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { type ApplyContext, applyCandidate } from "../compaction/apply.js";
import { startCompaction } from "../compaction/start.js";
import { overflowCut } from "../context/cut.js";
import { planMediaShedding } from "../context/media.js";
import { planSqueeze } from "../context/prune.js";
import { contextTokens } from "../context/size.js";
import { projection } from "../context/view.js";
import { BadMediaError } from "../model/errors.js";
import type { ModelProfile } from "../requests/profile.js";
import type { ReplyContext } from "./context.js";
import { failTurn } from "./end-turn.js";
import { planRepair } from "./model-call.js";

const MAX_RECOVERIES = 3;
const STILL_TOO_LONG =
  "⚠️ The request is too long for the model, and compaction could not make it fit. " +
  "Nothing is lost, your message included. Send /new to start afresh, or pick a model with a larger window.";
const MEDIA_SHED = "The attachments are too much for the model at once, so I have left out the oldest of them.";

export const needsRoom = ({ turn, view }: ChatTransaction, { limits }: ModelProfile): boolean =>
  hasOverflowed(turn) || contextTokens(view) > limits.fits;

/** With nothing left to summarise, this shortens tool results, or else drops attachments. False if there are none. */
function squeeze(chat: ChatTransaction, { limits, settings }: ModelProfile): boolean {
  const { view, turn } = chat;
  const target = Math.min(limits.limit, contextTokens(view) * 0.75);
  const results = planSqueeze(view, target, settings.contextPruning.hardClear.placeholder);
  const replacements = results.length ? results : planMediaShedding(view);
  if (!replacements.length) return false;
  const newest = chat.entries.at(-1);
  const hasTold = newest?.kind === "projection" && newest.reason === "repair";
  if (!results.length && !hasTold) chat.say(turn.address, plain(MEDIA_SHED));
  chat.appendEdit(projection(view, results.length ? "prune" : "repair", replacements, turn.steps > 0));
  turn.phase = { kind: "model" };
  return true;
}

/** One step towards a request that fits. It may leave the turn waiting for a compaction. */
export async function makeRoom(context: ReplyContext & ApplyContext, profile: ModelProfile): Promise<void> {
  const { chat } = context;
  const { turn } = chat;
  const { compaction } = chat.state;
  const { limits, settings } = profile;
  if (compaction?.phase.kind === "ready") {
    if (compaction.reason === "economy") compaction.reason = "overflow";
    await applyCandidate(context);
    turn.phase = { kind: "model" };
    return;
  }
  if (!compaction) {
    if (++turn.recoveries > MAX_RECOVERIES) return failTurn(context, STILL_TOO_LONG);
    const cut = overflowCut(chat.view, limits, settings.compaction.keepRecentTokens, turn.recoveries);
    if (!cut) return squeeze(chat, profile) ? undefined : failTurn(context, STILL_TOO_LONG);
    startCompaction(context, profile, { reason: "overflow", cut, payer: turn.asker, forTurn: turn.id });
  }
  turn.phase = { kind: "awaitingCompaction", overflowed: hasOverflowed(turn) };
}

/** Takes what the provider refused out of the view, or every later turn would fail too. False if there is nothing. */
export function repair(chat: ChatTransaction, error: unknown): boolean {
  const { view, turn } = chat;
  const edit = planRepair(view, error, turn.steps > 0);
  if (!edit) return false;
  chat.appendEdit(edit);
  if (error instanceof BadMediaError)
    chat.say(turn.address, plain("The model's provider could not read an attachment, so I have left it out."));
  return true;
}
