// The inbox lane's drain: a chat's one writer. It asks what comes next, does it, and commits it. Any worker can go on
// from any commit.

import type { ChatLease } from "../../queue/lease.js";
import { PreviewPublisher, TYPING_EVERY_MS } from "../agent/preview.js";
import type { Step } from "../agent/run.js";
import { withoutLostGrants } from "../chat/grants.js";
import { type Interrupt, StoppedError, StopSignal } from "../chat/interrupts.js";
import { activeTurn, hasAddress } from "../chat/state.js";
import { archiveNext, needsArchiving } from "../chat/store/archiving.js";
import { ChatTransaction } from "../chat/store/transaction.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import { considerConsolidation, considerRenewal } from "../compaction/start.js";
import { isLost } from "../context/lost.js";
import { profileOf } from "../requests/profile.js";
import { catchUp, deadLetter, inboxOf, leaveSession, perform, type WriterContext } from "./actions.js";
import { isExternalFailure, keepsFailing, withCrashLoopGuard } from "./crash-loop.js";
import { InboxWatch } from "./inbox-watch.js";
import { type Action, nextAction } from "./next-action.js";
import type { WorkerServices } from "./services.js";

/** The one place where a chat's steps are committed. With `order`, a `/stop` after that refuses the commit. */
async function commitStep(context: WriterContext, step: Step, order?: number): Promise<void> {
  const { chat, stop } = context;
  const { next, ifStopped } = (await step()) ?? {};
  if (!chat.hasChanges || (await chat.commit(order))) return next && commitStep(context, next, order);
  stop.hear(await chat.store.stopOrder(chat.id));
  return ifStopped && commitStep(context, ifStopped);
}

async function act(context: WriterContext, action: Action): Promise<void> {
  const { chat } = context;
  async function step(): Promise<Awaited<ReturnType<Step>>> {
    const result = await perform(context, action);
    chat.done(...(action.items ?? []));
    return result;
  }
  // After a `/stop` no reply may be sent and no tool started, and a later message must not revive the turn.
  const order = action.kind === "agentStep" || action.kind === "joinTurn" ? chat.turn.order : undefined;
  const giveUp = () => commitStep(context, () => deadLetter(context));
  try {
    await withCrashLoopGuard(chat.lease, () => commitStep(context, step, order), giveUp);
  } catch (error) {
    if (!(error instanceof StoppedError)) throw error;
    chat.discard();
  }
}

/** Runs a step that no reply depends on. False means that it failed, and is left for the chat's next drain. */
async function tryHousework(context: WriterContext, step: Step): Promise<boolean> {
  const { chat, log } = context;
  let isDone = false;
  async function attempt(): Promise<void> {
    try {
      await commitStep(context, step);
      isDone = true;
    } catch (err) {
      if (isExternalFailure(chat.lease, err)) throw err;
      chat.discard();
      // Throws if another worker has the chat by now. That one removes this one's temporary files, which is no fault.
      await chat.lease.commit([]);
      log.error({ err }, "housework failed, and waits for the next message");
    }
  }
  await withCrashLoopGuard(chat.lease, attempt, async () =>
    log.error("put off housework that kept crashing the worker"),
  );
  return isDone;
}

async function whileIdle(context: WriterContext): Promise<number | undefined> {
  const { chat } = context;
  while (needsArchiving(chat.state)) {
    if (await chat.lease.readMore()) return work(context);
    if (!(await tryHousework(context, () => archiveNext(chat)))) break;
  }
  let renewAt: number | undefined;
  await tryHousework(context, async () => {
    const profile = await profileOf(context, chat.state);
    considerConsolidation(context, profile);
    renewAt = considerRenewal(context, profile);
  });
  return renewAt;
}

/** While a turn waits for a compaction, each short drain renews the typing sign under this same id. */
const typingId = ({ turn }: ChatTransaction, compactionId: string): string => `${turn.id}-${compactionId}`;

/** Resolves to when the chat wants its next drain. */
async function work(context: WriterContext): Promise<number | undefined> {
  const { chat, preview, watch } = context;
  const { lease } = chat;
  for (;;) {
    const action = nextAction(chat.state, inboxOf(context), Date.now());
    if (action.kind === "idle") return whileIdle(context);
    if (action.kind === "wait") return action.until;
    if (action.kind === "waitForCompaction") {
      preview.leaveTyping(chat.turn.address, typingId(chat, action.id));
      return Date.now() + TYPING_EVERY_MS;
    }
    lease.signal.throwIfAborted();
    const hadTurn = activeTurn(chat.state) !== undefined;
    await act(context, action);
    const turn = activeTurn(chat.state);
    // What has come in may join the turn. Everything that is left at its end shares the next one.
    if (turn ? turn.steps > 0 || watch.hasNews : hadTurn && lease.items.length) await lease.readMore();
  }
}

async function drain(
  services: WorkerServices,
  lease: ChatLease<InboxItem>,
  { stop, watch }: Pick<WriterContext, "stop" | "watch">,
): Promise<number | undefined> {
  const { store, bus, recovery, alerts } = services;
  const stored = await recovery.loadHeld(lease);
  stop.hear(stored.stopOrder);
  const first = lease.items.map(({ value }) => value).find((value) => "chat" in value);
  const state = stored.state ?? (first && (await store.newState(first.chat)));
  // Reports can outlive a chat that was deleted.
  if (!state) return void (lease.items.length && (await lease.commit([], lease.items)));
  if (first && !hasAddress(state.chat)) state.chat = first.chat;
  state.chat = withoutLostGrants(state, services.settings, first?.sender);
  if (stored.entries.some(isLost)) {
    const text = `Session ${state.session.number} of chat ${state.chat.id} goes on without some of its history, since an archive file is damaged or gone. \`besom doctor\` names it.`;
    await alerts.raise(`lost-entries:${state.chat.id}:${state.session.number}`, text);
  }

  const chat = new ChatTransaction(store, bus, lease, { state, entries: stored.entries });
  const preview = new PreviewPublisher(bus.live(state.chat.platform), chat.id);
  const log = services.log.child({ chat: chat.id, job: lease.jobId });
  const context = { ...services, chat, preview, stop, watch, log };
  if (state.turn?.phase.kind === "awaitingCompaction" && state.compaction?.phase.kind === "preparing")
    preview.takeOver(state.turn.address, typingId(chat, state.compaction.id));
  try {
    await commitStep(context, () => catchUp(context));
    return await work(context);
  } finally {
    preview.discard();
    recovery.noteWork();
  }
}

/** A drain that keeps failing outside any step has a history that cannot be used. */
async function rescue(
  { store, bus, alerts, interrupts, log }: WorkerServices,
  lease: ChatLease<InboxItem>,
): Promise<void> {
  // One topic for all chats: a volume that has gone would otherwise send an alert for each.
  const today = new Date().toISOString().slice(0, 10);
  const text = `The stored history of chat ${lease.chatId} cannot be used. The log says why.`;
  await alerts.raise(`unreadable:${today}`, text);
  const state = await store.state(lease.chatId);
  if (!state?.session.lastSeq) return;
  const session = state.session.number;
  const chat = new ChatTransaction(store, bus, lease, { state, entries: [] });
  leaveSession({ chat, interrupts });
  await chat.commit();
  log.error({ chat: lease.chatId, job: lease.jobId, session }, "left a session that cannot be used");
}

export function drainInbox(services: WorkerServices, lease: ChatLease<InboxItem>): Promise<number | undefined> {
  const signals = { stop: new StopSignal(), watch: new InboxWatch(lease) };
  function onInterrupt(interrupt: Interrupt): void {
    if (interrupt.kind === "stop") signals.stop.hear(interrupt.order);
    if (interrupt.kind === "arrival") signals.watch.hear();
  }
  return services.interrupts.watch(lease.chatId, onInterrupt, async () => {
    try {
      return await drain(services, lease, signals);
    } catch (error) {
      if (isExternalFailure(lease, error) || !(await keepsFailing(lease))) throw error;
      await rescue(services, lease);
      return drain(services, lease, signals);
    }
  });
}
