// Which of the waiting items join the turn that is under way.

import type { Queued } from "../../queue/lease.js";
import { type InboundMessage, type JobEnded, mayShareTurn } from "../../queue/messages.js";
import { hasMaterial } from "../agent/open-turn.js";
import type { Turn } from "../chat/state.js";
import { isOfKind } from "../chat/upkeep-jobs.js";
import { type Inbox, type Item, isAddressed, MAX_ASKS_AT_ONCE } from "./inbox-items.js";

/** Each restart is billed. */
const MAX_RESTARTS = 5;

/** The turn's first call may be given up and made again, as long as it has shown nothing. */
export const mayRestart = ({ phase, steps, task, restarts = 0 }: Turn): boolean =>
  phase.kind === "model" && steps === 0 && !task && restarts < MAX_RESTARTS;

/**
 * After a step's results, everything with the turn's rights joins it. Before its first step, only messages that belong
 * with the earlier ones do, as a forward and its comment. Nothing passes a command, which may be `/new`.
 */
export function joining(turn: Turn, { items, interrupted, stopOrder }: Inbox): Queued<InboundMessage | JobEnded>[] {
  // After a crash a message is opened alone, so that the turn is not given up for it.
  if (turn.phase.kind !== "model" || interrupted) return [];
  // A job's or a reminder's turn outlasts an earlier `/stop`. The messages that were stopped must not revive in it,
  // nor be stored after later ones.
  const end = items.findIndex((item) => isOfKind(item, "command") || (isAddressed(item) && item.order < stopOrder));
  const mayJoin = (item: Item): item is Queued<InboundMessage | JobEnded> =>
    isOfKind(item, "ended") || isAddressed(item);
  const asks = items
    .slice(0, end < 0 ? undefined : end)
    .filter(mayJoin)
    .filter(({ value }) => mayShareTurn(turn.asker, value.sender))
    .slice(0, MAX_ASKS_AT_ONCE);
  if (turn.steps > 0) return asks;
  const messages = asks.filter(({ value }) => value.kind === "message");
  return mayRestart(turn) && (turn.hasMaterial || messages.some(({ value }) => hasMaterial(value))) ? messages : [];
}
