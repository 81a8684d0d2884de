// What the agent's loop needs from whoever runs it: a chat's turn, a heartbeat, or a delegated task.

import type { Write } from "../../queue/keys.js";
import type { OutboundContent } from "../../queue/messages.js";
import type { Turn } from "../chat/state.js";
import type { CallRecord, Entry, EntryBody, ToolOutput } from "../context/entries.js";
import type { ToolCall } from "../context/messages.js";
import type { View } from "../context/view.js";
import type { ModelReply } from "../model/port.js";
import type { Approval, ToolContext, ToolOutcome } from "../tools/core/port.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { PermissionStore } from "./permission-store.js";
import type { ReadyCall } from "./tool-call.js";

/** A step only stages its changes. Whoever runs it commits them, and then runs one of these, if it is given. */
export type StepResult = {
  /** Work that must not start before the changes are stored. */
  next?: Step;
  /** What must be recorded even though a `/stop` has refused the commit. */
  ifStopped?: Step;
};
// biome-ignore lint/suspicious/noConfusingVoidType: most steps return nothing
export type Step = () => Promise<StepResult | void> | void;

export type Transcript = { readonly entries: readonly Entry[]; readonly view: View; append(body: EntryBody): void };

export type Progress = Pick<Turn, "id" | "phase" | "steps" | "readUntrusted">;

export type ToolServices = {
  toolbox: Pick<Toolbox, "find" | "mediaQuota" | "transcribe">;
  permissions: PermissionStore;
};

/** How one tool step is carried out. */
export type ToolHost = ToolServices & {
  context: Omit<ToolContext, "callId" | "mediaQuota" | "transcribe" | "readUntrusted" | "untrustedInView">;
  /** Either starts the approval phase, or gives the call a result. */
  onApprovalNeeded(call: ReadyCall, approval: Approval): Promise<void> | void;
  /** Shortens a result to its room, and keeps the whole where `recall` finds it. */
  fit(call: ToolCall, whole: string, outcome: ToolOutcome): Promise<FittedResult> | FittedResult;
  /** A run that stores nothing, and shows nothing as it goes, has none of these. */
  write?(...writes: Write[]): void;
  onStart?(progressLine: string): void;
  onResults?(toSend: OutboundContent[], areAllIn: boolean): void;
};

export type FittedResult = Pick<ToolOutput, "wholeFile"> & { text: string };

export interface AgentRun {
  readonly transcript: Transcript;
  readonly progress: Progress;
  /** Undefined if there is no reply this time, and the run has decided what follows. */
  askModel(): Promise<{ reply: ModelReply; call?: CallRecord } | undefined>;
  /** Called once the reply is in the transcript. A reply without calls ends the run. */
  onReply(reply: ModelReply, text: string, hasCalls: boolean): void;
  toolHost(): Promise<ToolHost>;
}
