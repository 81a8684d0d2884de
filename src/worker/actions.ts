// The steps of a chat's writer: each action, and giving up. They stage their changes, and commit none.

import type { Logger } from "pino";
import { SetupError } from "../../common/errors.js";
import { pause } from "../../common/wait.js";
import type { Queued } from "../../queue/lease.js";
import type { DueTask, InboundCommand, InboundPress, JobEnded } from "../../queue/messages.js";
import { lesserRole } from "../../queue/messages.js";
import {
  askBack,
  askForJob,
  closeJobQuestion,
  decideApproval,
  explainWait,
  withdrawApproval,
} from "../agent/approval.js";
import { chatRun } from "../agent/chat-run.js";
import type { ReplyContext } from "../agent/context.js";
import { noteShown, showTask, takeShown } from "../agent/due-task.js";
import { abandonRequest, failTurn, stopTurn } from "../agent/end-turn.js";
import { appendJobReport } from "../agent/job-report.js";
import { agentStep } from "../agent/loop.js";
import { joinTurn, openTurn } from "../agent/open-turn.js";
import { overhear } from "../agent/overheard.js";
import { noteSaid } from "../agent/question.js";
import type { Step } from "../agent/run.js";
import { resumeTurn, sendTaskText, waitForRoom } from "../agent/suspend.js";
import { followClockBack } from "../chat/clock.js";
import type { StopSignal } from "../chat/interrupts.js";
import { StoppedError } from "../chat/interrupts.js";
import { activeTurn, newSession, suspensionOf, timeZoneOf } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import { isOfKind } from "../chat/upkeep-jobs.js";
import type { CommandReply } from "../commands/command.js";
import { forgetAfterDamage } from "../commands/forget-context.js";
import { runPress, runWriterCommand } from "../commands/run.js";
import { applyCandidate, takeReport } from "../compaction/apply.js";
import { type CancelContext, raiseEpoch } from "../compaction/start.js";
import { frame } from "../context/frames.js";
import { profileOf } from "../requests/profile.js";
import { queueDelay } from "../usage/port.js";
import { asPost, failureReply } from "./control.js";
import type { Inbox, Item } from "./inbox-items.js";
import { needsChat } from "./inbox-items.js";
import type { InboxWatch } from "./inbox-watch.js";
import type { Action } from "./next-action.js";
import type { WorkerServices } from "./services.js";
import { joining, mayRestart } from "./steering.js";

const TOLD = "⚠️ I had to set this aside: working on it crashed me several times. Please try it another way.";

/** A model that starts a new job whenever one ends would go on until the budget is spent. */
const MAX_JOB_TURNS = 20;
const TOO_MANY_JOBS = `I have gone on by myself after ${MAX_JOB_TURNS} jobs in a row, so I stop here. Tell me if I should go on.`;
/** Most commands end by then, and need not become a job. */
const COMMAND_GRACE_MS = 1000;

export type WriterContext = WorkerServices & ReplyContext & { stop: StopSignal; watch: InboxWatch };

export const inboxOf = ({ chat: { lease }, stop }: WriterContext, items: readonly Item[] = lease.items): Inbox => ({
  items,
  stopOrder: stop.order,
  interrupted: lease.interrupted,
});

/** Gives up a first call that has shown nothing as soon as a message can join the turn. The next action adds that. */
async function takeAgentStep(context: WriterContext): Promise<Awaited<ReturnType<Step>>> {
  const { chat, stop, watch, preview } = context;
  const { turn } = chat;
  async function whenChatNeeded(until: AbortSignal): Promise<void> {
    await pause(COMMAND_GRACE_MS, until);
    await watch.when((items) => items.some(needsChat), until);
  }
  const [restart, done] = [new AbortController(), new AbortController()];
  if (mayRestart(turn)) {
    void watch
      .when((items) => joining(turn, inboxOf(context, items)).length > 0, done.signal)
      .then(() => preview.hasShownText || restart.abort(new StoppedError()));
  }
  const signal = AbortSignal.any([chat.lease.signal, stop.signalFor(turn.order), restart.signal]);
  try {
    return await agentStep(chatRun({ ...context, whenChatNeeded }, signal));
  } finally {
    done.abort(null);
  }
}

/** Leaves out the jobs of those who have been shut out since. The rest share a turn, with the least of their rights. */
async function withRightsNow({ chat, roleNow }: WriterContext, ended: JobEnded[]): Promise<JobEnded[]> {
  const roles = await Promise.all(ended.map(({ sender }) => roleNow(sender, chat.state.chat)));
  const least = roles.filter((role) => role !== undefined).reduce(lesserRole, "owner");
  return ended
    .filter((_, at) => roles[at])
    .map((each) => ({ ...each, sender: { ...each.sender, role: lesserRole(least, each.sender.role) } }));
}

async function takeEndedJobs(context: WriterContext, all: JobEnded[], order: number): Promise<void> {
  const { chat } = context;
  const { state } = chat;
  const ended = await withRightsNow(context, all);
  const address = ended.at(-1)?.address;
  if (!address) return;
  state.jobTurns = (state.jobTurns ?? 0) + 1;
  if (state.jobTurns <= MAX_JOB_TURNS) return openTurn(context, ended, order);
  const profile = await profileOf(context, state);
  for (const each of ended) await appendJobReport(context, each, profile);
  chat.say(address, plain([...ended.map(({ text }) => text), TOO_MANY_JOBS].join("\n")));
}

async function takeTask(context: WriterContext, { id, value: task }: Queued<DueTask>, order: number): Promise<void> {
  const { chat, settings, roleNow } = context;
  const isShown = takeShown(chat, task);
  const role = await roleNow(task.sender, task.chat);
  if (!role) return;
  const suspension = suspensionOf(chat.state);
  const due = { ...task, isShown, mentions: isShown ? undefined : task.mentions, sender: { ...task.sender, role } };
  if (suspension) return sendTaskText(chat, due, suspension, timeZoneOf(chat.state, settings));
  context.meter(queueDelay("inbox", id));
  await openTurn(context, [due], order);
  if (isShown) noteShown(chat);
}

/** Answers a command or a press. If it fails, what it has changed is dropped. */
async function answer(
  { chat, log }: WriterContext,
  { id, address }: InboundCommand | InboundPress,
  run: () => Promise<CommandReply | undefined>,
): Promise<void> {
  const reply = await run().catch((error: unknown) => {
    chat.discard();
    return failureReply(error, chat.lease, log);
  });
  if (!reply) return;
  const post = asPost(reply, id);
  chat.say(address, post);
  if (post.kind === "text") noteSaid(chat.state, post.text);
}

export async function perform(context: WriterContext, action: Action): Promise<Awaited<ReturnType<Step>>> {
  const { chat, stop } = context;
  switch (action.kind) {
    case "agentStep":
      return takeAgentStep(context);
    case "stopTurn":
      return stopTurn(context);
    case "applyCompaction":
      return applyCandidate(context);
    case "reports":
      for (const report of action.reports) {
        const failure = takeReport(context, report);
        if (failure && stop.order <= chat.turn.order) waitForRoom(context, failure);
      }
      return;
    case "decideApproval":
      return decideApproval(chat, action.question, action.answer, action.choice);
    case "askWhich":
    case "askIfMeant":
      return askBack(chat, action.kind, action.answer);
    case "question":
      return askForJob(chat, action.question);
    case "questionClosed":
      return closeJobQuestion(chat, action.id, action.verdict);
    case "withdrawApproval":
      return withdrawApproval(context, action.why);
    case "explainWait":
      return explainWait(chat, action.approval, action.address);
    case "resumeTurn":
      return resumeTurn(chat.turn, action.triedFor);
    case "openTurn":
    case "overhear":
      chat.state.lagMs = Date.now() - action.newestAt;
      if (action.kind === "overhear") return overhear(chat, action.messages);
      for (const { id } of action.items ?? []) context.meter(queueDelay("inbox", id));
      return openTurn(context, action.messages, action.order);
    case "joinTurn":
      return joinTurn(context, action.asks, action.order);
    case "jobsEnded":
      return takeEndedJobs(context, action.ended, action.order);
    case "showTask":
      return showTask(chat, action.task, await context.roleNow(action.task.sender, action.task.chat));
    case "task":
      return takeTask(context, action.task, action.order);
    case "command":
      return answer(context, action.command, () => runWriterCommand(context, action.command));
    case "press":
      return answer(context, action.press, () => runPress(context, action.press));
    case "note": {
      const { text, untrusted } = action.note;
      noteSaid(chat.state, text);
      return chat.append({ kind: "aside", topic: "notice", text: frame("notice", text), untrusted });
    }
    default:
      return action satisfies never;
  }
}

/** The first step of each drain: catches up with what has changed outside the chat since its last one. */
export async function catchUp(context: WriterContext): Promise<void> {
  const { chat, models } = context;
  const { state, lease } = chat;
  followClockBack(state, Date.now());
  await forgetAfterDamage(context);
  const asked = lease.items.filter((item) => isOfKind(item, "message")).find(({ value }) => value.addressed);
  if (state.notice && asked) {
    chat.say(asked.value.address, { ...plain(state.notice), silent: true });
    state.notice = undefined;
  }
  try {
    if (state.model) await models.get(state.model);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    chat.say(state.chat.address, plain(`⚠️ ${error.message} This chat is back on the default model.`));
    state.model = undefined;
  }
}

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
      chat.state.failure = { at: Date.now(), reason: TOLD };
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
