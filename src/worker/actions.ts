// Carries out each action. All changes are staged in the chat's transaction, and none is committed here.

import { SetupError } from "../../common/errors.js";
import type { Queued } from "../../queue/lease.js";
import type { DueTask, InboundCommand, InboundPress } from "../../queue/messages.js";
import { decideApproval, explainWait, withdrawApproval } from "../agent/approval.js";
import { ChatRun } from "../agent/chat-run.js";
import type { ReplyContext } from "../agent/context.js";
import { stopTurn } from "../agent/end-turn.js";
import { agentStep } from "../agent/loop.js";
import type { Ask } from "../agent/open-turn.js";
import { openTurn } from "../agent/open-turn.js";
import { overhear } from "../agent/overheard.js";
import type { Step } from "../agent/run.js";
import { resumeTurn, sendTaskText, waitForRoom } from "../agent/suspend.js";
import { followClockBack } from "../chat/clock.js";
import type { StopSignal } from "../chat/interrupts.js";
import { suspensionOf } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import { isOfKind } from "../chat/upkeep-jobs.js";
import type { CommandReply } from "../commands/command.js";
import { runPress, runWriterCommand } from "../commands/run.js";
import { applyCandidate, takeReport } from "../compaction/apply.js";
import { frame } from "../context/frames.js";
import { queueDelay } from "../usage/port.js";
import { asPost, failureReply } from "./control.js";
import type { Action } from "./next-action.js";
import type { WorkerServices } from "./services.js";

export type WriterContext = WorkerServices & ReplyContext & { stop: StopSignal };

async function takeTask(
  context: WriterContext,
  task: DueTask,
  order: number,
  items: Queued<InboxItem>[],
): Promise<void> {
  const { chat, settings, roleNow } = context;
  const role = await roleNow(task.sender, task.chat);
  if (!role) return;
  const suspension = suspensionOf(chat.state);
  if (suspension) return sendTaskText(chat, task, suspension, settings.agents.defaults.userTimezone);
  return open(context, [{ ...task, sender: { ...task.sender, role } }], order, items);
}

function open(context: WriterContext, asks: Ask[], order: number, items: Queued<InboxItem>[]): Promise<void> {
  for (const { id } of items) context.meter(queueDelay("inbox", id));
  return openTurn(context, asks, order);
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
  if (reply) chat.say(address, asPost(reply, id));
}

export async function perform(context: WriterContext, action: Action): Promise<Awaited<ReturnType<Step>>> {
  const { chat, stop } = context;
  const { items = [] } = action;
  switch (action.kind) {
    case "agentStep":
      return agentStep(new ChatRun(context, AbortSignal.any([chat.lease.signal, stop.signalFor(chat.turn.order)])));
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
      return decideApproval(chat, action.approval, action.press);
    case "withdrawApproval":
      return withdrawApproval(context, action.why);
    case "explainWait":
      return explainWait(chat, action.approval, action.address);
    case "resumeTurn":
      return resumeTurn(chat.turn, action.triedFor);
    case "openTurn":
    case "overhear":
      chat.state.lagMs = Date.now() - action.newestAt;
      return action.kind === "overhear"
        ? overhear(chat, action.messages)
        : open(context, action.messages, action.order, items);
    case "task":
      return takeTask(context, action.task, action.order, items);
    case "command":
      return answer(context, action.command, () => runWriterCommand(context, action.command));
    case "press":
      return answer(context, action.press, () => runPress(context, action.press));
    case "note": {
      const { text, untrusted } = action.note;
      return chat.append({ kind: "aside", topic: "notice", text: frame("notice", text), untrusted });
    }
    default:
      return action satisfies never;
  }
}

/** The first step of each drain: catches up with what has changed outside the chat since its last one. */
export async function catchUp({ chat, models }: WriterContext): Promise<void> {
  const { state, lease } = chat;
  followClockBack(state, Date.now());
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
