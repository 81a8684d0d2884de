import { randomUUID } from "node:crypto";
import { counted } from "../../common/format.js";
import type { InboundPress, Sender } from "../../queue/messages.js";
import type { PendingForget } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { ForgetRequest } from "../memory/forget/survey.js";
import type { CommandContext } from "./command.js";
import { CommandError, type CommandReply, refused, type WriterCommand } from "./command.js";
import { renewContext } from "./forget-context.js";
import { listForgotten, mayChange, restoreForgotten } from "./forget-list.js";
import { filesChanged, going, previewOf } from "./forget-preview.js";

const OWNERS_ONLY = "In a group, only an owner changes the start-up files. Keep their lines, or ask an owner.";

const keyOf = ({ id }: PendingForget): string => `forget-${id}`;

const requestOf = ({ chat }: CommandContext, { words, leftOut }: PendingForget): ForgetRequest => ({
  chatId: chat.id,
  workspace: chat.workspace,
  words,
  leftOut,
});

const whatStays = (messages: number, chatId: string): string =>
  messages
    ? `The transcript still holds it in ${counted(messages, "message")}, hidden from me and from recall. To delete them, an owner runs: besom sessions delete ${chatId} <session>`
    : "No message had to be hidden.";

export const forget: WriterCommand = {
  name: "forget",
  argument: "words",
  description: "Remove something from the notes, the context and recall, or list what was removed",
  lane: "inbox",
  needs: "guest",
  onPress: async (context, press) => (await confirmForgetting(context, press)) ?? restoreForgotten(context, press),
  async run(context, { argument: words, sender, address }) {
    if (!words) return listForgotten(context);
    const { chat } = context;
    const pending: PendingForget = { id: randomUUID(), words, askerId: sender.id, askerName: sender.name };
    const survey = await context.memory.forgetting.survey(requestOf(context, pending)).catch(refused);
    if (!survey.findings.length && !survey.versionLines) return "Neither the notes nor this chat's messages hold that.";
    const earlier = chat.state.forgetting;
    // The earlier preview is replaced, since it quotes what may now be forgotten.
    if (earlier)
      chat.say(address, { kind: "edit", key: keyOf(earlier), text: "A later /forget took this one's place." });
    chat.state.forgetting = pending;
    const { text, buttons } = previewOf(pending, survey);
    const caveat = mayChange(context, sender, filesChanged(survey)) ? "" : `\n\n${OWNERS_ONLY}`;
    return { ...plain(text + caveat), buttons, key: keyOf(pending) };
  },
};

async function carryOut(context: CommandContext, pending: PendingForget, sender: Sender): Promise<string> {
  const { chat } = context;
  const { workspace } = chat;
  const { forgetting } = context.memory;
  const request = requestOf(context, pending);
  const survey = await forgetting.survey(request);
  const files = filesChanged(survey);
  if (!mayChange(context, sender, files)) throw new CommandError(OWNERS_ONLY);
  await forgetting.forget(request, survey, pending.id, { id: pending.askerId, name: pending.askerName ?? sender.name });
  await renewContext(context);
  const { hides } = await context.memory.forgotten(workspace, chat.id);
  return [
    `Forgotten: ${counted(files.length, "line")} removed from the notes. ${whatStays(going(survey, "message").length, chat.id)}`,
    ...(chat.state.pins.some(hides) ? ["A pin holds it too: see /pins and /unpin."] : []),
    "/forget alone can take it back.",
  ].join("\n");
}

/** Undefined if the press is not about the open question. */
async function confirmForgetting(
  context: CommandContext,
  { action, sender }: InboundPress,
): Promise<CommandReply | undefined> {
  const { state } = context.chat;
  const pending = state.forgetting;
  if (!pending || !action.endsWith(`:${pending.id}`)) return undefined;
  if (sender.id !== pending.askerId && sender.role !== "owner")
    return "Only the one who asked, or an owner, can decide that.";
  const key = keyOf(pending);
  const [verb, argument = ""] = action.split(/[-:]/);
  if (verb === "forget" || verb === "keep") {
    const text = verb === "forget" ? await carryOut(context, pending, sender) : "Nothing was forgotten.";
    state.forgetting = undefined;
    return { kind: "edit", key, text };
  }

  const others = (pending.leftOut ?? []).filter((id) => id !== argument);
  if (verb === "page") pending.page = Number(argument);
  else pending.leftOut = verb === "spare" ? [...others, argument] : others;
  const survey = await context.memory.forgetting.survey(requestOf(context, pending));
  return { kind: "edit", key, ...previewOf(pending, survey) };
}
