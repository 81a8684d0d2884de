// A turn that cannot go on is suspended: it holds no worker, and commands are still run. It waits for the model to come
// back, or for room in a chat that no summary could shorten.

import { randomUUID } from "node:crypto";
import { HOUR_MS, MINUTE_MS, zonedTime } from "../../common/dates.js";
import { type DueTask, mayShareTurn } from "../../queue/messages.js";
import { hasOverflowed, type Suspension, suspensionOf, type Turn } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { Failed } from "../chat/upkeep-jobs.js";
import type { Aside } from "../context/entries.js";
import { enclose, frame } from "../context/frames.js";
import { postReply, type ReplyContext } from "./context.js";
import { closeDigestOffer, failTurn, KEPT, mentioning, missedRun } from "./end-turn.js";
import { noteSaid } from "./question.js";

const LONGEST_WAIT_HOURS = 6;
/** An answer that breaks off is billed, so an outage of that kind is not waited out in full. */
const MAX_BROKEN_ANSWERS = 12;
/** A shorter delay changes nothing that the model would say or do. */
const NOTABLE_DELAY_MS = 5 * MINUTE_MS;
const FIRST_RETRY_MS = 5000;
const LONGEST_BACKOFF_MS = MINUTE_MS;

export const DIGEST_ACTION = "digest";
const DIGEST_LABEL = "Go on without a summary";

type Wait = Pick<Suspension, "since" | "retries">;

/** When to try the model again. Undefined once the wait is over, or the provider asks for one that would outlast it. */
export function nextRetryAt({ since, retries }: Wait, now: number, askedMs = 0): number | undefined {
  const at = now + Math.max(askedMs, Math.min(LONGEST_BACKOFF_MS, FIRST_RETRY_MS * 2 ** retries));
  return at <= since + LONGEST_WAIT_HOURS * HOUR_MS ? at : undefined;
}

/** Counts one more failure of the turn. */
function waitOf({ resumedFrom }: Turn, cause: Suspension["cause"], now: number): Wait {
  if (resumedFrom?.cause !== cause) return { since: now, retries: 0 };
  return { since: resumedFrom.since, retries: resumedFrom.retries + 1 };
}

export const mayRetry = ({ brokenAnswers = 0 }: Pick<Turn, "brokenAnswers">): boolean =>
  brokenAnswers < MAX_BROKEN_ANSWERS;

function suspend(turn: Turn, wait: Omit<Suspension, "at" | "triedFor">): void {
  const suspension = { ...wait, at: Date.now(), triedFor: turn.resumedFrom?.triedFor };
  turn.phase = { kind: "suspended", overflowed: hasOverflowed(turn), suspension };
  turn.resumedFrom = undefined;
  turn.settles = [];
  turn.recoveries = 0;
}

/** `triedFor` is the id of the inbox item that waits for this attempt. */
export function resumeTurn(turn: Turn, triedFor?: string): void {
  if (turn.phase.kind !== "suspended") return;
  turn.resumedFrom = { ...turn.phase.suspension, triedFor };
  turn.phase = { kind: "model", overflowed: turn.phase.overflowed };
}

/** The user is told once. A task does not wait: its own text is sent. */
export function waitOutOutage(context: ReplyContext, { reason, waitMs }: NonNullable<Turn["outage"]>): void {
  const { turn } = context.chat;
  const now = Date.now();
  const wait = waitOf(turn, "outage", now);
  const retryAt = mayRetry(turn) ? nextRetryAt(wait, now, waitMs) : undefined;
  if (turn.task || retryAt === undefined) {
    failTurn(context, `⚠️ ${reason}${wait.retries ? " I have stopped waiting for it." : ""}`, KEPT);
    return;
  }
  const isTold = turn.resumedFrom?.cause === "outage";
  const notice = `⚠️ ${reason} I will answer when it is back, and keep trying for up to ${LONGEST_WAIT_HOURS} hours. /stop ends the wait.`;
  closeDigestOffer(context.chat);
  postReply(context, {
    ...(isTold ? { kind: "nothing" } : plain([...(turn.untold ?? []), notice].join("\n"))),
    settles: turn.settles,
  });
  // The next attempt starts with the chat's own model again.
  turn.model = turn.outage = undefined;
  suspend(turn, { ...wait, cause: "outage", reason, retryAt });
}

/** For a turn whose compaction has failed. If the summariser was only down, it is tried again. */
export function waitForRoom(context: ReplyContext, { failure, outage, brokenAnswers = 0 }: Failed): void {
  const { turn } = context.chat;
  const reason = `The conversation is too long to answer, and compaction failed. ${failure}`;
  if (turn.task) {
    failTurn(context, `⚠️ ${reason}`);
    return;
  }
  const now = Date.now();
  const wait = waitOf(turn, "full", now);
  turn.brokenAnswers = (turn.brokenAnswers ?? 0) + brokenAnswers;
  const retryAt = outage && mayRetry(turn) ? nextRetryAt(wait, now, outage.waitMs) : undefined;
  // The notice says whether besom keeps trying, so a new one is sent when that changes.
  if (turn.resumedFrom?.offer?.retries !== Boolean(retryAt)) closeDigestOffer(context.chat);
  let offer = turn.resumedFrom?.offer;
  if (offer) postReply(context, { kind: "nothing", settles: turn.settles });
  else {
    const retry = retryAt ? "I will keep trying; or" : "Write again to retry; or";
    const text = `⚠️ ${reason} Nothing is lost, your message included. ${retry} send /compact, /model or /new.`;
    offer = { key: `digest-${randomUUID()}`, text, retries: Boolean(retryAt) };
    const buttons = [{ label: DIGEST_LABEL, action: DIGEST_ACTION }];
    postReply(context, { ...plain(text), buttons, key: offer.key, settles: turn.settles });
    context.meter({ kind: "failure", of: "turn" });
  }
  suspend(turn, { ...wait, cause: "full", reason, retryAt, offer });
}

/** Tells the model the time, if the turn has waited for long. It joins the transcript only if the request succeeds. */
export function delayNotice({ resumedFrom }: Turn, timeZone: string): Aside | undefined {
  const now = Date.now();
  if (now - (resumedFrom?.since ?? now) < NOTABLE_DELAY_MS) return undefined;
  const text = `It is now ${zonedTime(now, timeZone)}. You could not answer until now, and the user was told so. What they asked may be out of date.`;
  return { kind: "aside", topic: "timing", text: enclose("notice", text) };
}

/** A task that falls due behind a suspended turn does not wait for the model. */
export function sendTaskText(
  chat: ChatTransaction,
  task: DueTask & { isShown: boolean },
  { reason }: Suspension,
  timeZone: string,
): void {
  const post = missedRun(chat.state, task, `⚠️ ${reason}`);
  chat.say(task.address, mentioning(post, task.mentions));
  if (post.kind === "nothing") return;
  noteSaid(chat.state, task.text);
  const told = `At ${zonedTime(task.at, timeZone)} this earlier schedule fell due. The user was shown its text, so it needs nothing more.\n${frame("data", task.text)}`;
  chat.append({ kind: "aside", topic: "notice", text: enclose("notice", told) });
}

/** A new turn replaces a suspended one. If both have the same rights, it goes on with that one's work. */
export function replaceSuspended(chat: ChatTransaction, turn: Turn): Turn {
  const { turn: suspended } = chat.state;
  const suspension = suspensionOf(chat.state);
  closeDigestOffer(chat);
  if (!suspended || !mayShareTurn(suspended.asker, turn.asker)) return turn;
  const { askerIds, steps, readUntrusted } = suspended;
  return {
    ...turn,
    steps,
    readUntrusted: readUntrusted || turn.readUntrusted,
    askerIds: [...new Set([...askerIds, ...turn.askerIds])],
    resumedFrom: suspension?.cause === "outage" ? { ...suspension, since: turn.startedAt } : undefined,
  };
}
