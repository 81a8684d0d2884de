// What a turn does when its next request cannot fit, or is refused for something in the history.

import { plain } from "../chat/batch.js";
import { applyCandidate } from "../compaction/apply.js";
import { startCompaction } from "../compaction/start.js";
import { overflowCut } from "../context/cut.js";
import { planMediaRepair, planMediaShedding } from "../context/media.js";
import { planSqueeze } from "../context/prune.js";
import { contextTokens } from "../context/size.js";
import { projection } from "../context/view.js";
import { BadMediaError, type StaleThinkingError } from "../model/errors.js";
import { failTurn } from "./close.js";
import type { Desk } from "./desk.js";
import type { ModelProfile } from "./profile.js";
import { edit } from "./setup.js";

const MAX_RECOVERIES = 3;
const STILL_TOO_LONG =
  "⚠️ The request is too long for the model, and compaction could not make it fit. " +
  "Nothing is lost, your message included. Send /new to start afresh, or pick a model with a larger window.";
const MEDIA_SHED = "The attachments are too much for the model at once, so I have left out the oldest of them.";

export const needsRoom = ({ chat, turn }: Desk, { limits }: ModelProfile): boolean =>
  Boolean(turn.overflowed) || contextTokens(chat.view) > limits.fits;

/** With nothing left to summarise, tool results give way, and then attachments. Returns whether anything did. */
function squeeze({ chat, turn }: Desk, { limits, settings }: ModelProfile): boolean {
  const { view } = chat;
  const target = Math.min(limits.limit, contextTokens(view) * 0.75);
  const results = planSqueeze(view, target, settings.contextPruning.hardClear.placeholder);
  const replacements = results.length ? results : planMediaShedding(view);
  if (!replacements.length) return false;
  const newest = chat.entries.at(-1);
  const hasTold = newest?.kind === "projection" && newest.reason === "repair";
  if (!results.length && !hasTold) chat.say(turn.address, plain(MEDIA_SHED));
  edit(chat, projection(view, results.length ? "prune" : "repair", replacements, turn.steps > 0));
  turn.overflowed = undefined;
  return true;
}

/** One step towards a request that fits. It may leave the turn waiting for upkeep. */
export async function makeRoom(desk: Desk, profile: ModelProfile): Promise<void> {
  const { chat, turn } = desk;
  const { upkeep } = chat.state;
  const { limits, settings } = profile;
  turn.awaitsUpkeep = Boolean(upkeep && !upkeep.readyTokens);
  if (upkeep?.readyTokens) {
    if (upkeep.reason === "economy") upkeep.reason = "overflow";
    await applyCandidate(desk);
    turn.overflowed = undefined;
  } else if (!upkeep) {
    if (++turn.recoveries > MAX_RECOVERIES) return failTurn(desk, STILL_TOO_LONG);
    const cut = overflowCut(chat.view, limits, settings.compaction.keepRecentTokens, turn.recoveries);
    if (cut) {
      startCompaction(desk, profile, { reason: "overflow", cut, payer: turn.asker, forTurn: turn.id });
      turn.awaitsUpkeep = true;
    } else if (!squeeze(desk, profile)) return failTurn(desk, STILL_TOO_LONG);
  }
  await chat.commit();
}

/** Records a repair, so that the same fault cannot spoil every later turn. Resolves to whether there was one to make. */
export async function repair(desk: Desk, error: BadMediaError | StaleThinkingError): Promise<boolean> {
  const { chat, turn } = desk;
  const { view } = chat;
  if (error instanceof BadMediaError) {
    const replacements = planMediaRepair(view, error.files);
    if (!replacements.length) return false;
    edit(chat, projection(view, "repair", replacements, turn.steps > 0));
    chat.say(turn.address, plain("The model's provider could not read an attachment, so I have left it out."));
  } else {
    const thinks = view.items.some(
      (item) => item.kind === "assistant" && item.content.some(({ type }) => type === "thinking"),
    );
    if (!thinks) return false;
    edit(chat, projection(view, "repair", [], false));
  }
  await desk.commitUnlessStopped(turn.order);
  return true;
}
