// A turn that waits for an approval is only stored state: it holds no worker, and outlasts a restart.

import { randomUUID } from "node:crypto";
import { type Address, type InboundPress, isAtLeast, type Sender } from "../../queue/messages.js";
import type { PendingApproval, Turn } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { newestStep } from "../context/view.js";
import type { Approval } from "../tools/core/port.js";
import { postReply, type ReplyContext } from "./context.js";
import { closeApproval, endTurn } from "./end-turn.js";
import { allow } from "./permission-store.js";
import type { ReadyCall } from "./tool-call.js";
import { refuseCall } from "./tool-step.js";

const WAITS = "⏳ That comes next. A question above is waiting for its button; /stop withdraws it.";

const WITHDRAWALS = {
  expired: { verdict: "Expired.", result: "Not run: nobody approved it in time." },
  movedOn: { verdict: "Withdrawn.", result: "Not run: the user moved on without approving it." },
};
export type Withdrawal = keyof typeof WITHDRAWALS;

export async function askApproval(
  context: ReplyContext,
  { call, needs }: ReadyCall,
  { question, standing, askedAgainSince }: Approval,
): Promise<void> {
  const { chat } = context;
  const { turn } = chat;
  const id = randomUUID();
  const asked = { at: Date.now(), order: await chat.store.newestOrder(chat.id) };
  turn.phase = { kind: "approval", id, callId: call.id, question, standing, needs, asked };
  const ownerIsThere = turn.asker.role === "owner" || chat.state.chat.kind === "group";
  const mayAllow = standing !== undefined && ownerIsThere && !askedAgainSince;
  const buttons = [
    { label: "Approve", action: `approve:${id}` },
    ...(mayAllow ? [{ label: "Always allow", action: `always:${id}` }] : []),
    { label: "Deny", action: `deny:${id}` },
  ];
  const text = askedAgainSince ? `Asking again: ${askedAgainSince}.\n${question}` : question;
  postReply(context, { ...plain(text), buttons, key: `approval-${id}` });
}

/** An owner always may. So may the one who asked, unless the tool is for owners alone: no owner may be in the chat. */
const mayDecide = (sender: Sender, turn: Turn, { needs }: PendingApproval): boolean =>
  sender.role === "owner" || (turn.askerIds.includes(sender.id) && isAtLeast(sender.role, needs));

export function decideApproval(chat: ChatTransaction, approval: PendingApproval, press: InboundPress): void {
  const { turn } = chat;
  const { sender, action, address, id } = press;
  const { callId, question, standing } = approval;
  if (!mayDecide(sender, turn, approval)) {
    const text = `Only an owner${approval.needs === "owner" ? "" : ", or the one who asked,"} can decide that.`;
    chat.say(address, { ...plain(text), settles: [id] });
    return;
  }
  turn.settles.push(id);
  if (action.startsWith("deny:")) {
    closeApproval(chat, `Denied by ${sender.name}.`);
    const call = newestStep(chat.view.items).open.find((each) => each.id === callId);
    if (call) refuseCall(chat, call, "Not run: the user denied it. Do not try another way to the same end.");
  } else {
    const forGood = action.startsWith("always:") && sender.role === "owner" && standing !== undefined;
    if (forGood) chat.write(allow(chat.id, standing));
    closeApproval(chat, `${forGood ? "Allowed for good" : "Approved"} by ${sender.name}.`);
    turn.phase = { kind: "tools", approved: { callId, question } };
  }
}

export function withdrawApproval(context: ReplyContext, why: Withdrawal): void {
  const { verdict, result } = WITHDRAWALS[why];
  closeApproval(context.chat, verdict);
  endTurn(context, { kind: "nothing" }, result);
}

export function explainWait(chat: ChatTransaction, approval: PendingApproval, address: Address): void {
  approval.explained = true;
  chat.say(address, { ...plain(WAITS), silent: true });
}
