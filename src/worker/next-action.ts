// What a chat's writer does next. It is pure: the worker reads the clock, carries the action out and commits it.

import type { Queued } from "../../queue/lease.js";
import type {
  Address,
  DueTask,
  InboundCommand,
  InboundMessage,
  InboundPress,
  JobEnded,
  NoticeForModel,
} from "../../queue/messages.js";
import { mayShareTurn } from "../../queue/messages.js";
import type { Withdrawal } from "../agent/approval.js";
import { wasShown } from "../agent/due-task.js";
import type { ChatState, PendingApproval, Suspension, Turn } from "../chat/state.js";
import { activeTurn, expiryOf } from "../chat/state.js";
import type { QuestionReport } from "../chat/upkeep-jobs.js";
import { isOfKind, type UpkeepReport } from "../chat/upkeep-jobs.js";
import type { Answer } from "./answers.js";
import { findAnswer } from "./answers.js";
import type { Inbox, Item } from "./inbox-items.js";
import { isAddressed, MAX_ASKS_AT_ONCE } from "./inbox-items.js";
import { joining } from "./steering.js";

/** A turn that is working usually ends by then, and the model can give the reminder in its own words. */
const TASK_PATIENCE_MS = 15_000;

/** `items` leave the inbox when the action is committed. */
export type Action = { items?: Item[] } & (
  | { kind: "agentStep" | "stopTurn" | "applyCompaction" }
  | { kind: "reports"; reports: UpkeepReport[] }
  | QuestionReport
  | Answer
  | { kind: "withdrawApproval"; why: Withdrawal }
  | { kind: "explainWait"; approval: PendingApproval; address: Address }
  | { kind: "resumeTurn"; triedFor: string | undefined }
  | { kind: "openTurn" | "overhear"; messages: InboundMessage[]; order: number; newestAt: number }
  | { kind: "joinTurn"; asks: (InboundMessage | JobEnded)[]; order: number }
  | { kind: "jobsEnded"; ended: JobEnded[]; order: number }
  | { kind: "showTask"; task: DueTask }
  | { kind: "task"; task: Queued<DueTask>; order: number }
  | { kind: "command"; command: InboundCommand }
  | { kind: "press"; press: InboundPress }
  | { kind: "note"; note: NoticeForModel }
);

/** Nothing can be done until something comes in, or until `until`. */
export type Wait = { kind: "wait"; until?: number } | { kind: "waitForCompaction"; id: string } | { kind: "idle" };

function duringApproval(approval: PendingApproval, { items }: Inbox, now: number): Action | Wait {
  if (now >= expiryOf(approval)) return { kind: "withdrawApproval", why: "expired" };
  const waiting = items.find((item) => item.value.kind === "command" || isAddressed(item))?.value;
  if (waiting && "address" in waiting && !approval.explained)
    return { kind: "explainWait", approval, address: waiting.address };
  return { kind: "wait", until: expiryOf(approval) };
}

/** A due task that has waited behind the turn for too long. Behind an approval, any wait is too long. */
function lateTask(state: ChatState, { phase, startedAt }: Turn, { items }: Inbox, now: number): DueTask | undefined {
  const isLate = ({ at }: DueTask) => phase.kind === "approval" || now - Math.max(at, startedAt) >= TASK_PATIENCE_MS;
  const tasks = items.filter((item) => isOfKind(item, "task")).map(({ value }) => value);
  return tasks.find((task) => isLate(task) && !wasShown(state, task));
}

function beforeModelStep(turn: Turn, inbox: Inbox): Action {
  const asks = joining(turn, inbox);
  if (!asks.length) return { kind: "agentStep" };
  const order = Math.max(...asks.map((item) => item.order));
  const overheard = inbox.items.filter((item) => isOfKind(item, "message")).filter((item) => !isAddressed(item));
  const earlier = overheard.filter((item) => item.order < order);
  if (earlier.length) return takeMessages("overhear", earlier, earlier);
  return { kind: "joinTurn", items: asks, asks: asks.map(({ value }) => value), order };
}

function whileSuspended(turn: Turn, suspension: Suspension, inbox: Inbox, now: number): Action | Wait {
  const { items } = inbox;
  const [first] = items;
  // Other people's messages and jobs wait out an outage behind the turn. Commands, tasks and group talk pass them.
  const isOthers = ({ value }: Item) =>
    (value.kind === "message" || value.kind === "ended") && !mayShareTurn(turn.asker, value.sender);
  const othersWait = suspension.cause === "outage" && first && isOthers(first);
  const next = othersWait ? items.find((item) => !isAddressed(item) && !isOfKind(item, "ended")) : first;
  // A task needs the model too, so it prompts an attempt. Anything else goes first: `/new` may make one needless.
  const mayResume = next
    ? next.value.kind === "task" && next.id !== suspension.triedFor
    : now >= (suspension.retryAt ?? Number.POSITIVE_INFINITY);
  if (mayResume || inbox.stopOrder > turn.order) return { kind: "resumeTurn", triedFor: next?.id };
  return next ? actionFor(next, inbox) : { kind: "wait", until: suspension.retryAt };
}

function takeMessages(
  kind: "openTurn" | "overhear",
  items: Queued<InboundMessage>[],
  seen: Queued<InboundMessage>[],
): Action {
  const messages = items.map(({ value }) => value);
  return { kind, items, messages, order: items.at(-1)?.order ?? 0, newestAt: seen.at(-1)?.value.at ?? 0 };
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
    : run.slice(0, Math.min(MAX_ASKS_AT_ONCE, others < 0 ? run.length : others));
  return takeMessages(overheard.length ? "overhear" : "openTurn", taken, run);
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
    case "ended": {
      const ended = inbox.items
        .filter((each) => isOfKind(each, "ended"))
        .filter((each) => mayShareTurn(value.sender, each.value.sender));
      return { kind: "jobsEnded", ended: ended.map((each) => each.value), order: inbox.stopOrder, items: ended };
    }
    case "question":
    case "questionClosed":
      return { ...value, items };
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

  const question = inbox.items.find((item) => isOfKind(item, "question") || isOfKind(item, "questionClosed"));
  if (question) return actionFor(question, inbox);
  if (activeTurn(state) && turn && inbox.stopOrder > turn.order) return { kind: "stopTurn" };
  const answer = findAnswer(state, inbox.items, now);
  if (answer) return answer;

  // A summary that was made only to save money waits for `openTurn`, which weighs it against the cache.
  const mustApply = compaction?.phase.kind === "ready" && compaction.reason !== "economy";
  if (mustApply && !activeTurn(state)) return { kind: "applyCompaction" };
  if (!turn) return inbox.items[0] ? actionFor(inbox.items[0], inbox) : { kind: "idle" };

  const { phase } = turn;
  const late = phase.kind !== "suspended" && lateTask(state, turn, inbox, now);
  if (late) return { kind: "showTask", task: late };
  switch (phase.kind) {
    case "model":
      return beforeModelStep(turn, inbox);
    case "tools":
    case "running":
      return { kind: "agentStep" };
    case "awaitingCompaction":
      return compaction?.phase.kind === "preparing"
        ? { kind: "waitForCompaction", id: compaction.id }
        : { kind: "agentStep" };
    case "approval":
      return duringApproval(phase, inbox, now);
    case "suspended":
      return whileSuspended(turn, phase.suspension, inbox, now);
  }
}
