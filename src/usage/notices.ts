// What the budget says to users and owners.

import { MINUTE_MS } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import type { Sender } from "../../queue/messages.js";
import { formatDollars } from "./format.js";
import type { Scope } from "./scripts.js";

const COMMANDS: Record<Scope, string> = {
  all: "/budget <dollars>",
  guest: "/budget guests <dollars>",
  others: "/budget <dollars>, of which they get half",
};

const BUDGETS: Record<Scope, string> = {
  all: "Today's budget",
  guest: "Your budget for today",
  others: "Today's budget for all who are not owners",
};

export function capNotice(scope: Scope, cap: number, liftsInMs: number, timeZone: string): string {
  const budget = BUDGETS[scope];
  const mend = `An owner can raise it for today with ${COMMANDS[scope]}.`;
  if (cap === 0) return `${budget} is $0, so no paid model is called until that changes. ${mend}`;
  const minutes = Math.ceil(liftsInMs / MINUTE_MS);
  const wait = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${budget} (${formatDollars(cap)}) is spent. The cap lifts at midnight (${timeZone}), in ${wait}. ${mend}`;
}

export function ownerWarning(scope: Scope, spent: number, cap: number, payer: Sender): string {
  const who = {
    all: "besom",
    guest: `${clip(oneLine(payer.name), 40)} (${payer.id})`,
    others: "The use by all who are not owners",
  }[scope];
  const state = spent >= cap ? "Paid calls stop until midnight." : "That is 80% or more.";
  return `${who} has spent ${formatDollars(spent)} of today's budget of ${formatDollars(cap)}. ${state} Raise it for today with ${COMMANDS[scope]}.`;
}
