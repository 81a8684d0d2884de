// One model step of a turn.

import { SetupError } from "../../common/errors.js";
import { plain } from "../chat/batch.js";
import { considerCompaction } from "../compaction/start.js";
import { observe } from "../context/economy/cache-stats.js";
import { chooseTtl } from "../context/economy/lifetime.js";
import type { CallRecord } from "../context/entries.js";
import type { AssistantBlock } from "../context/messages.js";
import { callsOf, textOf } from "../context/messages.js";
import { toPrompt } from "../context/prompt.js";
import { newestTurn, strongest } from "../context/provenance.js";
import { type CacheTtl, type ModelRequest, promptSize } from "../context/request.js";
import { withoutSilence } from "../context/silence.js";
import { contextTokens } from "../context/size.js";
import { viewWith } from "../context/view.js";
import {
  AccountError,
  BadMediaError,
  ModelError,
  OverflowError,
  RetryLaterError,
  StaleThinkingError,
} from "../model/errors.js";
import { type ModelReply, promptUsage } from "../model/port.js";
import { BudgetError } from "../usage/port.js";
import { type Answer, type Call, callModel } from "./call.js";
import { closeDigestOffer, endInFailure, endTurn, failTurn, KEPT } from "./close.js";
import type { Desk } from "./desk.js";
import { noteCacheMiss } from "./misses.js";
import { chatEffort, chatModel, chatProfileFor, type ModelProfile, requestFor } from "./profile.js";
import { makeRoom, needsRoom, repair } from "./room.js";
import { renewPrefix } from "./setup.js";
import { costInputsOf } from "./situation.js";
import { delayNotice, waitOutOutage } from "./suspend.js";

const MAX_STEPS = 200;
const ATTEMPTS = 6;
const BEFORE_FALLBACK = { attempts: 3, patienceMs: 10_000 };
/** Any longer wait is spent as a suspended turn, which holds no worker. */
const PATIENCE_MS = 15_000;
const MAX_PAUSES = 10;

const STEP_LIMIT = `I stopped after ${MAX_STEPS} steps, the most that one turn may take. Tell me if I should go on.`;
const REFUSED = "The model declined to answer that. If it keeps declining, /new starts a fresh session.";
const NO_ANSWER = "The model gave no answer.";
const CUT_SHORT = "The answer was cut short at the model's output limit. Ask me to go on.";

function nextFallback({ runtime, turn }: Desk): string | undefined {
  const fallbacks = [...new Set(runtime.settings.agents.defaults.model.fallbacks)];
  return fallbacks[turn.model === undefined ? 0 : fallbacks.indexOf(turn.model) + 1];
}

/** A model that is known to be down gets one attempt to show that it is back. */
function persistence(desk: Desk): Pick<Call, "attempts" | "patienceMs"> {
  if (desk.turn.suspension?.cause === "outage") return { attempts: 1 };
  if (!nextFallback(desk)) return { attempts: ATTEMPTS, patienceMs: PATIENCE_MS };
  return desk.chat.state.fallback && !desk.turn.model ? { attempts: 1 } : BEFORE_FALLBACK;
}

/** A server tool's loop may pause. Its pieces are joined here, so that no half-finished message is ever stored. */
async function ask(desk: Desk, { model }: ModelProfile, request: ModelRequest): Promise<Answer> {
  const { chat, turn, preview, signal } = desk;
  const { session, chat: place } = chat.state;
  const content: AssistantBlock[] = [];
  for (let pauses = 0; ; pauses++) {
    const messages = pauses ? [...request.messages, { role: "assistant", content } as const] : request.messages;
    const answer = await callModel(desk.runtime, {
      model,
      request: { ...request, messages },
      account: { chatId: chat.id, session: session.number, purpose: turn.purpose, payer: turn.asker },
      signal,
      ...persistence(desk),
      ownerWatches: place.kind === "private" && turn.asker.role === "owner" && !nextFallback(desk),
      onText: (delta) => preview.addText(delta),
      onRetry: () => preview.restart(),
      onBroken() {
        turn.brokenAnswers = (turn.brokenAnswers ?? 0) + 1;
      },
    });
    const { reply } = answer;
    content.push(...reply.content);
    if (reply.stop !== "pause") return { ...answer, reply: { ...reply, content, measured: reply.measured && !pauses } };
    if (pauses === MAX_PAUSES) throw new ModelError("The provider's web search did not come to an end.");
  }
}

async function recover(desk: Desk, error: unknown): Promise<void> {
  const { turn } = desk;
  desk.preview.restart();
  if (error instanceof BudgetError) return failTurn(desk, error.message, KEPT);
  if (!(error instanceof ModelError || error instanceof SetupError)) throw error;
  if ((error instanceof BadMediaError || error instanceof StaleThinkingError) && (await repair(desk, error))) return;

  const isDown = error instanceof RetryLaterError || error instanceof AccountError || error instanceof SetupError;
  const fallback = isDown ? nextFallback(desk) : undefined;
  if (error instanceof RetryLaterError) {
    // Whichever model is back first will do.
    const waitMs = Math.min(error.waitMs ?? 0, turn.outage?.waitMs ?? Number.POSITIVE_INFINITY);
    turn.outage = { reason: turn.outage?.reason ?? error.message, waitMs };
  }
  if (error instanceof OverflowError) turn.overflowed = true;
  else if (fallback) turn.model = fallback;
  else if (isDown && turn.outage) waitOutOutage(desk, turn.outage);
  else endInFailure(desk, `⚠️ ${error.message}`, KEPT);
  await desk.commitUnlessStopped(turn.order);
}

/** Each model has its own cache, and the user is told once that another is answering. */
function noteFallback({ chat, turn }: Desk, { model, settings }: ModelProfile): void {
  const { state } = chat;
  const fallback = turn.model && model.ref;
  if (fallback === state.fallback) return;
  state.fallback = fallback;
  state.cacheStats = observe(state.cacheStats, { kind: "edit" });
  if (!fallback || !settings.compaction.notifyUser) return;
  const text = `⚠️ Running degraded: this chat's model is down, so ${fallback} is answering.`;
  chat.say(turn.address, { ...plain(text), silent: true });
}

function record(desk: Desk, profile: ModelProfile, { reply, startedAt, dollars }: Answer, ttl: CacheTtl): void {
  const { chat, turn } = desk;
  const { state } = chat;
  const { content, usage, cleared } = reply;
  noteFallback(desk, profile);
  const sent = promptUsage(reply, contextTokens(chat.view));
  state.cacheStats = observe(state.cacheStats, {
    kind: "request",
    at: startedAt,
    opensTurn: !turn.steps,
    usage: sent,
    ttl,
  });
  state.pruneClock = startedAt;
  turn.steps++;
  turn.recoveries = 0;
  closeDigestOffer(desk, turn);
  turn.outage = turn.brokenAnswers = turn.suspension = undefined;
  if (content.some(({ type }) => type === "native")) turn.readUntrusted = true;
  if (reply.stop === "refusal" || !content.some(({ type }) => type === "text" || type === "call")) return;
  const promptTokens = reply.measured ? promptSize(usage) : undefined;
  const call: CallRecord = {
    model: profile.model.ref,
    usage,
    dollars,
    promptTokens,
    estimate: chat.view.estimate,
    cleared,
  };
  chat.append({ kind: "assistant", content, call, untrusted: strongest(newestTurn(chat.view).untrusted) });
}

function finish(desk: Desk, { stop }: ModelReply, text: string): void {
  const { address, spoke } = desk.turn;
  if (stop === "refusal") endInFailure(desk, REFUSED);
  else if (!text && stop === "length") endInFailure(desk, CUT_SHORT);
  else if (!text && !spoke) endInFailure(desk, NO_ANSWER, KEPT);
  else {
    desk.chat.state.missedRuns = undefined;
    const words = withoutSilence(text);
    endTurn(desk, words ? { kind: "text", format: "markdown", text: words } : { kind: "nothing" });
    if (stop === "length" && words) desk.chat.say(address, { ...plain(CUT_SHORT), silent: true });
  }
}

export async function think(desk: Desk): Promise<void> {
  const { chat, runtime, turn, preview } = desk;
  const { state } = chat;
  if (turn.steps > MAX_STEPS) return failTurn(desk, STEP_LIMIT);
  preview.start(turn.address);

  const delay = delayNotice(desk);
  let profile: ModelProfile;
  let answer: Answer;
  let ttl: CacheTtl;
  try {
    profile = await chatProfileFor(runtime, turn.model ?? chatModel(runtime, state), desk.signal);
    // Whether a model has tools may show only once its server is up.
    if (!turn.steps && !turn.model && chat.view.prefix.tools.length > 0 !== profile.model.traits.tools) {
      await renewPrefix(desk);
    }
    if (needsRoom(desk, profile)) return await makeRoom(desk, profile);
    const view = delay ? viewWith(chat.entries, delay) : chat.view;
    const inputs = costInputsOf(profile, state, view);
    ttl = inputs ? chooseTtl(state.cacheStats, inputs) : "5m";
    const request = requestFor(profile, view, toPrompt(view), {
      ttl,
      effort: chatEffort(runtime, state),
      mediaFolder: desk.mediaFolder,
    });
    answer = await ask(desk, profile, request);
    noteCacheMiss(desk, profile.model, request, answer);
  } catch (error) {
    return recover(desk, error);
  }

  if (delay) chat.append(delay);
  record(desk, profile, answer, ttl);
  const { reply } = answer;
  const text = textOf(reply.content, "\n\n").trim();
  const goesOn = callsOf(reply.content).length > 0;
  const words = withoutSilence(text);
  if (!goesOn) {
    finish(desk, reply, text);
    considerCompaction(desk, profile);
  } else if (words) {
    desk.answer({ kind: "text", format: "markdown", text: words, silent: true });
    turn.spoke = true;
  }
  await desk.commitUnlessStopped(turn.order);
  if (words || !goesOn) preview.end();
  else preview.restart();
}
