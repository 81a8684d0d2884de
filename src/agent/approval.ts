// A turn or a task that waits for an approval is only stored state: it holds no worker, and outlasts a restart.

import { delegationId } from "../../queue/keys.js";
import type { Address, Inbound, Sender } from "../../queue/messages.js";
import type { JobQuestion, PendingApproval } from "../chat/state.js";
import { type Post, plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { newestStep } from "../context/view.js";
import type { Approval } from "../tools/core/port.js";
import { postReply, type ReplyContext } from "./context.js";
import { closeApproval, endTurn } from "./end-turn.js";
import { allow } from "./permission-store.js";
import { type Choice, mayDecide, newApproval, type Question, questionKey, verdictPost } from "./question.js";
import type { Progress, Transcript } from "./run.js";
import type { ReadyCall } from "./tool-call.js";
import { refuseCall } from "./tool-step.js";

const WAITS = "⏳ That comes next. A question above is waiting for a yes or no; /stop withdraws it.";
const UNCLEAR = {
  askWhich: "Several questions are open. Press a button, or reply to the one that you mean.",
  askIfMeant: 'A question above is still open. If you meant that, press its button or write "approve".',
};
export const DENIED = "Not run: the user denied it. Do not try another way to the same end.";

export const WITHDRAWALS = {
  expired: { verdict: "Expired.", result: "Not run: nobody approved it in time." },
  movedOn: { verdict: "Withdrawn.", result: "Not run: the user moved on without approving it." },
};
export type Withdrawal = keyof typeof WITHDRAWALS;

function questionPost(chat: ChatTransaction, asker: Sender, approval: PendingApproval, lead?: string): Post {
  const { id, question, standing, wider, askedAgainSince } = approval;
  const ownerIsThere = asker.role === "owner" || chat.state.chat.kind === "group";
  const mayAllow = standing !== undefined && ownerIsThere && !askedAgainSince;
  const buttons = [
    { label: "Approve", action: `approve:${id}` },
    ...(mayAllow ? [{ label: "Always allow", action: `always:${id}` }] : []),
    ...(mayAllow && wider ? [{ label: `Always allow ${wider.label}`, action: `wider:${id}` }] : []),
    { label: "Deny", action: `deny:${id}` },
  ];
  const lines = [lead, askedAgainSince && `Asking again: ${askedAgainSince}.`, question];
  return { ...plain(lines.filter(Boolean).join("\n")), buttons, key: questionKey(approval) };
}

export async function askApproval(context: ReplyContext, call: ReadyCall, needed: Approval): Promise<void> {
  const { chat } = context;
  const { turn } = chat;
  turn.phase = newApproval(call, needed, await chat.store.newestOrder(chat.id));
  postReply(context, questionPost(chat, turn.asker, turn.phase));
}

export async function askForJob(chat: ChatTransaction, question: JobQuestion): Promise<void> {
  const { job, asker, address } = question;
  // Only what is written from now on can answer it.
  const approval = { ...question.approval, asked: { at: Date.now(), order: await chat.store.newestOrder(chat.id) } };
  chat.state.jobQuestions = [...(chat.state.jobQuestions ?? []), { ...question, approval }];
  chat.say(address, questionPost(chat, asker, approval, `For job ${job}:`));
}

export function closeJobQuestion(chat: ChatTransaction, id: string, verdict: string): void {
  const { jobQuestions = [] } = chat.state;
  const question = jobQuestions.find(({ approval }) => approval.id === id);
  if (!question) return;
  chat.state.jobQuestions = jobQuestions.filter((each) => each !== question);
  chat.say(question.address, verdictPost(question.approval, verdict));
}

/** Lets the run go on: with the call, or with `refusal` as its result. */
export function resumeCall(
  { transcript, progress }: { transcript: Transcript; progress: Progress },
  { callId, question }: PendingApproval,
  refusal: string | undefined,
): void {
  progress.phase = { kind: "tools", approved: refusal ? undefined : { callId, question } };
  const call = newestStep(transcript.view.items).open.find(({ id }) => id === callId);
  if (call && refusal) refuseCall(transcript, call, refusal);
}

/** `answer` is a press, or a typed yes or no. */
export function decideApproval(chat: ChatTransaction, question: Question, answer: Inbound, choice: Choice): void {
  const { approval, job } = question;
  const { sender, address, id } = answer;
  if (!mayDecide(sender, question)) {
    const text = `Only an owner${approval.needs === "owner" ? "" : ", or the one who asked,"} can decide that.`;
    chat.say(address, { ...plain(text), settles: [id] });
    return;
  }
  const isApproved = choice !== "deny";
  const wider = choice === "wider" ? approval.wider : undefined;
  const chosen = choice === "always" ? approval.standing : wider?.standing;
  const standing = sender.role === "owner" ? chosen : undefined;
  if (standing) chat.write(allow(chat.id, standing));
  const allowed = wider ? `Allowed for good, with any arguments (${wider.label}),` : "Allowed for good";
  const verdict = `${standing ? allowed : isApproved ? "Approved" : "Denied"} by ${sender.name}.`;
  if (job === undefined) {
    chat.turn.settles.push(id);
    closeApproval(chat, verdict);
    resumeCall({ transcript: chat, progress: chat.turn }, approval, isApproved ? undefined : DENIED);
  } else {
    closeJobQuestion(chat, approval.id, verdict);
    chat.say(address, { kind: "nothing", settles: [id] });
    chat.stage(chat.bus.lane("delegate"), { kind: "verdict", id: approval.id, isApproved }, delegationId(chat.id, job));
  }
}

/** For a typed answer that may be meant for something else. */
export function askBack(chat: ChatTransaction, how: keyof typeof UNCLEAR, { address, id }: Inbound): void {
  chat.say(address, { ...plain(UNCLEAR[how]), settles: [id] });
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
