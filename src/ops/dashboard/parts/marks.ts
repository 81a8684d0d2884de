// What a chat is doing, and why it is silent if it is.

import type { DeliveryFailure, DeliveryStore, FailedDelivery } from "../../../../bots/store/delivery.js";
import { outboxName } from "../../../../queue/bus.js";
import type { Retry } from "../../../agent/retry-store.js";
import { type ChatState, lastSuspension, type Turn } from "../../../chat/state.js";
import type { MonitorStore } from "../../store/monitor.js";

/** A send that takes longer is being tried again, or nothing runs that could make it. */
const SLOW_SEND_MS = 15_000;

/** Something is wrong if `cause` is set. */
export type Mark = {
  label: string;
  tone: "good" | "warn" | "bad" | "compaction";
  cause?: { text: string; at: number };
};

type Sources = { deliveries: DeliveryStore; monitor: MonitorStore; hasWorker: boolean };

type Facts = {
  hasWorker: boolean;
  retry?: Retry;
  /** The newest, if nothing has been delivered since. */
  undelivered?: FailedDelivery;
  /** Set if the oldest message in the outbox is overdue. */
  unsentSince?: number;
};

const FATES: Record<DeliveryFailure, [label: string, sentence: string]> = {
  refused: ["not delivered", "The platform refused it"],
  unconfirmed: ["may not have arrived", "The platform did not confirm it"],
  rerouted: ["rerouted", "It went to the chat around this topic or thread, which refused it"],
};

const trouble = (label: string, text: string, at: number): Mark => ({ label, tone: "bad", cause: { text, at } });

export function deliveryMark({ fate, reason, at }: FailedDelivery): Mark {
  const [label, sentence] = FATES[fate];
  return trouble(label, `${sentence}: ${reason}`, at);
}

function turnMark(turn: Turn, { hasWorker, retry }: Facts): Mark {
  const suspension = lastSuspension(turn);
  if (suspension) {
    const label = suspension.cause === "outage" ? "model down" : "chat full";
    return trouble(label, suspension.reason, suspension.since);
  }
  if (turn.phase.kind === "approval") return { label: "awaits approval", tone: "warn" };
  if (!hasWorker) return trouble("interrupted", "No worker runs. The turn goes on when one starts.", turn.startedAt);
  return retry ? trouble("retrying", retry.reason, retry.at) : { label: "working", tone: "good" };
}

function marksOf(state: ChatState, facts: Facts): Mark[] {
  const { hasWorker, undelivered, unsentSince } = facts;
  const { turn, failure, jobQuestions, compaction, compactionFailures: failed } = state;
  const isReady = compaction?.phase.kind === "ready";
  const marks: (Mark | false | undefined)[] = [
    turn && turnMark(turn, facts),
    failure && trouble("not answered", failure.reason.replace(/^⚠️ /, ""), failure.at),
    undelivered && deliveryMark(undelivered),
    unsentSince !== undefined && trouble("not sent yet", "A message waits to be sent.", unsentSince),
    Boolean(jobQuestions?.length) && { label: "a task awaits approval", tone: "warn" },
    compaction && (isReady || hasWorker) && { label: isReady ? "summary ready" : "compacting", tone: "compaction" },
    failed && trouble("compaction failed", failed.reason, failed.at),
  ];
  return marks.flatMap((mark) => mark || []);
}

export async function readMarks({ deliveries, monitor, hasWorker }: Sources, state: ChatState): Promise<Mark[]> {
  const { id: chatId, platform } = state.chat;
  const [isFailing, [oldest], retry] = await Promise.all([
    deliveries.failures(chatId),
    monitor.oldestItems({ lane: outboxName(platform), chatId }, 1),
    state.turn && monitor.retry(chatId, state.turn),
  ]);
  const undelivered = isFailing && (await deliveries.failureLog(chatId))[0];
  const unsentSince = oldest && oldest.at < Date.now() - SLOW_SEND_MS ? oldest.at : undefined;
  return marksOf(state, { hasWorker, retry, undelivered, unsentSince });
}
