import type { Chat, CommandSpec, InboundCommand, Role } from "../../queue/messages.js";
import type { Desk } from "../agent/desk.js";
import type { Batch, Post } from "../chat/batch.js";
import type { ChatState } from "../chat/state.js";
import type { Entry } from "../context/entries.js";
import type { Runtime } from "../worker/runtime.js";

/** A string is sent as plain text. */
export type Answer = string | Post;

/** The user asked for something that cannot be done. The message is the answer. */
export class CommandError extends Error {
  override readonly name = "CommandError";
}

/** For a part whose `RangeError`s are about the user's input, and fit for the chat. */
export function refused(error: unknown): never {
  throw error instanceof RangeError ? new CommandError(error.message) : error;
}

export type ControlContext = {
  runtime: Runtime;
  command: InboundCommand;
  /** The command's place among all that the chat received. */
  order: number;
  /** As last committed. Only the chat's writer may change them. */
  state: ChatState;
  entries: readonly Entry[];
  batch: Batch<InboundCommand>;
};

type Described = Omit<CommandSpec, "lane"> & {
  needs: Role;
  /** Set where it changes what the owners' turns in a group follow. */
  needsInGroup?: Role;
};

export const roleNeeded = ({ needs, needsInGroup = needs }: Described, { kind }: Chat): Role =>
  kind === "group" ? needsInGroup : needs;

/** Answered at once, even in mid-turn. */
export type ControlCommand = Described & {
  lane: "control";
  /** It can take seconds, so it is passed to a lane of its own, where it cannot hold up a `/stop`. */
  isSlow?: boolean;
  run(context: ControlContext): Promise<Answer>;
};

/** Run by the chat's writer, between turns. It resolves to undefined if its answer will come later. */
export type WriterCommand = Described & {
  lane: "inbox";
  run(desk: Desk, command: InboundCommand): Promise<Answer | undefined>;
};

export type Command = ControlCommand | WriterCommand;
