// The question that asks for an approval, whether a turn or a delegated task waits for it.

import { randomUUID } from "node:crypto";
import { type Address, isAtLeast, type Sender } from "../../queue/messages.js";
import type { ChatState, PendingApproval } from "../chat/state.js";
import type { Post } from "../chat/store/batch.js";
import type { Approval } from "../tools/core/port.js";
import type { ReadyCall } from "./tool-call.js";

const ONE_MESSAGE_CHARS = 1900;

export type Question = {
  approval: PendingApproval;
  askerIds: string[];
  address: Address;
  /** Unset for the turn's own. */
  job?: number;
};

export const CHOICES = ["approve", "always", "wider", "deny"] as const;
export type Choice = (typeof CHOICES)[number];

/** `order` is that of the newest event that the chat has received. */
export function newApproval({ call, needs }: ReadyCall, approval: Approval, order: number): PendingApproval {
  const { question, standing, askedAgainSince, wider: [wider] = [] } = approval;
  const asked = { at: Date.now(), order };
  const id = randomUUID();
  return { kind: "approval", id, callId: call.id, question, standing, wider, askedAgainSince, needs, asked };
}

export function openQuestions({ turn, jobQuestions = [] }: ChatState): Question[] {
  const ofJobs = jobQuestions.map((question) => ({ ...question, askerIds: [question.asker.id] }));
  if (turn?.phase.kind !== "approval") return ofJobs;
  return [{ approval: turn.phase, askerIds: turn.askerIds, address: turn.address }, ...ofJobs];
}

/** An owner always may. So may the one who asked, unless the tool is for owners alone: no owner may be in the chat. */
export const mayDecide = (sender: Sender, { askerIds, approval }: Question): boolean =>
  sender.role === "owner" || (askerIds.includes(sender.id) && isAtLeast(sender.role, approval.needs));

/** Call when the chat goes on to something that a plain "yes" could answer too. */
export function buryQuestions(state: ChatState): void {
  for (const { approval } of openQuestions(state)) approval.followedBy = "request";
}

/** Call with what the chat is shown below any open question. */
export function noteSaid(state: ChatState, text: string): void {
  if (/[?？؟]/.test(text)) buryQuestions(state);
  else for (const { approval } of openQuestions(state)) approval.followedBy ??= "statement";
}

export const questionKey = ({ id }: PendingApproval): string => `approval-${id}`;

/** Replaces a question's buttons with the verdict. */
export function verdictPost(approval: PendingApproval, verdict: string): Post {
  const { question } = approval;
  // A longer question came in several messages, of which only the last is replaced.
  const kept = question.length > ONE_MESSAGE_CHARS ? question.split("\n", 1)[0] : question;
  return { kind: "edit", key: questionKey(approval), text: `${kept}\n\n${verdict}` };
}
