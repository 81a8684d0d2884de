// /forget alone: what was forgotten, with a button to take each back.

import { randomUUID } from "node:crypto";
import { localTime } from "../../common/dates.js";
import { counted } from "../../common/format.js";
import { clip, oneLine } from "../../common/text.js";
import { type Button, holdersOf, type InboundPress, isAtLeast, type Sender } from "../../queue/messages.js";
import { timeZoneOf } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ListedTombstone } from "../memory/forget/forgetting.js";
import { STARTUP_FILES } from "../workspace/paths.js";
import { type CommandContext, CommandError, type CommandReply } from "./command.js";
import { renewContext } from "./forget-context.js";
import { pageOf } from "./format.js";

/** The buttons need no stored state. `message` names the list that they are on. */
const ACTION = /^forgotten:(?<message>\w+):(?:(?<page>\d+)|(?<id>[\w-]+))$/;
const HOW = "Send /forget <words> to remove something.";

const keyOf = (message: string): string => `forgotten-${message}`;

/** In a group, only an owner changes the start-up files. */
export const mayChange = ({ chat }: CommandContext, sender: Sender, files: string[]): boolean =>
  chat.state.chat.kind === "private" || sender.role === "owner" || !files.some((file) => STARTUP_FILES.includes(file));

async function listOf(
  { chat, memory, settings }: CommandContext,
  message: string,
  page: number,
): Promise<{ text: string; buttons?: Button[] }> {
  const all = await memory.forgetting.list(chat.workspace);
  if (all.length === 0) return { text: `Nothing is forgotten here. ${HOW}` };
  const isGroup = chat.state.chat.kind === "group";
  const { rows, footer, buttons } = pageOf(all, page, (to) => `forgotten:${message}:${to}`);
  function describe({ words, at, asker, files }: ListedTombstone): string {
    const when = localTime(at, timeZoneOf(chat.state, settings));
    // Everyone in a group reads the answer, and the words may be the secret itself.
    const what = isGroup ? `Asked by ${clip(oneLine(asker?.name ?? "someone"), 30)}` : `"${clip(words, 80)}"`;
    return `${what}, ${when}${files.length ? `, ${counted(files.length, "line")} of the notes` : ""}`;
  }
  const text = [
    isGroup ? "What was forgotten here. A group is not shown the words." : "What was forgotten:",
    ...rows.map(({ letter, item }) => `${letter}. ${describe(item)}`),
    ...footer,
    "",
    `Restoring one lets me note it again, shows me its messages, and puts its lines back in the notes. ${HOW}`,
  ];
  const restores = rows.map(({ letter, item }) => ({
    label: `Restore ${letter}`,
    action: `forgotten:${message}:${item.id}`,
  }));
  return { text: text.join("\n"), buttons: [...restores, ...buttons].map((button) => ({ ...button, isAside: true })) };
}

export async function listForgotten(context: CommandContext): Promise<CommandReply> {
  const message = randomUUID().slice(0, 8);
  const { text, buttons } = await listOf(context, message, 0);
  return { ...plain(text), buttons, key: keyOf(message) };
}

/** Undefined if the press is not on such a list. */
export async function restoreForgotten(
  context: CommandContext,
  { action, sender }: InboundPress,
): Promise<CommandReply | undefined> {
  const { chat } = context;
  const { message, page, id } = ACTION.exec(action)?.groups ?? {};
  if (!message) return undefined;
  if (!isAtLeast(sender.role, "guest")) throw new CommandError(`That is only for ${holdersOf("guest")}.`);
  const key = keyOf(message);
  if (!id) return { kind: "edit", key, ...(await listOf(context, message, Number(page))) };

  const listed = (await context.memory.forgetting.list(chat.workspace)).find((each) => each.id === id);
  if (!listed) {
    // A crash may have come between the restoring and the commit.
    await renewContext(context);
    return { kind: "edit", key, text: "That is no longer forgotten." };
  }
  const isTheirs = chat.state.chat.kind === "private" || sender.role === "owner" || sender.id === listed.asker?.id;
  if (!isTheirs) throw new CommandError("Only the one who had it forgotten, or an owner, can restore it.");
  if (!mayChange(context, sender, listed.files))
    throw new CommandError("That would change a start-up file, which in a group only an owner can do.");
  const { returned, withheld } = await context.memory.forgetting.restore(chat.workspace, id);
  await renewContext(context);
  const back = returned ? ` The notes have ${counted(returned, "line")} back.` : "";
  const rest = withheld ? ` Another /forget still covers ${counted(withheld, "line")}.` : "";
  const text = `Restored: I can see its messages and note it again.${back}${rest}`;
  return { kind: "edit", key, text };
}
