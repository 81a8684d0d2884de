// The ways in which a turn ends. Each leaves every call with a result.

import { HOUR_MS } from "../../common/dates.js";
import { type ChatState, lastSuspension, type Turn } from "../chat/state.js";
import { type Post, plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { type ApplyContext, applyCandidate } from "../compaction/apply.js";
import { answerCommands, dropCompaction } from "../compaction/start.js";
import { enclose } from "../context/frames.js";
import { newestStep } from "../context/view.js";
import { postReply, type ReplyContext } from "./context.js";
import { noteSaid, verdictPost } from "./question.js";
import { OUTCOME_UNKNOWN, refuseCall } from "./tool-step.js";

/** Long enough that a frequent task does not flood the chat, and short enough for each reminder to take a medicine. */
const QUIET_HOURS = 3;

export const KEPT = "Your message is kept: write again to retry.";

export function closeApproval(chat: ChatTransaction, verdict: string): void {
  const { turn } = chat;
  if (turn.phase.kind !== "approval") return;
  chat.say(turn.address, verdictPost(turn.phase, verdict));
  turn.phase = { kind: "tools" };
}

/** Takes the button away from the notice that the chat is full. */
export function closeDigestOffer(chat: ChatTransaction): void {
  const { turn } = chat.state;
  const suspension = turn && lastSuspension(turn);
  if (!turn || !suspension?.offer) return;
  const { key, text } = suspension.offer;
  chat.say(turn.address, { kind: "edit", key, text });
  suspension.offer = undefined;
}

export const mentioning = (post: Post, mentions: Turn["mentions"]): Post =>
  post.kind === "text" ? { ...post, mentions } : post;

/** `unrunResult` is the result of each call that has not started. */
export function endTurn(context: ReplyContext, last: Post, unrunResult = "Not run: the turn ended first."): void {
  const { chat, meter } = context;
  const { phase, settles, startedAt, mentions } = chat.turn;
  for (const call of newestStep(chat.view.items).open)
    refuseCall(chat, call, phase.kind === "running" && phase.callId === call.id ? OUTCOME_UNKNOWN : unrunResult);
  closeApproval(chat, "Withdrawn.");
  closeDigestOffer(chat);
  postReply(context, { ...mentioning(last, mentions), settles });
  if (last.kind === "text") noteSaid(chat.state, last.text);
  chat.state.turn = undefined;
  meter({ kind: "turn", ms: Date.now() - startedAt });
}

/** Tells the model not to take up the unanswered request in the next turn. */
export function abandonRequest(chat: ChatTransaction, why: string): void {
  chat.append({ kind: "aside", topic: "stopped", text: enclose("notice", why) });
}

export const dueNow = (text: string): string => `⏰ Due now: ${text}`;

/** The notice for a task that could not run. A recurring task gets one only now and then. */
export function missedRun(
  state: ChatState,
  { text, runOf, isShown }: NonNullable<Turn["task"]>,
  sentence: string,
): Post {
  const lead = isShown ? "I could not work on what fell due above." : `${dueNow(text)}\n\nI could not work on it.`;
  const notice = `${lead} ${sentence}`;
  if (runOf === undefined) return plain(notice);
  const recent = Object.entries(state.missedRuns ?? {}).filter(([, at]) => Date.now() - at < QUIET_HOURS * HOUR_MS);
  if (recent.some(([id]) => id === runOf)) return { kind: "nothing" };
  state.missedRuns = Object.fromEntries([...recent, [runOf, Date.now()]]);
  return plain(`${notice} While this lasts, I will bring this task up at most every ${QUIET_HOURS} hours.`);
}

/**
 * The user's message stays in the history, so the next turn sees it too, and `advice` may say so.
 * Nobody will ask again for a task, so its own text is sent.
 */
export function failTurn(context: ReplyContext, sentence: string, advice = ""): void {
  const { chat, meter } = context;
  const { task, untold } = chat.turn;
  const notice = untold
    ? `${untold.join("\n")}\n\n${sentence} The outcome is kept: ask me about it later.`
    : `${sentence} ${advice}`.trim();
  endTurn(context, task ? missedRun(chat.state, task, sentence) : plain(notice));
  chat.state.failure = { at: Date.now(), reason: sentence };
  if (task) abandonRequest(chat, "The schedule above could not be run. The user was shown its text.");
  meter({ kind: "failure", of: "turn" });
}

/** Stopping is no rollback: results stay, and so does a compaction that was finished. One still under way is dropped. */
export async function stopTurn(context: ReplyContext & ApplyContext): Promise<void> {
  const { chat, preview, log } = context;
  const { id } = chat.turn;
  preview.discard();
  endTurn(context, { kind: "nothing" }, "Not run: the user stopped the turn.");
  abandonRequest(chat, "The user stopped the request above. Leave it unless they ask again.");
  const { compaction } = chat.state;
  if (compaction?.forTurn === id && compaction.phase.kind === "ready") await applyCandidate(context);
  else if (compaction?.forTurn === id) {
    dropCompaction(context);
    answerCommands(chat, compaction, "🧹 The compaction was stopped.");
  }
  chat.afterCommit(() => log.info("turn stopped"));
}
