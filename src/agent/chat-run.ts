// A chat's turn as a run of the loop: its request, fallbacks and failures, and what the chat is shown.

import { timeZoneOf } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { considerCompaction } from "../compaction/start.js";
import { observe } from "../context/economy/cache-stats.js";
import { chooseTtl } from "../context/economy/lifetime.js";
import type { CallRecord } from "../context/entries.js";
import { toPrompt } from "../context/prompt.js";
import { type CacheTtl, type ModelRequest, shortTtl } from "../context/request.js";
import { withoutSilence } from "../context/silence.js";
import { contextTokens } from "../context/size.js";
import { viewWith } from "../context/view.js";
import { OverflowError, RetryLaterError } from "../model/errors.js";
import { type Model, type ModelReply, promptUsage } from "../model/port.js";
import type { ModelAnswer, ModelCall } from "../requests/caller.js";
import { costInputsOf } from "../requests/cost-inputs.js";
import { renewPrefix } from "../requests/prefix.js";
import { chatEffort, chatModel, chatProfileFor, type ModelProfile, requestFor } from "../requests/profile.js";
import { BudgetError } from "../usage/port.js";
import { noteCacheMiss } from "./cache-miss.js";
import { chatToolHost } from "./chat-tools.js";
import { postReply, type ReplyContext, type TurnContext } from "./context.js";
import { closeDigestOffer, endTurn, failTurn, KEPT } from "./end-turn.js";
import { callRecord, callToTheEnd, fallbackAfter, isCallFailure, isDown } from "./model-call.js";
import { makeRoom, needsRoom, repair } from "./overflow.js";
import { recordRetry } from "./retry-store.js";
import type { AgentRun } from "./run.js";
import { delayNotice, waitOutOutage } from "./suspend.js";

const MAX_STEPS = 200;
const ATTEMPTS = 6;
const BEFORE_FALLBACK = { attempts: 3, patienceMs: 10_000 };
/** Any longer wait is spent as a suspended turn, which holds no worker. */
const PATIENCE_MS = 15_000;

const STEP_LIMIT = `I stopped after ${MAX_STEPS} steps, the most that one turn may take. Tell me if I should go on.`;
const REFUSED = "The model declined to answer that. If it keeps declining, /new starts a fresh session.";
const NO_ANSWER = "The model gave no answer.";
const CUT_SHORT = "The answer was cut short at the model's output limit. Ask me to go on.";

const nextFallback = ({ settings, chat }: TurnContext): string | undefined => fallbackAfter(settings, chat.turn.model);

/** A model that is known to be down gets one attempt to show that it is back. */
function retryPolicy(context: TurnContext): Pick<ModelCall, "attempts" | "patienceMs"> {
  const { turn, state } = context.chat;
  if (turn.resumedFrom?.cause === "outage") return { attempts: 1 };
  if (!nextFallback(context)) return { attempts: ATTEMPTS, patienceMs: PATIENCE_MS };
  return state.fallback && !turn.model ? { attempts: 1 } : BEFORE_FALLBACK;
}

function send(context: TurnContext, model: Model, request: ModelRequest, signal: AbortSignal): Promise<ModelAnswer> {
  const { chat, preview, callModel, log } = context;
  const { turn, state } = chat;
  return callToTheEnd(callModel, {
    model,
    request,
    account: { chatId: chat.id, session: state.session.number, purpose: turn.purpose, payer: turn.asker },
    signal,
    ...retryPolicy(context),
    ownerWatches: state.chat.kind === "private" && turn.asker.role === "owner" && !nextFallback(context),
    // A reminder is sent whole, since its notification would otherwise hold only the first words.
    onText: (delta) => void (turn.purpose === "reply" && preview.addText(delta)),
    onRetry({ message }) {
      preview.restart();
      recordRetry(chat.store.redis, chat.id, turn, { reason: message, at: Date.now() }).catch((err) =>
        log.warn({ err, chat: chat.id }, "a retry was not recorded"),
      );
    },
    onBroken() {
      turn.brokenAnswers = (turn.brokenAnswers ?? 0) + 1;
    },
  });
}

function handleFailure(context: TurnContext, error: unknown): void {
  const { chat, preview } = context;
  const { turn } = chat;
  preview.restart();
  if (!isCallFailure(error)) throw error;
  if (repair(chat, error)) return;

  const fallback = isDown(error) ? nextFallback(context) : undefined;
  if (error instanceof RetryLaterError) {
    // The turn goes on as soon as any of its models is back, so the shortest wait counts.
    const waitMs = Math.min(error.waitMs ?? 0, turn.outage?.waitMs ?? Number.POSITIVE_INFINITY);
    turn.outage = { reason: turn.outage?.reason ?? error.message, waitMs };
  }
  if (error instanceof BudgetError) failTurn(context, error.message, KEPT);
  else if (error instanceof OverflowError) turn.phase = { kind: "model", overflowed: true };
  else if (fallback) turn.model = fallback;
  else if (isDown(error) && turn.outage) waitOutOutage(context, turn.outage);
  else failTurn(context, `⚠️ ${error.message}`, KEPT);
}

/** Each model has its own cache, and the user is told once that another is answering. */
function noteFallback(chat: ChatTransaction, { model, settings }: ModelProfile): void {
  const { state, turn } = chat;
  const fallback = turn.model && model.ref;
  if (fallback === state.fallback) return;
  state.fallback = fallback;
  chat.markCacheCold();
  if (!fallback || !settings.compaction.notifyUser) return;
  const text = `⚠️ Running degraded: this chat's model is down, so ${fallback} is answering.`;
  chat.say(turn.address, { ...plain(text), silent: true });
}

function recordSuccess(chat: ChatTransaction, profile: ModelProfile, answer: ModelAnswer, ttl: CacheTtl): CallRecord {
  const { state, turn, view } = chat;
  const { reply, startedAt: at } = answer;
  noteFallback(chat, profile);
  const sent = promptUsage(reply, contextTokens(view));
  state.cacheStats = observe(state.cacheStats, {
    kind: "request",
    at,
    opensTurn: !turn.steps,
    usage: sent,
    ttl,
    cleared: reply.cleared,
  });
  state.pruneClock = at;
  closeDigestOffer(chat);
  turn.recoveries = 0;
  turn.outage = turn.brokenAnswers = turn.resumedFrom = undefined;
  return callRecord(profile.model, view, answer);
}

/** For the assistant's message that has just been appended. */
const replyPost = ({ state: { session } }: ChatTransaction, text: string) =>
  ({ kind: "text", format: "markdown", text, entry: { session: session.number, seq: session.lastSeq } }) as const;

function finish(context: ReplyContext, { stop }: ModelReply, text: string): void {
  const { chat } = context;
  const { address, spoke } = chat.turn;
  if (stop === "refusal") failTurn(context, REFUSED);
  else if (!text && stop === "length") failTurn(context, CUT_SHORT);
  else if (!text && !spoke) failTurn(context, NO_ANSWER, KEPT);
  else {
    chat.state.missedRuns = chat.state.failure = undefined;
    const words = withoutSilence(text);
    endTurn(context, words ? replyPost(chat, words) : { kind: "nothing" });
    if (stop === "length" && words) chat.say(address, { ...plain(CUT_SHORT), silent: true });
  }
}

/** Undefined if the request does not fit. The step then makes room instead. */
async function request(
  context: TurnContext,
  profile: ModelProfile,
  signal: AbortSignal,
): ReturnType<AgentRun["askModel"]> {
  const { chat, settings } = context;
  const { state, turn, mediaFolder } = chat;
  // Whether a local model has tools is known only once its server is up.
  const offersTools = chat.view.prefix.tools.length > 0;
  if (!turn.steps && !turn.model && offersTools !== profile.model.traits.tools) await renewPrefix(context);
  if (needsRoom(chat, profile)) return void (await makeRoom(context, profile));

  const delay = delayNotice(turn, timeZoneOf(state, settings));
  const view = delay ? viewWith(chat.entries, delay) : chat.view;
  const inputs = costInputsOf(profile, state, view);
  const ttl = inputs ? chooseTtl(state.cacheStats, inputs) : shortTtl(profile.model.traits.cacheTtls);
  const sent = requestFor(profile, view, toPrompt(view), { ttl, effort: chatEffort(context, state), mediaFolder });
  const answer = await send(context, profile.model, sent, signal);
  noteCacheMiss(context, profile.model, sent, answer);
  if (delay) chat.append(delay);
  // If the provider refused that lifetime, the route has gone without it, and no longer lists it.
  const { cacheTtls } = profile.model.traits;
  const granted = cacheTtls?.includes(ttl) ? ttl : shortTtl(cacheTtls);
  return { reply: answer.reply, call: recordSuccess(chat, profile, answer, granted) };
}

/** Made anew for each step. */
export function chatRun(context: TurnContext, signal: AbortSignal): AgentRun {
  const { chat, preview } = context;
  let profile: ModelProfile;
  return {
    transcript: chat,
    // A getter, since a commit that `/stop` refuses replaces the state.
    get progress() {
      return chat.turn;
    },
    async askModel() {
      if (chat.turn.steps > MAX_STEPS) return void failTurn(context, STEP_LIMIT);
      preview.start(chat.turn.address);
      try {
        profile = await chatProfileFor(context, chat.turn.model ?? chatModel(context, chat.state), signal);
        return await request(context, profile, signal);
      } catch (error) {
        return void handleFailure(context, error);
      }
    },
    onReply(reply, text, hasCalls) {
      const words = withoutSilence(text);
      if (!hasCalls) {
        finish(context, reply, text);
        considerCompaction(context, profile);
      } else if (words) {
        postReply(context, { ...replyPost(chat, words), silent: true });
        chat.turn.spoke = true;
      } else preview.restart();
    },
    toolHost: () => chatToolHost(context, signal),
  };
}
