// A delegated task as a run of the loop. It stages its steps as a turn does, and shows the chat only its questions.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ChatState } from "../../chat/state.js";
import type { Replacement } from "../../context/entries.js";
import { RECALL_TOOL } from "../../context/entries.js";
import { enclose } from "../../context/frames.js";
import { textOf, textPart } from "../../context/messages.js";
import { toPrompt } from "../../context/prompt.js";
import { addressSources } from "../../context/provenance.js";
import { readOn, shortenRecalled } from "../../context/prune.js";
import { calibration, contextTokens } from "../../context/size.js";
import type { View } from "../../context/view.js";
import { newestStep, projection } from "../../context/view.js";
import type { Job } from "../../jobs/job.js";
import { OverflowError, RetryLaterError } from "../../model/errors.js";
import type { CallModel } from "../../requests/caller.js";
import type { PrefixServices } from "../../requests/prefix.js";
import type { ModelProfile } from "../../requests/profile.js";
import { chatEffort, chatProfileFor, profileFor, requestFor } from "../../requests/profile.js";
import type { Tool } from "../../tools/core/port.js";
import { followedFiles, givenBy, longPages } from "../addresses.js";
import { callRecord, callToTheEnd, fallbackAfter, isCallFailure, isDown, planRepair } from "../model-call.js";
import type { OwnResult } from "../own-context.js";
import { withOwnResults } from "../own-context.js";
import { newApproval } from "../question.js";
import { fitResult, maxPdfPages } from "../results.js";
import type { AgentRun, ToolHost, ToolServices } from "../run.js";
import { mayRetry, nextRetryAt } from "../suspend.js";
import { refuseCall } from "../tool-step.js";
import { appendBrief, WITHHELD_TOOLS } from "./brief.js";
import type { DelegationState, DelegationTransaction } from "./store.js";

const MAX_STEPS = 100;
/** Past this, the oldest results are cleared until half is free, since every request pays for all of it. */
const MAX_CONTEXT_TOKENS = 100_000;
const RECALLED_TOKENS = 10_000;
const ATTEMPTS = 3;
const PATIENCE_MS = 15_000;

export const UNATTENDED = "Not run: nobody is there to approve it. Finish without it, and say what is missing.";
const LAST_STEP =
  "You have used up your steps. Call no more tools: answer now with what you have, and say what is missing.";

export type DelegationServices = PrefixServices & ToolServices & { callModel: CallModel };

export type DelegationContext = {
  services: DelegationServices;
  task: DelegationTransaction;
  state: DelegationState;
  /** `job.sender` has the rights that the asker has now, or had at the start if those were fewer. */
  job: Job;
  chat: ChatState;
  signal: AbortSignal;
  onProgress(line: string): void;
};

export function endDelegation(state: DelegationState, failure?: string): void {
  state.ending = { failure };
}

const refTo = ({ number }: Job, seq: number): string => `task${number}.${seq}`;

/** Clears the oldest results until the view has about `tokens`. The newest step's stay, since they are unread. */
function planClearing(view: View, job: Job, tokens: number): Replacement[] {
  const unread = newestStep(view.items).results;
  const replacements: Replacement[] = [];
  let excess = (contextTokens(view) - tokens) / calibration(view);
  for (const item of view.items) {
    if (excess <= 0 || item.kind !== "result" || item.altered || unread.includes(item)) continue;
    const parts = [textPart(`[Cleared to make room. To read it again, ${readOn(refTo(job, item.seq), 0)}]`)];
    replacements.push({ seq: item.seq, how: "cleared", parts });
    excess -= item.tokens;
  }
  return replacements;
}

/** False if the request cannot be made to fit. */
function makeRoom({ task: { transcript }, state, job }: DelegationContext, { limits }: ModelProfile): boolean {
  const { view } = transcript;
  const [tokens, limit] = [contextTokens(view), Math.min(limits.limit, MAX_CONTEXT_TOKENS)];
  if (!state.overflowed && tokens <= limit) return true;
  const replacements = planClearing(view, job, Math.min(tokens, limit) / 2);
  if (!replacements.length) return !state.overflowed && tokens <= limits.fits;
  transcript.append(projection(view, "prune", replacements, true));
  state.overflowed = undefined;
  return true;
}

function handleFailure({ services, task: { transcript }, state }: DelegationContext, error: unknown): void {
  if (!isCallFailure(error)) throw error;
  const repair = planRepair(transcript.view, error, true);
  const fallback = isDown(error) && fallbackAfter(services.settings, state.fallback);
  if (repair) transcript.append(repair);
  else if (error instanceof OverflowError) state.overflowed = true;
  else if (fallback) state.fallback = fallback;
  else if (error instanceof RetryLaterError) {
    const now = Date.now();
    const { since = now, retries = -1 } = state.outage ?? {};
    const wait = { since, retries: retries + 1 };
    const retryAt = mayRetry(state) ? nextRetryAt(wait, now, error.waitMs) : undefined;
    if (retryAt === undefined) endDelegation(state, error.message);
    else Object.assign(state, { outage: { ...wait, retryAt }, fallback: undefined });
  } else endDelegation(state, error.message);
}

async function request(context: DelegationContext): ReturnType<AgentRun["askModel"]> {
  const { services, task, state, job, chat, signal } = context;
  const { transcript } = task;
  if (state.steps > MAX_STEPS) return void endDelegation(state, `It was stopped after ${MAX_STEPS} steps.`);
  if (state.steps === MAX_STEPS && transcript.entries.at(-1)?.kind === "result")
    transcript.append({ kind: "aside", topic: "notice", text: enclose("notice", LAST_STEP) });
  const profile = await chatProfileFor(services, state.fallback ?? state.model, signal);
  if (!transcript.entries.length) await appendBrief(services, transcript, profile, context);
  if (!makeRoom(context, profile)) return void endDelegation(state, "It grew too long for the model's window.");

  const { view } = transcript;
  const { model } = profile;
  const options = {
    ttl: "5m",
    effort: chatEffort(services, chat),
    mediaFolder: services.home.media(job.chat.id),
  } as const;
  const answer = await callToTheEnd(services.callModel, {
    model,
    request: requestFor(profile, view, toPrompt(view), options),
    account: { chatId: job.chat.id, session: state.session, purpose: "delegation", payer: job.sender },
    signal,
    attempts: state.outage ? 1 : ATTEMPTS,
    patienceMs: PATIENCE_MS,
    background: {},
    onBroken() {
      state.brokenAnswers = (state.brokenAnswers ?? 0) + 1;
    },
  });
  state.outage = state.brokenAnswers = undefined;
  return { reply: answer.reply, call: callRecord(model, view, answer) };
}

async function toolHost(context: DelegationContext): Promise<ToolHost> {
  const { services, task, state, job, signal, onProgress } = context;
  const { home, toolbox, permissions } = services;
  const { transcript } = task;
  const { chat, address, sender: asker } = job;
  const [workspace, mediaFolder] = [home.workspace(chat), home.media(chat.id)];
  const { mediaQuota, transcribe } = toolbox;
  const profile = await profileFor(services, state.fallback ?? state.model);

  async function ownResult(ref: string): Promise<OwnResult | undefined> {
    const entry = transcript.entries.find(({ seq }) => refTo(job, seq) === ref);
    if (entry?.kind !== "result") return undefined;
    const text = entry.wholeFile ? await readFile(join(mediaFolder, entry.wholeFile), "utf8") : textOf(entry.parts);
    return { ...entry, text };
  }
  async function find(name: string): Promise<Tool | undefined> {
    if (WITHHELD_TOOLS.includes(name)) throw new Error(`Not run: a delegated task cannot use ${name}.`);
    return withOwnResults(await toolbox.find(name), ownResult);
  }
  const areFound = givenBy(
    () => transcript.entries.flatMap((entry) => addressSources(entry, () => false)),
    () => longPages(transcript.entries, mediaFolder),
    () => followedFiles(workspace),
  );
  const areGiven = (addresses: string[][]) =>
    areFound(addresses.filter((keys) => !keys.some((key) => state.addresses.includes(key))));

  return {
    toolbox: { mediaQuota, transcribe, find },
    permissions,
    context: {
      chat,
      address,
      asker,
      workspace,
      mediaFolder,
      maxPdfPages: maxPdfPages(profile),
      seesPictures: profile.model.traits.images,
      ownZone: context.chat.timeZone,
      areGiven,
      signal,
    },
    onApprovalNeeded(call, needed) {
      if (state.isUnattended) return refuseCall(transcript, call.call, UNATTENDED);
      const approval = newApproval(call, needed, 0);
      state.phase = approval;
      const question = { job: job.number, approval, asker, address };
      task.stage(task.bus.lane("inbox"), { kind: "question", question }, chat.id);
    },
    fit(call, whole) {
      if (call.name === RECALL_TOOL)
        return { text: shortenRecalled(whole, Math.min(RECALLED_TOKENS, profile.limits.summaryBudget), call.input) };
      const place = { mediaFolder, mediaQuota, ref: refTo(job, transcript.entries.length + 1) };
      return fitResult(place, transcript.view, profile, call, whole);
    },
    write: (...writes) => task.write(...writes),
    onStart: onProgress,
    onResults(toSend) {
      for (const content of toSend) task.post(chat.platform, address, content, chat.id);
    },
  };
}

/** Made anew for each step. */
export const delegationRun = (context: DelegationContext): AgentRun => ({
  transcript: context.task.transcript,
  progress: context.state,
  askModel: () => request(context).catch((error: unknown) => void handleFailure(context, error)),
  onReply({ stop }, text, hasCalls) {
    if (hasCalls) return;
    if (stop === "refusal") endDelegation(context.state, "The model declined it.");
    else if (stop === "length") endDelegation(context.state, "Its answer was cut short at the model's output limit.");
    else endDelegation(context.state, text ? undefined : "The model gave no answer.");
  },
  toolHost: () => toolHost(context),
});
