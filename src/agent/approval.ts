// A turn that waits for an approval is only stored state: it holds no worker, and outlasts a restart.

import { randomUUID } from "node:crypto";
import { MINUTE_MS } from "../../common/dates.js";
import type { Queued } from "../../queue/lease.js";
import { type Address, type Inbound, type InboundPress, isAtLeast, type Sender } from "../../queue/messages.js";
import { plain } from "../chat/batch.js";
import { allowedKey } from "../chat/keys.js";
import type { PendingApproval, Turn } from "../chat/state.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import type { ToolCall } from "../context/messages.js";
import { newestStep } from "../context/view.js";
import type { Approval } from "../tools/core/port.js";
import { closeApproval, endTurn, refuseCall } from "./close.js";
import type { Desk } from "./desk.js";
import type { ReadyCall } from "./tool-call.js";

const EXPIRES_AFTER_MS = 15 * MINUTE_MS;
/** A message's way here takes up to this long, so a smaller lag says nothing about the clock. */
const USUAL_LAG_MS = 3000;
const WAITS = "⏳ That comes next. A question above is waiting for its button; /stop withdraws it.";

/** An approval covers the very question that was shown: if the call would now do something else, it is asked anew. */
export const isApproved = ({ approved }: Turn, call: ToolCall, { question }: Approval): boolean =>
  approved?.callId === call.id && approved.question === question;

export async function askApproval(
  desk: Desk,
  { call, needs }: ReadyCall,
  { question, standing, askedAgainSince }: Approval,
): Promise<void> {
  const { turn } = desk;
  const id = randomUUID();
  const asked = { at: Date.now(), order: await desk.runtime.store.newestOrder(desk.chat.id) };
  turn.approval = { id, callId: call.id, question, standing, needs, asked, expiresAt: asked.at + EXPIRES_AFTER_MS };
  const ownerIsThere = turn.asker.role === "owner" || desk.chat.state.chat.kind === "group";
  const mayAllow = standing !== undefined && ownerIsThere && !askedAgainSince;
  const buttons = [
    { label: "Approve", action: `approve:${id}` },
    ...(mayAllow ? [{ label: "Always allow", action: `always:${id}` }] : []),
    { label: "Deny", action: `deny:${id}` },
  ];
  const text = askedAgainSince ? `Asking again: ${askedAgainSince}.\n${question}` : question;
  desk.answer({ ...plain(text), buttons, key: `approval-${id}` });
  await desk.commitUnlessStopped(turn.order);
  desk.preview.end();
}

/** An owner always may. Where the tool is not for owners alone, so may the one who asked, since no owner may be there. */
const mayDecide = (sender: Sender, turn: Turn, { needs }: PendingApproval): boolean =>
  sender.role === "owner" || (turn.askerIds.includes(sender.id) && isAtLeast(sender.role, needs));

async function decide(desk: Desk, approval: PendingApproval, item: Queued<InboundPress>): Promise<void> {
  const { chat, turn } = desk;
  const { sender, action, address, id } = item.value;
  const { callId, question, standing } = approval;
  chat.done(item);
  if (!mayDecide(sender, turn, approval)) {
    chat.say(address, {
      ...plain(`Only an owner${approval.needs === "owner" ? "" : ", or the one who asked,"} can decide that.`),
      settles: [id],
    });
    return void (await chat.commit());
  }
  turn.settles.push(id);
  if (action.startsWith("deny:")) {
    closeApproval(desk, `Denied by ${sender.name}.`);
    const call = newestStep(chat.view.items).open.find((each) => each.id === callId);
    if (call) refuseCall(desk, call, "Not run: the user denied it. Do not try another way to the same end.");
  } else {
    const forGood = action.startsWith("always:") && sender.role === "owner" && standing !== undefined;
    if (forGood) chat.write(["SADD", allowedKey(chat.id), standing]);
    closeApproval(desk, `${forGood ? "Allowed for good" : "Approved"} by ${sender.name}.`);
    turn.approved = { callId, question };
  }
  await chat.commit();
}

async function withdraw(desk: Desk, verdict: string, reason: string): Promise<void> {
  closeApproval(desk, verdict);
  endTurn(desk, { kind: "nothing" }, reason);
  await desk.chat.commit();
}

async function explainWait({ chat }: Desk, approval: PendingApproval, address: Address): Promise<void> {
  approval.explained = true;
  chat.say(address, { ...plain(WAITS), silent: true });
  await chat.commit();
}

/**
 * What was written before a question is no answer to it, however late it arrives. A message's time is the platform's,
 * in whole seconds on Telegram, and `lagMs` is the most by which besom's clock can be ahead of that.
 */
function follows({ asked }: PendingApproval, { order, value }: Queued<InboxItem>, lagMs = 0): boolean {
  const leadMs = lagMs > USUAL_LAG_MS ? lagMs : 0;
  return !asked || (order > asked.order && "at" in value && value.at > asked.at - leadMs - 1000);
}

/** The step that moves a waiting turn on, if anything has come that does. Everything else in the inbox waits. */
export function approvalStep(desk: Desk, approval: PendingApproval): (() => Promise<void>) | undefined {
  const { askerIds } = desk.turn;
  const isPress = (item: Queued<InboxItem>): item is Queued<InboundPress> =>
    item.value.kind === "press" && item.value.action.endsWith(`:${approval.id}`);
  const withdraws = ({ value }: Queued<InboxItem>): boolean =>
    (value.kind === "message" && value.addressed && askerIds.includes(value.sender.id)) ||
    (value.kind === "command" && ["new", "resume"].includes(value.name) && isAtLeast(value.sender.role, "guest"));

  if (Date.now() >= approval.expiresAt) return () => withdraw(desk, "Expired.", "Not run: nobody approved it in time.");
  const { lease, state } = desk.chat;
  const item = lease.items.find((each) => isPress(each) || (withdraws(each) && follows(approval, each, state.lagMs)));
  if (!item) {
    const waiting = lease.items
      .map(({ value }) => value)
      .find((value): value is Inbound => value.kind === "command" || (value.kind === "message" && value.addressed));
    return waiting && !approval.explained ? () => explainWait(desk, approval, waiting.address) : undefined;
  }
  if (isPress(item)) return () => decide(desk, approval, item);
  return () => withdraw(desk, "Withdrawn.", "Not run: the user moved on without approving it.");
}
