import type { Chat, CommandSpec, InboundCommand, InboundPress, Role } from "../../queue/messages.js";
import type { RoleLookup } from "../agent/context.js";
import type { PermissionStore } from "../agent/permission-store.js";
import type { ChatState } from "../chat/state.js";
import type { Batch, Post } from "../chat/store/batch.js";
import type { ChatStore } from "../chat/store/store.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import type { WorkerBus } from "../chat/upkeep-jobs.js";
import type { ApplyContext } from "../compaction/apply.js";
import type { Entry } from "../context/entries.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Schedules } from "../schedule/schedules.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { Ledger } from "../usage/ledger-store.js";

/** A string is sent as plain text. */
export type CommandReply = string | Post;

/** The user asked for something that cannot be done. The message is the answer. */
export class CommandError extends Error {
  override readonly name = "CommandError";
}

/** For `catch`, where a `RangeError` is about the user's input and its message can be shown in the chat. */
export function refused(error: unknown): never {
  throw error instanceof RangeError ? new CommandError(error.message) : error;
}

export type CommandServices = Omit<ApplyContext, "chat" | "commands"> & {
  bus: WorkerBus;
  store: ChatStore;
  permissions: PermissionStore;
  schedules: Schedules;
  jobs: Jobs;
  ledger: Ledger;
  roleNow: RoleLookup;
  toolbox: Pick<Toolbox, "find">;
  commands: readonly Command[];
};

export type CommandContext = CommandServices & { chat: ChatTransaction };

export type ControlContext = CommandServices & {
  command: InboundCommand;
  /** The command's order among all that the chat received. */
  order: number;
  /** As last committed. Only the chat's writer may change them. */
  state: ChatState;
  entries: readonly Entry[];
  batch: Batch<InboundCommand>;
};

type Described = Omit<CommandSpec, "lane"> & {
  needs: Role;
  /** Set for a command whose effect would also steer the owners' turns in a group. */
  needsInGroup?: Role;
  /** Answers a press of one of its buttons, between turns. Undefined if the button is not its own. */
  onPress?(context: CommandContext, press: InboundPress): Promise<CommandReply | undefined>;
};

export const roleNeeded = ({ needs, needsInGroup = needs }: Described, { kind }: Chat): Role =>
  kind === "group" ? needsInGroup : needs;

/** Answered at once, even in mid-turn. */
export type ControlCommand = Described & {
  lane: "control";
  /** It can take seconds, so it is passed to a lane of its own, where it cannot hold up a `/stop`. */
  isSlow?: boolean;
  run(context: ControlContext): Promise<CommandReply>;
};

/** Run by the chat's writer, between turns, and committed as one step. It resolves to undefined if its answer will come later. */
export type WriterCommand = Described & {
  lane: "inbox";
  run(context: CommandContext, command: InboundCommand): Promise<CommandReply | undefined>;
};

export type Command = ControlCommand | WriterCommand;
