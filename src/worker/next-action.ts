// What a chat's writer does next. It is pure: the worker reads the clock, carries the action out and commits it.
import type { Queued } from "../../queue/lease.js";
import type {
  Address,
  DueTask,
  InboundCommand,
  InboundMessage,
  InboundPress,
  NoticeForModel,
} from "../../queue/messages.js";
import { isAtLeast, mayShareTurn } from "../../queue/messages.js";
import type { Withdrawal } from "../agent/approval.js";
import type { ChatState, PendingApproval, Suspension, Turn } from "../chat/state.js";
import { activeTurn, expiryOf } from "../chat/state.js";
import { type InboxItem, isOfKind, type UpkeepReport } from "../chat/upkeep-jobs.js";

const MAX_MESSAGES_IN_TURN = 50;
/** A message's way here takes up to this long, so a smaller lag says nothing about the clock. */
const USUAL_LAG_MS = 3000;

type Item = Queued<InboxItem>;

export type Inbox = {
  /** Oldest first. */
  items: readonly Item[];
  /** The order of the newest `/stop`. */
  stopOrder: number;
  /** The last drain did not end well. */
  interrupted: boolean;
};

/** `items` leave the inbox when the action is committed. */
export type Action = { items?: Item[] } & (
  | { kind: "agentStep" | "stopTurn" | "applyCompaction" }
  | { kind: "reports"; reports: UpkeepReport[] }
  | { kind: "decideApproval"; approval: PendingApproval; press: InboundPress }
  | { kind: "withdrawApproval"; why: Withdrawal }
  | { kind: "explainWait"; approval: PendingApproval; address: Address }
  | { kind: "resumeTurn"; triedFor: string | undefined }
  | { kind: "openTurn" | "overhear"; messages: InboundMessage[]; order: number; newestAt: number }
  | { kind: "task"; task: Queued<DueTask>; order: number }
  | { kind: "command"; command: InboundCommand }
  | { kind: "press"; press: InboundPress }
  | { kind: "note"; note: NoticeForModel }
);

/** Nothing can be done until something comes in, or until `until`. */
export type Wait = { kind: "wait"; until?: number } | { kind: "waitForCompaction"; id: string } | { kind: "idle" };

const isAddressed = ({ value }: Item): boolean => value.kind === "message" && value.addressed;

/**
 * Only what was written after a question can withdraw it, however late it arrives. A message's time is the platform's,
 * in whole seconds on Telegram, and besom's clock can be up to `lagMs` ahead of that.
 */
function isWrittenAfter({ asked }: PendingApproval, { order, value }: Item, lagMs = 0): boolean {
  const leadMs = lagMs > USUAL_LAG_MS ? lagMs : 0;
  return order > asked.order && "at" in value && value.at > asked.at - leadMs - 1000;
}

function duringApproval(
  state: ChatState,
  turn: Turn,
  approval: PendingApproval,
  { items }: Inbox,
  now: number,
): Action | Wait {
  if (now >= expiryOf(approval)) return { kind: "withdrawApproval", why: "expired" };
  for (const item of items) {
    const { value } = item;
    if (value.kind === "press" && value.action.endsWith(`:${approval.id}`))
      return { kind: "decideApproval", approval, press: value, items: [item] };
    const movesOn =
      (value.kind === "message" && value.addressed && turn.askerIds.includes(value.sender.id)) ||
      (value.kind === "command" && ["new", "resume"].includes(value.name) && isAtLeast(value.sender.role, "guest"));
    if (movesOn && isWrittenAfter(approval, item, state.lagMs)) return { kind: "withdrawApproval", why: "movedOn" };
  }
  const waiting = items.find((item) => item.value.kind === "command" || isAddressed(item))?.value;
  if (waiting && "address" in waiting && !approval.explained)
    return { kind: "explainWait", approval, address: waiting.address };
  return { kind: "wait", until: expiryOf(approval) };
}

function whileSuspended(turn: Turn, suspension: Suspension, inbox: Inbox, now: number): Action | Wait {
  const { items } = inbox;
  const [first] = items;
  // Other people's messages wait out an outage behind the turn. Commands, tasks and group talk pass them.
  const othersWait =
    suspension.cause === "outage" && first?.value.kind === "message" && !mayShareTurn(turn.asker, first.value.sender);
  const next = othersWait ? items.find((item) => !isAddressed(item)) : first;
  // A task needs the model too, so it prompts an attempt. Anything else goes first: `/new` may make one needless.
  const mayResume = next
    ? next.value.kind === "task" && next.id !== suspension.triedFor
    : now >= (suspension.retryAt ?? Number.POSITIVE_INFINITY);
  if (mayResume || inbox.stopOrder > turn.order) return { kind: "resumeTurn", triedFor: next?.id };
  return next ? actionFor(next, inbox) : { kind: "wait", until: suspension.retryAt };
}

/** Takes the messages from `first` on, up to a command or a `/stop`: the overheard ones, or else one turn's worth. */
function actionForMessages(first: Item, { sender }: InboundMessage, { items, stopOrder, interrupted }: Inbox): Action {
  let run: Queued<InboundMessage>[] = [];
  for (const item of items.slice(items.indexOf(first))) {
    if (!isOfKind(item, "message") || stopOrder > item.order !== stopOrder > first.order) break;
    run.push(item);
  }
  // After a crash, messages with attachments are opened one at a time, so that only the one at fault is given up.
  if (interrupted && run.some(({ value }) => value.attachments.length)) run = run.slice(0, 1);
  const overheard = run.filter((item) => !isAddressed(item));
  const others = run.findIndex(({ value }) => !mayShareTurn(sender, value.sender));
  const taken = overheard.length
    ? overheard
    : run.slice(0, Math.min(MAX_MESSAGES_IN_TURN, others < 0 ? run.length : others));
  return {
    kind: overheard.length ? "overhear" : "openTurn",
    items: taken,
    messages: taken.map(({ value }) => value),
    order: taken.at(-1)?.order ?? 0,
    newestAt: run.at(-1)?.value.at ?? 0,
  };
}

function actionFor(item: Item, inbox: Inbox): Action {
  const { value } = item;
  const items = [item];
  switch (value.kind) {
    case "message":
      return actionForMessages(item, value, inbox);
    case "task":
      // A `/stop` is meant for what the user has asked, not for a reminder that happened to wait behind it.
      return { kind: "task", task: { ...item, value }, order: Math.max(item.order, inbox.stopOrder), items };
    case "command":
      return { kind: "command", command: value, items };
    case "press":
      return { kind: "press", press: value, items };
    case "note":
      return { kind: "note", note: value, items };
    case "report":
      return { kind: "reports", reports: [value], items };
  }
}

export function nextAction(state: ChatState, inbox: Inbox, now: number): Action | Wait {
  const { turn, compaction } = state;
  const reports = inbox.items.filter((item) => isOfKind(item, "report"));
  if (reports.length) return { kind: "reports", reports: reports.map(({ value }) => value), items: reports };

  // A summary that was made only to save money waits for `openTurn`, which weighs it against the cache.
  const mustApply = compaction?.phase.kind === "ready" && compaction.reason !== "economy";
  if (mustApply && !activeTurn(state)) return { kind: "applyCompaction" };
  if (!turn) return inbox.items[0] ? actionFor(inbox.items[0], inbox) : { kind: "idle" };

  const { phase } = turn;
  if (phase.kind !== "suspended" && inbox.stopOrder > turn.order) return { kind: "stopTurn" };
  switch (phase.kind) {
    case "model":
    case "tools":
    case "running":
      return { kind: "agentStep" };
    case "awaitingCompaction":
      return compaction?.phase.kind === "preparing"
        ? { kind: "waitForCompaction", id: compaction.id }
        : { kind: "agentStep" };
    case "approval":
      return duringApproval(state, turn, phase, inbox, now);
    case "suspended":
      return whileSuspended(turn, phase.suspension, inbox, now);
  }
}
