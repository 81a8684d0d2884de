// A turn that cannot go on is taken out of the chat's way and kept as stored state. It holds no worker, and commands
// are still run. It waits for the model to come back, or for room in a chat that no summary could shorten.

import { randomUUID } from "node:crypto";
import { HOUR_MS, localTime, MINUTE_MS } from "../../common/dates.js";
import type { Queued } from "../../queue/lease.js";
import { type DueTask, mayShareTurn } from "../../queue/messages.js";
import { plain } from "../chat/batch.js";
import type { SuspendedTurn, Suspension, Turn } from "../chat/state.js";
import type { Failed, InboxItem } from "../chat/upkeep-jobs.js";
import type { Aside } from "../context/entries.js";
import { enclose, frame } from "../context/frames.js";
import { closeDigestOffer, endInFailure, KEPT, missedRun } from "./close.js";
import type { Desk } from "./desk.js";

const LONGEST_WAIT_HOURS = 6;
/** Each is billed, so these are not repeated for as long as an outage lasts. */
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

/** Counts one more failure of the open turn. */
function waitOf({ suspension }: Turn, cause: Suspension["cause"], now: number): Wait {
  if (suspension?.cause !== cause) return { since: now, retries: 0 };
  return { since: suspension.since, retries: suspension.retries + 1 };
}

const mayRetry = ({ brokenAnswers = 0 }: Turn): boolean => brokenAnswers < MAX_BROKEN_ANSWERS;

function suspend({ chat, turn }: Desk, suspension: Suspension): void {
  const kept = { ...turn, settles: [], awaitsUpkeep: undefined, recoveries: 0 };
  chat.state.suspended = {
    ...kept,
    suspension: { ...suspension, at: Date.now(), triedFor: turn.suspension?.triedFor },
  };
  chat.state.turn = undefined;
}

/** The user is told once. A task does not wait: its own words are sent. The caller commits. */
export function waitOutOutage(desk: Desk, { reason, waitMs }: NonNullable<Turn["outage"]>): void {
  const { turn } = desk;
  const now = Date.now();
  const wait = waitOf(turn, "outage", now);
  const retryAt = mayRetry(turn) ? nextRetryAt(wait, now, waitMs) : undefined;
  if (turn.task || retryAt === undefined) {
    const waited = wait.retries ? ` I have stopped waiting for it.` : "";
    endInFailure(desk, `⚠️ ${reason}${waited}`, KEPT);
    return;
  }
  const isTold = turn.suspension?.cause === "outage";
  const notice = `⚠️ ${reason} I will answer when it is back, and keep trying for up to ${LONGEST_WAIT_HOURS} hours. /stop ends the wait.`;
  closeDigestOffer(desk, turn);
  desk.answer({ ...(isTold ? { kind: "nothing" } : plain(notice)), settles: turn.settles });
  // The next attempt starts with the chat's own model again.
  turn.model = turn.outage = undefined;
  suspend(desk, { ...wait, cause: "outage", reason, retryAt });
}

/** For a turn whose compaction has failed. If the summariser was only down, it is tried again. The caller commits. */
export function waitForRoom(desk: Desk, { failure, outage, brokenAnswers = 0 }: Failed): void {
  const { turn } = desk;
  const reason = `The conversation is too long to answer, and compaction failed. ${failure}`;
  if (turn.task) {
    endInFailure(desk, `⚠️ ${reason}`);
    return;
  }
  const now = Date.now();
  const wait = waitOf(turn, "full", now);
  turn.brokenAnswers = (turn.brokenAnswers ?? 0) + brokenAnswers;
  const retryAt = outage && mayRetry(turn) ? nextRetryAt(wait, now, outage.waitMs) : undefined;
  // The notice says whether besom will keep trying.
  if (turn.suspension?.offer?.retries !== Boolean(retryAt)) closeDigestOffer(desk, turn);
  let offer = turn.suspension?.offer;
  if (offer) desk.answer({ kind: "nothing", settles: turn.settles });
  else {
    const retry = retryAt ? "I will keep trying; or" : "Write again to retry; or";
    const text = `⚠️ ${reason} Nothing is lost, your message included. ${retry} send /compact, /model or /new.`;
    offer = { key: `digest-${randomUUID()}`, text, retries: Boolean(retryAt) };
    const buttons = [{ label: DIGEST_LABEL, action: DIGEST_ACTION }];
    desk.answer({ ...plain(text), buttons, key: offer.key, settles: turn.settles });
    desk.runtime.meter({ kind: "failure", of: "turn" });
  }
  suspend(desk, { ...wait, cause: "full", reason, retryAt, offer });
}

/** Other people's messages wait out an outage behind the suspended turn. Commands, tasks and group talk pass them. */
export function nextPast(
  { asker, suspension }: SuspendedTurn,
  items: Queued<InboxItem>[],
): Queued<InboxItem> | undefined {
  const asks = ({ value }: Queued<InboxItem>) => value.kind === "message" && value.addressed;
  const [first] = items;
  const waits =
    suspension.cause === "outage" && first?.value.kind === "message" && !mayShareTurn(asker, first.value.sender);
  return waits ? items.find((item) => !asks(item)) : first;
}

/** Whether to open the suspended turn again: its time has come, it was stopped, or a task needs the model too. */
export function isResumable(
  desk: Desk,
  { order, suspension }: SuspendedTurn,
  next: Queued<InboxItem> | undefined,
): boolean {
  const taskWaits = next?.value.kind === "task" && next.id !== suspension.triedFor;
  // A command that came before the turn is due, such as `/new`, may make the attempt needless.
  const isDue = !next && Date.now() >= (suspension.retryAt ?? Number.POSITIVE_INFINITY);
  return desk.isStopped(order) || taskWaits || isDue;
}

/** `next` is the inbox item that waits for this attempt. */
export function resume({ chat: { state } }: Desk, next?: Queued<InboxItem>): void {
  if (state.suspended) state.suspended.suspension.triedFor = next?.id;
  state.turn = state.suspended;
  state.suspended = undefined;
}

/** Tells the model the time, if the turn has waited for long. It joins the transcript only with the answer to it. */
export function delayNotice({ turn, runtime }: Desk): Aside | undefined {
  const now = Date.now();
  if (now - (turn.suspension?.since ?? now) < NOTABLE_DELAY_MS) return undefined;
  const time = localTime(now, runtime.settings.agents.defaults.userTimezone);
  const text = `It is now ${time}. You could not answer until now, and the user was told so. What they asked may be out of date.`;
  return { kind: "aside", topic: "notice", text: enclose("notice", text) };
}

/** A task that falls due behind a suspended turn is not made to wait. The caller commits. */
export function sendTaskAsItIs(desk: Desk, task: DueTask, { reason }: Suspension): void {
  const post = missedRun(desk, task, `⚠️ ${reason}`);
  desk.chat.say(task.address, post);
  if (post.kind === "nothing") return;
  const at = localTime(task.at, desk.runtime.settings.agents.defaults.userTimezone);
  const told = `At ${at} this earlier schedule fell due. The user was shown its text, so it needs nothing more.\n${frame("data", task.text)}`;
  desk.chat.append({ kind: "aside", topic: "notice", text: enclose("notice", told) });
}

/** A new message takes the place of the one that waits. If both have the same rights, it goes on with that one's work. */
export function joinSuspended(desk: Desk, turn: Turn): Turn {
  const { state } = desk.chat;
  const { suspended } = state;
  if (!suspended) return turn;
  closeDigestOffer(desk, suspended);
  state.suspended = undefined;
  if (!mayShareTurn(suspended.asker, turn.asker)) return turn;
  const { askerIds, steps, readUntrusted, suspension } = suspended;
  return {
    ...turn,
    steps,
    readUntrusted,
    askerIds: [...new Set([...askerIds, ...turn.askerIds])],
    suspension: suspension.cause === "outage" ? { ...suspension, since: turn.startedAt } : undefined,
  };
}
