// The inbox's drain: a chat's one writer. It takes one recorded step at a time, so any worker can go on from any of them.

import { SetupError } from "../../common/errors.js";
import type { ChatLease, Queued } from "../../queue/lease.js";
import { type InboundCommand, type InboundMessage, type InboundPress, mayShareTurn } from "../../queue/messages.js";
import { plain } from "../chat/batch.js";
import { followClockBack } from "../chat/set-back.js";
import { type ChatState, isDescribed } from "../chat/state.js";
import { needsTidying, tidy } from "../chat/tidy.js";
import { OpenChat } from "../chat/transaction.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import { runPress, runWriterCommand } from "../commands/run.js";
import { applyCandidate, takeReport } from "../compaction/apply.js";
import { considerRenewal } from "../compaction/start.js";
import { frame } from "../context/frames.js";
import { isLost } from "../context/lost.js";
import { newestStep } from "../context/view.js";
import { onProbation } from "../worker/probation.js";
import { asChore, reportLostEntries } from "../worker/rescue.js";
import type { Runtime } from "../worker/runtime.js";
import { act } from "./act.js";
import { approvalStep } from "./approval.js";
import { stopTurn } from "./close.js";
import { Desk, StoppedError } from "./desk.js";
import { type Ask, openTurn, overhear } from "./open.js";
import { TYPING_EVERY_MS } from "./preview.js";
import { profileOf } from "./profile.js";
import { setAside } from "./set-aside.js";
import { isResumable, nextPast, resume, sendTaskAsItIs, waitForRoom } from "./suspend.js";
import { think } from "./think.js";

const MAX_MESSAGES_IN_TURN = 50;

type Step = () => Promise<void>;

async function takeReports(desk: Desk): Promise<void> {
  const { chat } = desk;
  for (const item of chat.lease.items) {
    if (item.value.kind !== "report") continue;
    const failure = takeReport(desk, item.value);
    if (failure && !desk.isStopped(desk.turn.order)) waitForRoom(desk, failure);
    chat.done(item);
  }
  await chat.commit();
}

/** The name of the typing sign that stands while the turn waits for a compaction, if it does. */
const waitingSign = ({ turn, upkeep }: ChatState): string | undefined =>
  turn?.awaitsUpkeep && upkeep && !upkeep.readyTokens ? `${turn.id}-${upkeep.id}` : undefined;

function turnStep(desk: Desk): Step | undefined {
  const { turn, chat } = desk;
  if (desk.isStopped(turn.order)) return () => stopTurn(desk);
  if (turn.approval) return approvalStep(desk, turn.approval);
  if (waitingSign(chat.state)) return undefined;
  const { open } = newestStep(chat.view.items);
  return open.length ? () => act(desk, open) : () => think(desk);
}

/** The messages from `first` on, up to a command, or to where a `/stop` came between them. */
function waitingMessages(desk: Desk, first: Queued<InboxItem>): Queued<InboundMessage>[] {
  const { lease } = desk.chat;
  const items = lease.items.slice(lease.items.indexOf(first));
  const isStopped = desk.isStopped(first.order);
  const end = items.findIndex(({ value, order }) => value.kind !== "message" || desk.isStopped(order) !== isStopped);
  const messages = items.slice(0, end < 0 ? undefined : end) as Queued<InboundMessage>[];
  // After a crash, messages with attachments are opened one at a time, so that the blame falls on the right one.
  return lease.interrupted && messages.some(({ value }) => value.attachments.length) ? messages.slice(0, 1) : messages;
}

/** The first message, and those right behind it that have the same rights and budget. */
function oneTurnOf(messages: Queued<InboundMessage>[]): Queued<InboundMessage>[] {
  const [{ value: first }] = messages as [Queued<InboundMessage>];
  const end = messages.findIndex(({ value }) => !mayShareTurn(first.sender, value.sender));
  return messages.slice(0, Math.min(MAX_MESSAGES_IN_TURN, end < 0 ? messages.length : end));
}

async function takeNext(desk: Desk, item: Queued<InboxItem>): Promise<void> {
  const { chat, runtime } = desk;
  const { value } = item;
  switch (value.kind) {
    case "command":
      return runWriterCommand(desk, item as Queued<InboundCommand>);
    case "press":
      return runPress(desk, item as Queued<InboundPress>);
    case "message": {
      const messages = waitingMessages(desk, item);
      chat.state.lagMs = Date.now() - (messages.at(-1)?.value ?? value).at;
      const unaddressed = messages.filter((each) => !each.value.addressed);
      return unaddressed.length ? overhear(desk, unaddressed) : openTurn(desk, oneTurnOf(messages));
    }
    case "task": {
      const role = await runtime.roleNow(value.sender, value.chat);
      if (!role) break;
      if (chat.state.suspended) {
        sendTaskAsItIs(desk, value, chat.state.suspended.suspension);
        break;
      }
      value.sender.role = role;
      // A `/stop` is meant for what the user has asked, not for a reminder that happened to wait behind it.
      item.order = Math.max(item.order, desk.stopOrder);
      return openTurn(desk, [item as Queued<Ask>]);
    }
    case "note":
      chat.append({ kind: "aside", topic: "notice", text: frame("notice", value.text), untrusted: value.untrusted });
  }
  chat.done(item);
  await chat.commit();
}

/** If the model that `/model` chose can no longer be used, the chat goes back to the default. */
async function checkChosenModel({ chat, runtime }: Desk): Promise<void> {
  try {
    if (chat.state.model) await runtime.models.get(chat.state.model);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    chat.say(chat.state.chat.address, plain(`⚠️ ${error.message} This chat is back on the default model.`));
    chat.state.model = undefined;
    await chat.commit();
  }
}

async function sayNotice({ chat }: Desk): Promise<void> {
  const { state, lease } = chat;
  const asked = lease.items.map(({ value }) => value).find((value) => value.kind === "message" && value.addressed);
  if (!state.notice || asked?.kind !== "message") return;
  chat.say(asked.address, { ...plain(state.notice), silent: true });
  state.notice = undefined;
  await chat.commit();
}

function nextStep(desk: Desk): Step | undefined {
  const { chat } = desk;
  const { turn, suspended, upkeep } = chat.state;
  const { items } = chat.lease;
  if (items.some(({ value }) => value.kind === "report")) return () => takeReports(desk);
  if (turn) return turnStep(desk);
  if (upkeep?.readyTokens && upkeep.reason !== "economy") {
    return async () => {
      await applyCandidate(desk);
      await chat.commit();
    };
  }
  const item = suspended ? nextPast(suspended, items) : items[0];
  if (suspended && isResumable(desk, suspended, item)) {
    return async () => {
      resume(desk, item);
      await chat.commit();
    };
  }
  return item && (() => takeNext(desk, item));
}

async function work(desk: Desk): Promise<number | undefined> {
  const { chat } = desk;
  const { lease } = chat;
  for (let step = nextStep(desk); step; step = nextStep(desk)) {
    lease.signal.throwIfAborted();
    const hadTurn = Boolean(chat.state.turn);
    await onProbation(lease, step, () => setAside(desk)).catch((error: unknown) => {
      if (!(error instanceof StoppedError)) throw error;
      chat.discard();
    });
    if (!hadTurn || chat.state.turn) continue;
    desk.preview.end();
    // Whatever else has come during the turn shares the next one.
    if (lease.items.length) await lease.readMore();
  }
  const sign = waitingSign(chat.state);
  if (sign) {
    desk.preview.leaveTyping(desk.turn.address, sign);
    return Date.now() + TYPING_EVERY_MS;
  }
  if (chat.state.turn) return chat.state.turn.approval?.expiresAt;
  if (chat.state.suspended) return chat.state.suspended.suspension.retryAt;

  while (needsTidying(chat.state)) {
    if (await lease.readMore()) return work(desk);
    if (!(await asChore(desk, () => tidy(chat)))) break;
  }
  return asChore(desk, async () => considerRenewal(desk, await profileOf(desk.runtime, chat.state)));
}

export function drainInbox(runtime: Runtime, lease: ChatLease<InboxItem>): Promise<number | undefined> {
  let desk: Desk | undefined;
  let stopOrder = 0;

  async function drain(): Promise<number | undefined> {
    const stored = await runtime.recovery.loadHeld(lease);
    const first = lease.items.map(({ value }) => value).find((value) => "chat" in value);
    const state = stored.state ?? (first && (await runtime.store.newState(first.chat)));
    // Reports can outlive a chat that was deleted.
    if (!state) return void (lease.items.length && (await lease.commit([], lease.items)));
    if (first && !isDescribed(state.chat)) state.chat = first.chat;
    if (stored.entries.some(isLost)) await reportLostEntries(runtime, state);
    const chat = new OpenChat(runtime.store, runtime.bus, lease, { state, entries: stored.entries });
    desk = new Desk(runtime, chat, Math.max(stopOrder, stored.stopOrder));
    try {
      if (followClockBack(state, Date.now())) await chat.commit();
      const sign = waitingSign(state);
      if (sign) desk.preview.takeOver(desk.turn.address, sign);
      await sayNotice(desk);
      await checkChosenModel(desk);
      return await work(desk);
    } finally {
      desk.preview.discard();
      runtime.recovery.noteWork();
    }
  }

  return runtime.interrupts.watch(
    lease.chatId,
    (interrupt) => {
      if (interrupt.kind !== "stop") return;
      stopOrder = interrupt.order;
      desk?.heardStop(stopOrder);
    },
    drain,
  );
}
