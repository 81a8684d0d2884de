// Every model call goes through here: it is checked against the budget, queued on a local server, retried and booked.

import type { Logger } from "pino";
import type { Alerts } from "../../bots/port/host.js";
import { pause } from "../../common/wait.js";
import { type ModelRequest, promptSize, type Usage } from "../context/request.js";
import { AccountError, ModelError, OverflowError, RetryLaterError } from "../model/errors.js";
import { type Model, type ModelReply, promptUsage } from "../model/port.js";
import { dollars } from "../model/prices.js";
import type { Ledger } from "../usage/ledger-store.js";
import type { Account, Booking, Meter } from "../usage/port.js";
import type { ServerQueue } from "./server-queue.js";

const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 8000;
const USUAL_PATIENCE_MS = 120_000;

export type ModelCall = {
  model: Model;
  request: ModelRequest;
  account: Account;
  signal: AbortSignal;
  attempts: number;
  /** A provider that asks for a longer wait than this is taken to be down. */
  patienceMs?: number;
  /** The error will reach an owner in the chat, so no alert is needed. */
  ownerWatches?: boolean;
  onText?: (delta: string) => void;
  onRetry?: (error: ModelError) => void;
  /** An answer had begun, and so was billed, when it failed. */
  onBroken?: () => void;
  /** Set for a call that nobody waits for. On a local server it gives way to replies, and resumes after them. */
  background?: Background;
};

export type Background = {
  /** Whether a reply now waits for it. If so, it no longer gives way. */
  isAwaited?(): Promise<boolean>;
  /** Called each time that the call gets the server, for a request that is up to date. */
  update?(): Promise<ModelRequest>;
};

export type ModelAnswer = { reply: ModelReply; startedAt: number; dollars: number | undefined };

export type CallModel = (call: ModelCall) => Promise<ModelAnswer>;
type CallServices = { ledger: Ledger; servers: ServerQueue; alerts: Alerts; meter: Meter; log: Logger };

function waitAfter(error: unknown, attempt: number, patienceMs = USUAL_PATIENCE_MS): number | undefined {
  if (!(error instanceof RetryLaterError) || (error.waitMs ?? 0) > patienceMs) return undefined;
  const backoff = Math.min(LONGEST_BACKOFF_MS, FIRST_WAIT_MS * 2 ** (attempt - 1));
  return Math.max(error.waitMs ?? 0, backoff * (0.75 + Math.random() / 4));
}

async function attemptCall(services: CallServices, call: ModelCall): Promise<ModelAnswer> {
  const { model, request, account, signal, onText } = call;
  const { ledger, log, meter } = services;
  const notBooked = (err: unknown) => log.error({ err, chat: account.chatId }, "the ledger could not be written");
  const { promptTokens } = request;
  await ledger.check(account, { prices: model.prices(promptTokens), promptTokens, signal });
  const startedAt = Date.now();

  function book(billed: Pick<ModelReply, "usage" | "measured" | "dollars">): number | undefined {
    const { usage } = billed;
    const prices = model.prices(promptSize(promptUsage(billed, promptTokens)));
    const cost = prices && (billed.dollars ?? dollars(prices, usage));
    const booking: Booking = { ...account, model: model.ref, usage, dollars: cost, at: startedAt };
    // Not awaited: it goes out ahead of the reply's commit, on the same connection.
    ledger.book(booking).catch(notBooked);
    meter({ kind: "call", booking });
    return cost;
  }

  let used: Usage | undefined;
  const onUsage = (usage: Usage) => {
    used = usage;
  };
  const reply = await model.complete(request, { signal, onText, onUsage }).catch((error: unknown) => {
    // A reply that has begun is billed, even if it is stopped, breaks off or cannot be read.
    if (used) book({ usage: used, measured: !used.webSearches });
    else ledger.release(account).catch(notBooked);
    if (used && error instanceof RetryLaterError) call.onBroken?.();
    throw error;
  });
  return { reply, startedAt, dollars: book(reply) };
}

async function attemptOnLocalServer(services: CallServices, call: ModelCall, server: string): Promise<ModelAnswer> {
  const { model, background, account } = call;
  const need = {
    server,
    tokens: call.request.promptTokens + call.request.maxTokens,
    sharedTokens: model.traits.sharedTokens,
  };
  let written = "";
  for (;;) {
    const isBackground = background !== undefined && !(await background.isAwaited?.());
    const admission = await services.servers.enter({ ...need, isBackground }, call.signal);
    if (admission) {
      const signal = AbortSignal.any([call.signal, admission.preempted]);
      // Goes on from the last whole word.
      const prefill = model.traits.takesPrefill ? written.slice(0, Math.max(0, written.search(/\s+\S*$/))) : "";
      let added = "";
      const onText = (delta: string) => {
        added += delta;
        call.onText?.(delta);
      };
      try {
        const updated = (await background?.update?.()) ?? call.request;
        const sliceFrom = isBackground ? (updated.sliceFrom ?? { message: 0, block: 0, tokens: 0 }) : undefined;
        const request = { ...updated, sliceFrom, prefill: prefill || undefined };
        return await attemptCall(services, { ...call, request, signal, onText });
      } catch (error) {
        if (!admission.preempted.aborted || call.signal.aborted) throw error;
        written = added.startsWith(prefill.trim()) ? added : prefill + added;
        services.log.info({ chat: account.chatId, purpose: account.purpose }, "background call gave way to a reply");
      } finally {
        if (signal.aborted && model.aborted) void model.aborted().finally(admission.leave);
        else admission.leave();
      }
    }
    await services.servers.quiet(server, call.signal);
  }
}

export async function callModel(services: CallServices, call: ModelCall): Promise<ModelAnswer> {
  const { model, account, signal } = call;
  const topic = `model:${model.ref}`;
  for (let attempt = 1; ; attempt++) {
    try {
      const { localServer } = model.traits;
      const answer = await (localServer
        ? attemptOnLocalServer(services, call, localServer)
        : attemptCall(services, call));
      void services.alerts.clear(topic);
      if (answer.reply.stop === "window") throw new OverflowError("The model's window filled up while it wrote.");
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ModelError)) throw error;
      const where = { chat: account.chatId, purpose: account.purpose, model: model.ref, attempt };
      services.log.warn({ ...where, reason: error.message }, "model call failed");
      services.meter({ kind: "failure", of: "model" });
      if (error instanceof AccountError && !call.ownerWatches) await services.alerts.raise(topic, error.message);
      const waitMs = waitAfter(error, attempt, call.patienceMs);
      if (waitMs === undefined || attempt >= call.attempts) throw error;
      call.onRetry?.(error);
      await pause(waitMs, signal);
      signal.throwIfAborted();
    }
  }
}
