import { z } from "zod";
import type { Address, Chat, OutboundContent, Role, Sender, UntrustedLevel } from "../../../queue/messages.js";
import type { Transcribe } from "../../attachments/transcribe.js";
import type { Part, ToolDefinition } from "../../context/messages.js";
import type { UntrustedInView } from "../../context/provenance.js";
import type { RollingQuota } from "../../workspace/quota.js";

export type ToolContext = {
  /** Unique within the chat, and the same when a call is run again after a crash. */
  callId: string;
  chat: Chat;
  address: Address;
  /** Who asked for this turn. */
  asker: Sender;
  /** Set if the chat has a time zone of its own. */
  ownZone?: string;
  workspace: string;
  mediaFolder: string;
  /** Limits what tools store in `mediaFolder`. */
  mediaQuota: RollingQuota;
  /** The most pages of a PDF that the model can look at. Unset, it gets a PDF's text. */
  maxPdfPages?: number;
  /** Unset if the model is not known. A picture is then given, but a scan is not drawn. */
  seesPictures?: boolean;
  transcribe: Transcribe;
  /** The turn has read the web, an MCP server's output or a command's. */
  readUntrusted: boolean;
  /** Set while untrusted text is in the model's view, from this turn, an earlier one, or a group's members. */
  untrustedInView?: UntrustedInView;
  /** The same, with the text of pruned results, which that may lack. Set in a chat's turn. */
  untrustedWithPruned?(): Promise<UntrustedInView | undefined>;
  /** Whether every address (as `addressesIn` returns them) appears verbatim in a source that may supply addresses. */
  areGiven(addresses: string[][]): Promise<boolean>;
  /**
   * Resolves when a message or a reminder waits for this call, but not in the call's first second, and never after
   * `until` is aborted. Unset in a delegated task, where a call may take as long as it needs and starts no job.
   */
  whenChatNeeded?(until: AbortSignal): Promise<void>;
  signal: AbortSignal;
};

export type ToolOutcome = {
  /** A text that is too long is saved to a file, and the model is shown its start and end. */
  parts: Part[];
  isError?: boolean;
  /** Where the data came from, such as `file notes.txt`. If set, the result is wrapped in `<besom-data>`. */
  source?: string;
  untrusted?: UntrustedLevel;
  /** The workspace files whose text the result shows. */
  shows?: string[];
  /** The workspace files into which it may have written untrusted text. */
  untrustedFiles?: string[];
  /** Sent to the chat, in the same write as the result. */
  send?: OutboundContent[];
};

export type Approval = {
  /** Shown as plain text. It says exactly what would happen. */
  question: string;
  /** If set, an owner may allow it permanently: later calls in this chat with the same value need no approval. */
  standing?: string;
  /** Allowances that would cover other calls too, such as `npm test …`. Any of them counts, and the first is offered. */
  wider?: { label: string; standing: string }[];
  /** Its arguments lead out of the workspace, so a wider allowance does not count while untrusted text is in view. */
  reachesOut?: boolean;
  /** The command that would run. A permanent allowance does not cover files that untrusted text may have changed. */
  command?: string;
  /** Why approval is needed despite a permanent allowance. */
  askedAgainSince?: string;
};

/** `name` is the real path within the workspace. `isWhole` means that all the old content is replaced. */
export type FileChange = { name: string; isWhole: boolean };

export type PreparedCall = {
  /** A short line for the chat while it runs, such as `Reading notes.txt`. */
  progress: string;
  /** Set if it must be approved first. */
  approval?: Approval;
  changes?: FileChange;
  run(): Promise<ToolOutcome>;
};

export interface Tool {
  readonly definition: ToolDefinition;
  /** Set if a chat may be told more than `definition` says. */
  definitionIn?(chat: Chat): ToolDefinition;
  /** The lowest role that may call it. The model is offered the tool whoever is asking. */
  readonly needs: Role;
  /** Members may call it too in a group that has `memberTools`. The tool itself limits what they can do with it. */
  readonly isMemberTool?: boolean;
  /** Whether to run it again when a crash left its outcome unknown. */
  readonly repeatable: boolean;
  /** Checks the input and changes nothing. What this or `run` throws reaches the model as a failed result. */
  prepare(input: unknown, context: ToolContext): Promise<PreparedCall>;
}

export const says = (text: string, more: Omit<ToolOutcome, "parts"> = {}): ToolOutcome => ({
  parts: [{ type: "text", text }],
  ...more,
});

type ToolSpec<Input> = Pick<Tool, "needs" | "isMemberTool" | "repeatable"> & {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  prepare(input: Input, context: ToolContext): PreparedCall | Promise<PreparedCall>;
};

export function defineTool<Input>({ name, description, input, prepare, ...traits }: ToolSpec<Input>): Tool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, { io: "input" });
  return {
    definition: { name, description, inputSchema },
    ...traits,
    async prepare(given, context) {
      const parsed = input.safeParse(given);
      if (!parsed.success) throw new Error(`Invalid input. ${z.prettifyError(parsed.error)}`);
      return prepare(parsed.data, context);
    },
  };
}
