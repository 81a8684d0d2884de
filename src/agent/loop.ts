// The agent's one loop: a model step, then tool steps until every call has its result, then the next model step.

import { callsOf, textOf } from "../context/messages.js";
import { newestTurn, strongest } from "../context/provenance.js";
import type { AgentRun, Step } from "./run.js";
import { recordInterruptedCall, toolStep } from "./tool-step.js";

async function modelStep(run: AgentRun): Promise<void> {
  const answer = await run.askModel();
  if (!answer) return;
  const { transcript, progress } = run;
  const { reply, call } = answer;
  const { content } = reply;
  const hasCalls = callsOf(content).length > 0;
  progress.steps++;
  progress.phase = hasCalls ? { kind: "tools" } : { kind: "model" };
  // A native block is the provider's own web search.
  if (content.some(({ type }) => type === "native")) progress.readUntrusted = true;
  const untrusted = strongest(newestTurn(transcript.view).untrusted);
  if (hasCalls || content.some(({ type }) => type === "text"))
    transcript.append({ kind: "assistant", content, call, untrusted });
  run.onReply(reply, textOf(content, "\n\n").trim(), hasCalls);
}

/** Takes a run one step further. */
export function agentStep(run: AgentRun): ReturnType<Step> {
  const { phase } = run.progress;
  switch (phase.kind) {
    case "model":
      return modelStep(run);
    case "tools":
      return toolStep(run, phase.approved);
    case "running":
      return recordInterruptedCall(run, phase.callId);
    case "awaitingCompaction":
      run.progress.phase = { kind: "model", overflowed: phase.overflowed };
      return modelStep(run);
    case "approval":
    case "suspended":
      throw new Error(`A turn in the phase "${phase.kind}" has no step to take.`);
    default:
      return phase satisfies never;
  }
}
