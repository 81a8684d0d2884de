// Finds what answers or withdraws an open question: a press, a plain yes or no, or a message that moves on.

import { type Inbound, type InboundMessage, isAtLeast } from "../../queue/messages.js";
import { CHOICES, type Choice, mayDecide, openQuestions, type Question } from "../agent/question.js";
import { type ChatState, expiryOf, type PendingApproval } from "../chat/state.js";
import type { Item } from "./inbox-items.js";
import { mayOnlyAcknowledge, namesButton, yesOrNo } from "./yes-or-no.js";

/** A message's way here takes up to this long, so a smaller lag says nothing about the clock. */
const USUAL_LAG_MS = 3000;

export type Answer =
  | { kind: "decideApproval"; question: Question; answer: Inbound; choice: Choice; items: Item[] }
  | { kind: "askWhich" | "askIfMeant"; answer: Inbound; items: Item[] }
  | { kind: "withdrawApproval"; why: "movedOn" };

/**
 * Only what was written after a question counts, however late it arrives. A message's time is the platform's, in whole
 * seconds on Telegram, and besom's clock can be up to `lagMs` ahead of that.
 */
function isWrittenAfter({ asked }: PendingApproval, { order, value }: Item, lagMs = 0): boolean {
  const leadMs = lagMs > USUAL_LAG_MS ? lagMs : 0;
  return order > asked.order && "at" in value && value.at > asked.at - leadMs - 1000;
}

/** Platforms escape and shorten what they quote. */
function isQuoteOf(quoted: string, question: string): boolean {
  const [one = "", other = ""] = [quoted, question].map((text) => text.replace(/[^\p{L}\p{N}]/gu, ""));
  return one !== "" && (one.includes(other) || other.includes(one));
}

/** `between` are the messages that were written since the question. */
function isAbout(question: Question, message: InboundMessage, between: InboundMessage[]): boolean {
  const { sender, quote, addressed, text } = message;
  if (!mayDecide(sender, question)) return false;
  if (quote) return quote.by === "bot" && isQuoteOf(quote.text, question.approval.question);
  if (addressed && namesButton(text)) return true;
  if (question.approval.followedBy === "request") return false;
  // In a group, a yes that does not name the bot may be meant for someone else.
  if (!addressed) return question.askerIds.includes(sender.id) && between.every(({ isMove }) => isMove);
  return !between.some((each) => each.addressed && each.sender.id === sender.id);
}

const typedChoice = ({ text, attachments, forwardedFrom, edited }: InboundMessage): Choice | undefined =>
  attachments.length || forwardedFrom !== undefined || edited ? undefined : yesOrNo(text);

const movesOn = ({ value }: Item, { askerIds }: Question): boolean =>
  (value.kind === "message" && value.addressed && askerIds.includes(value.sender.id)) ||
  (value.kind === "command" && ["retry", "undo"].includes(value.name) && askerIds.includes(value.sender.id)) ||
  (value.kind === "command" && ["new", "resume"].includes(value.name) && isAtLeast(value.sender.role, "guest"));

export function findAnswer(state: ChatState, items: readonly Item[], now: number): Answer | undefined {
  const open = openQuestions(state).filter(({ approval }) => now < expiryOf(approval));
  if (!open.length) return undefined;
  for (const [index, item] of items.entries()) {
    const { value: answer } = item;
    if (answer.kind === "press")
      for (const question of open) {
        const choice = CHOICES.find((each) => answer.action === `${each}:${question.approval.id}`);
        if (choice) return { kind: "decideApproval", question, answer, choice, items: [item] };
      }

    const earlier = open.filter(({ approval }) => isWrittenAfter(approval, item, state.lagMs));
    const choice = answer.kind === "message" && typedChoice(answer);
    if (choice) {
      const since = ({ approval }: Question) =>
        items
          .slice(0, index)
          .flatMap((each) => (each.value.kind === "message" && each.order > approval.asked.order ? [each.value] : []));
      const [meant, another] = earlier.filter((question) => isAbout(question, answer, since(question)));
      if (another) return { kind: "askWhich", answer, items: [item] };
      if (meant?.approval.followedBy && !answer.quote && mayOnlyAcknowledge(answer.text))
        return { kind: "askIfMeant", answer, items: [item] };
      if (meant) return { kind: "decideApproval", question: meant, answer, choice, items: [item] };
    }
    if (earlier.some((question) => question.job === undefined && movesOn(item, question)))
      return { kind: "withdrawApproval", why: "movedOn" };
  }
  return undefined;
}
