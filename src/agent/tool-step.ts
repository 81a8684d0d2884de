// The loop's tool step. Each result is recorded before the next call that could depend on it.

import { StoppedError } from "../chat/interrupts.js";
import type { TurnPhase } from "../chat/state.js";
import { escapeTags } from "../context/frames.js";
import { namedFiles } from "../context/media.js";
import { type Part, type ToolCall, textOf } from "../context/messages.js";
import { untrustedIn } from "../context/provenance.js";
import { newestStep } from "../context/view.js";
import type { ToolContext, ToolOutcome } from "../tools/core/port.js";
import { Permissions } from "./permissions.js";
import type { AgentRun, StepResult, ToolHost, Transcript } from "./run.js";
import { prepareCall, type ReadyCall } from "./tool-call.js";

const MAX_AT_ONCE = 8;

export const OUTCOME_UNKNOWN =
  "This call was interrupted. It may or may not have taken effect: check before you repeat it.";

type StepContext = Omit<ToolContext, "mediaQuota" | "transcribe">;
type Approved = Extract<TurnPhase, { kind: "tools" }>["approved"];

export function refuseCall(transcript: Transcript, { id, name }: ToolCall, text: string): void {
  transcript.append({ kind: "result", callId: id, tool: name, parts: [{ type: "text", text }], isError: true });
}

/** For a call that had started when its worker died. */
export function recordInterruptedCall({ transcript, progress }: AgentRun, callId: string): void {
  const call = newestStep(transcript.view.items).open.find(({ id }) => id === callId);
  if (call) refuseCall(transcript, call, OUTCOME_UNKNOWN);
  progress.phase = { kind: "tools" };
}

async function recordResult(run: AgentRun, host: ToolHost, call: ToolCall, outcome: ToolOutcome): Promise<void> {
  const { isError = false, source, untrusted } = outcome;
  // A result with a source is escaped later, when it is wrapped in `<besom-data>`.
  const whole = source ? textOf(outcome.parts).toWellFormed() : escapeTags(textOf(outcome.parts));
  const { text, wholeFile } = await host.fit(call, whole, outcome);
  const media = outcome.parts.filter(({ type }) => type !== "text");
  const words: Part[] =
    text.trim() || !media.length ? [{ type: "text", text: text.trim() ? text : "(no output)" }] : [];
  run.transcript.append({
    kind: "result",
    callId: call.id,
    tool: call.name,
    parts: [...words, ...media],
    isError,
    source,
    untrusted,
    wholeFile,
    ...namedFiles(outcome.send ?? []),
  });
  // An untrusted workspace file counts as an attachment does, and not as a visit to the web.
  run.progress.readUntrusted ||= Boolean(untrusted) && !outcome.shows;
}

/** Calls that are safe to repeat and need no approval run side by side. Any other runs alone. */
async function nextCalls(
  { toolbox }: ToolHost,
  open: ToolCall[],
  context: StepContext,
  permissions: Permissions,
): Promise<ReadyCall[]> {
  const ready: ReadyCall[] = [];
  for (const call of open.slice(0, MAX_AT_ONCE)) {
    const next = await prepareCall(toolbox, call, { ...context, callId: `${context.callId}-${call.id}` });
    next.approval = await permissions.stillToAsk(next.approval);
    if (next.repeatable && !next.approval) ready.push(next);
    else return ready.length ? ready : [next];
  }
  return ready;
}

export async function toolStep(run: AgentRun, approved: Approved): Promise<StepResult> {
  const { transcript, progress } = run;
  const { open } = newestStep(transcript.view.items);
  if (!open.length) {
    progress.phase = { kind: "model" };
    return {};
  }
  const host = await run.toolHost();
  const context: StepContext = {
    ...host.context,
    callId: `${progress.id}-${progress.steps}`,
    readUntrusted: progress.readUntrusted ?? false,
    untrustedInView: untrustedIn(transcript.view),
  };
  const permissions = new Permissions(host.permissions, context);
  const calls = await nextCalls(host, open, context, permissions);
  const [first] = calls as [ReadyCall];
  const { approval, changes } = first;
  // An approval covers the question that was shown. If the call would now do something else, it is asked again.
  if (approval && !(approved?.callId === first.call.id && approved.question === approval.question)) {
    await host.onApprovalNeeded(first, approval);
    return {};
  }
  if (approval) host.write?.(...(await permissions.onApproved(approval)));
  if (changes) host.write?.(...(await permissions.beforeChange(changes)));

  async function runCalls(): Promise<StepResult> {
    host.onStart?.(first.progress);
    const ended = await Promise.allSettled(
      calls.map(async ({ call, run }) => ({ call, outcome: await permissions.withTrustOfFiles(await run()) })),
    );
    const finished = ended.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
    // A call is rejected only by an abort. After a `/stop`, the calls beside it that had finished are still recorded.
    const aborted = ended.find((each) => each.status === "rejected");
    if (aborted && !(finished.length && context.signal.reason instanceof StoppedError)) throw aborted.reason;
    const areAllIn = finished.length === open.length;

    async function record(): Promise<void> {
      for (const { call, outcome } of finished) {
        await recordResult(run, host, call, outcome);
        await permissions.afterCall(outcome, changes);
      }
      run.progress.phase = areAllIn ? { kind: "model" } : { kind: "tools" };
    }
    await record();
    const toSend = finished.flatMap(({ outcome }) => outcome.send ?? []);
    host.onResults?.(toSend, areAllIn);
    return { ifStopped: record };
  }

  if (first.repeatable) return runCalls();
  progress.phase = { kind: "running", callId: first.call.id };
  return { next: runCalls };
}
