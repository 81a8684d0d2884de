import type { ChatState } from "../chat/state.js";
import type { JobSnapshot } from "../chat/upkeep-jobs.js";
import { toPrompt } from "../context/prompt.js";
import type { View } from "../context/view.js";
import { requestFor } from "../requests/profile.js";
import { type CompactionCaller, failureOf, UnusableAnswerError } from "./caller.js";

const RENEWAL_DEADLINE_MS = 20_000;

export const isUnchanged = ({ session, epoch }: JobSnapshot, state: ChatState | undefined): boolean =>
  state?.session.lastSeq === session.lastSeq && state.epoch === epoch;

function callFor({ services, job, profile, view }: CompactionCaller, shown: View, maxTokens: number) {
  const { chat, session, payer, cache, effort } = job;
  const where = { ttl: cache.ttl, effort, mediaFolder: services.home.media(chat.id) };
  return {
    model: profile.model,
    request: { ...requestFor(profile, view, toPrompt(shown), where), maxTokens },
    account: { chatId: chat.id, session: session.number, purpose: "renewal", payer },
    attempts: 1,
  } as const;
}

/** Sends the newest request again, for no output. */
export async function renewCache(caller: CompactionCaller, signal: AbortSignal): Promise<void> {
  const { services, job, view, touches } = caller;
  if (Date.now() >= job.cache.expiresAt) return;
  const answeredAt = view.items.findLastIndex(({ kind }) => kind === "assistant");
  const call = callFor(caller, { ...view, items: view.items.slice(0, answeredAt) }, 0);
  const deadline = AbortSignal.timeout(RENEWAL_DEADLINE_MS);
  const answer = await services
    .callModel({ ...call, signal: AbortSignal.any([signal, deadline]) })
    .catch((error: unknown) => void failureOf(error, deadline));
  if (!answer) return;
  const { usage, cleared } = answer.reply;
  touches.push({ kind: "renewal", at: answer.startedAt, usage, cleared });
}

/** Has a local server read the chat's prefix, unless a reply gets there first. */
export async function warmUp(caller: CompactionCaller, signal: AbortSignal): Promise<void> {
  const { services, job, view } = caller;
  const call = callFor(caller, view, 1);
  async function update() {
    if (isUnchanged(job, await services.store.state(job.chat.id))) return call.request;
    throw new UnusableAnswerError("The chat has moved on.");
  }
  await services.callModel({ ...call, signal, background: { update } }).catch(failureOf);
}
