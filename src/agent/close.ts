// The ways in which a turn ends. Each leaves every call with a result.

import { HOUR_MS } from "../../common/dates.js";
import { type Post, plain } from "../chat/batch.js";
import type { Turn } from "../chat/state.js";
import { applyCandidate } from "../compaction/apply.js";
import { answerCommands, dropUpkeep } from "../compaction/start.js";
import { enclose } from "../context/frames.js";
import type { ToolCall } from "../context/messages.js";
import { newestStep } from "../context/view.js";
import type { Desk } from "./desk.js";

const ONE_MESSAGE_CHARS = 1900;
/** Long enough that a frequent check floods no chat, and short enough that no dose of a medicine goes unsaid. */
const QUIET_HOURS = 3;

export const KEPT = "Your message is kept: write again to retry.";

export const OUTCOME_UNKNOWN =
  "This call was interrupted. It may or may not have taken effect: check before you repeat it.";

export function refuseCall({ chat }: Desk, { id, name }: ToolCall, text: string): void {
  chat.append({ kind: "result", callId: id, tool: name, parts: [{ type: "text", text }], isError: true });
}

/** Puts what became of an approval in place of its buttons. */
export function closeApproval(desk: Desk, verdict: string): void {
  const { turn } = desk;
  if (!turn.approval) return;
  const { id, question } = turn.approval;
  // A longer question came in several messages, of which only the last is replaced.
  const kept = question.length > ONE_MESSAGE_CHARS ? question.split("\n", 1)[0] : question;
  desk.chat.say(turn.address, { kind: "edit", key: `approval-${id}`, text: `${kept}\n\n${verdict}` });
  turn.approval = undefined;
}

/** Takes the button away from the notice that the chat is full. */
export function closeDigestOffer({ chat }: Desk, { address, suspension }: Turn): void {
  if (!suspension?.offer) return;
  const { key, text } = suspension.offer;
  chat.say(address, { kind: "edit", key, text });
  suspension.offer = undefined;
}

/** Stages the turn's last message and its end. The caller commits. */
export function endTurn(desk: Desk, last: Post, unrunReason = "Not run: the turn ended first."): void {
  const { chat, turn, runtime } = desk;
  for (const call of newestStep(chat.view.items).open) {
    refuseCall(desk, call, call.id === turn.begun ? OUTCOME_UNKNOWN : unrunReason);
  }
  closeApproval(desk, "Withdrawn.");
  closeDigestOffer(desk, turn);
  desk.answer({ ...last, settles: turn.settles });
  chat.state.turn = undefined;
  runtime.meter({ kind: "turn", ms: Date.now() - turn.startedAt });
}

/** Keeps the next turn from taking up the request that was left unanswered. */
export function leaveRequest({ chat }: Desk, why: string): void {
  chat.append({ kind: "aside", topic: "stopped", text: enclose("notice", why) });
}

export function missedRun(
  { chat: { state } }: Desk,
  { text, runOf }: NonNullable<Turn["task"]>,
  sentence: string,
): Post {
  const notice = `⏰ Due now: ${text}\n\nI could not work on it. ${sentence}`;
  if (runOf === undefined) return plain(notice);
  const recent = Object.entries(state.missedRuns ?? {}).filter(([, at]) => Date.now() - at < QUIET_HOURS * HOUR_MS);
  if (recent.some(([id]) => id === runOf)) return { kind: "nothing" };
  state.missedRuns = Object.fromEntries([...recent, [runOf, Date.now()]]);
  return plain(`${notice} While this lasts, I will bring this task up at most every ${QUIET_HOURS} hours.`);
}

/**
 * The user's message stays in the history, so the next turn sees it too, and `advice` may say so.
 * A task has no next turn to wait for: its own words are sent.
 */
export function endInFailure(desk: Desk, sentence: string, advice = ""): void {
  const { task } = desk.turn;
  endTurn(desk, task ? missedRun(desk, task, sentence) : plain(`${sentence} ${advice}`.trim()));
  if (task) leaveRequest(desk, "The schedule above could not be run. The user was shown its text.");
  desk.runtime.meter({ kind: "failure", of: "turn" });
}

export async function failTurn(desk: Desk, sentence: string, advice?: string): Promise<void> {
  const { order } = desk.turn;
  endInFailure(desk, sentence, advice);
  await desk.commitUnlessStopped(order);
}

/** Stopping is no rollback: results stay, and so does a compaction that was finished. One still under way is dropped. */
export async function stopTurn(desk: Desk): Promise<void> {
  const { chat } = desk;
  const { id } = desk.turn;
  desk.preview.discard();
  endTurn(desk, { kind: "nothing" }, "Not run: the user stopped the turn.");
  leaveRequest(desk, "The user stopped the request above. Leave it unless they ask again.");
  const { upkeep } = chat.state;
  if (upkeep?.forTurn === id && upkeep.readyTokens) await applyCandidate(desk);
  else if (upkeep?.forTurn === id) {
    dropUpkeep(desk);
    answerCommands(desk, upkeep, "🧹 The compaction was stopped.");
  }
  await chat.commit();
  desk.log.info("turn stopped");
}
