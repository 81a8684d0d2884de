// Calls that are made only for the cache's sake. Nothing depends on them, so their failures are only logged.
import { callModel } from "../agent/call.js";
import { requestFor } from "../agent/profile.js";
import type { ChatState } from "../chat/state.js";
import type { Snapshot } from "../chat/upkeep-jobs.js";
import { toPrompt } from "../context/prompt.js";
import type { View } from "../context/view.js";
import { failureOf } from "./failure.js";
import { type Housekeeper, UpkeepError } from "./housekeeper.js";

const RENEWAL_DEADLINE_MS = 20_000;

export const isUnchanged = ({ session, epoch }: Snapshot, state: ChatState | undefined): boolean =>
  state?.session.lastSeq === session.lastSeq && state.epoch === epoch;

function callFor({ runtime, job, profile, view }: Housekeeper, shown: View, maxTokens: number) {
  const { chat, session, payer, cache, effort } = job;
  const where = { ttl: cache.ttl, effort, mediaFolder: runtime.home.media(chat.id) };
  return {
    model: profile.model,
    request: { ...requestFor(profile, view, toPrompt(shown), where), maxTokens },
    account: { chatId: chat.id, session: session.number, purpose: "renewal", payer },
    attempts: 1,
  } as const;
}

/** Sends the newest request again, for no output. */
export async function renewCache(keeper: Housekeeper, signal: AbortSignal): Promise<void> {
  const { runtime, job, view, touches } = keeper;
  if (Date.now() >= job.cache.expiresAt) return;
  const answeredAt = view.items.findLastIndex(({ kind }) => kind === "assistant");
  const call = callFor(keeper, { ...view, items: view.items.slice(0, answeredAt) }, 0);
  const deadline = AbortSignal.timeout(RENEWAL_DEADLINE_MS);
  const answer = await callModel(runtime, { ...call, signal: AbortSignal.any([signal, deadline]) }).catch(
    (error: unknown) => void failureOf(error, deadline),
  );
  if (answer) touches.push({ kind: "renewal", at: answer.startedAt, usage: answer.reply.usage });
}

/** Has a local server read the chat's prefix, unless a reply gets there first. */
export async function warmUp(keeper: Housekeeper, signal: AbortSignal): Promise<void> {
  const { runtime, job, view } = keeper;
  const call = callFor(keeper, view, 1);
  async function update() {
    if (isUnchanged(job, await runtime.store.state(job.chat.id))) return call.request;
    throw new UpkeepError("The chat has moved on.");
  }
  await callModel(runtime, { ...call, signal, background: { update } }).catch(failureOf);
}
