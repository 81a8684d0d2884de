// Finds the command for a name or a button, and checks who may use it.

import { clip, nearest } from "../../common/text.js";
import { holdersOf, type InboundCommand, type InboundPress, isAtLeast } from "../../queue/messages.js";
import { type Command, type CommandContext, CommandError, type CommandReply, roleNeeded } from "./command.js";

/** Only bots of another version, with another table of commands, choose the wrong lane. */
const WRONG_LANE = "besom was being upgraded. Please send that again.";

const isOnLane = <Lane extends Command["lane"]>(
  command: Command,
  lane: Lane,
): command is Extract<Command, { lane: Lane }> => command.lane === lane;

export function permittedCommand<Lane extends Command["lane"]>(
  commands: readonly Command[],
  { name, sender, chat }: InboundCommand,
  lane: Lane,
): Extract<Command, { lane: Lane }> {
  const command = commands.find((each) => each.name === (name === "start" ? "help" : name));
  if (!command) {
    const names = commands.map((each) => each.name);
    const meant = nearest(name, names);
    throw new CommandError(
      `There is no /${clip(name, 40)}.${meant ? ` Did you mean /${meant}?` : ""} /help lists the commands.`,
    );
  }
  const needs = roleNeeded(command, chat);
  if (!isAtLeast(sender.role, needs))
    throw new CommandError(`/${name} is only for ${holdersOf(needs)}${needs === command.needs ? "" : " in a group"}.`);
  if (!isOnLane(command, lane)) throw new CommandError(WRONG_LANE);
  return command;
}

export const runWriterCommand = async (
  context: CommandContext,
  command: InboundCommand,
): Promise<CommandReply | undefined> => permittedCommand(context.commands, command, "inbox").run(context, command);

/** For a press that is not on the approval that a turn waits for. */
export async function runPress(context: CommandContext, press: InboundPress): Promise<CommandReply> {
  for (const { onPress } of context.commands) {
    const reply = await onPress?.(context, press);
    if (reply !== undefined) return reply;
  }
  return "That question is no longer open.";
}
