import { randomUUID } from "node:crypto";
import { counted } from "../../common/format.js";
import type { InboundPress, Sender } from "../../queue/messages.js";
import type { Desk } from "../agent/desk.js";
import { plain } from "../chat/batch.js";
import type { PendingForget } from "../chat/state.js";
import type { ForgetRequest } from "../memory/forget/survey.js";
import { type Answer, CommandError, refused, type WriterCommand } from "./command.js";
import { renewContext } from "./forget-context.js";
import { listForgotten, mayChange } from "./forget-list.js";
import { filesChanged, going, previewOf } from "./forget-preview.js";

const OWNERS_ONLY = "In a group, only an owner changes the start-up files. Keep their lines, or ask an owner.";

const keyOf = ({ id }: PendingForget): string => `forget-${id}`;

const requestOf = ({ chat, workspace }: Desk, { words, leftOut }: PendingForget): ForgetRequest => ({
  chatId: chat.id,
  workspace,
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
  async run(desk, { argument: words, sender, address }) {
    if (!words) return listForgotten(desk);
    const { chat, runtime } = desk;
    const pending: PendingForget = { id: randomUUID(), words, askerId: sender.id, askerName: sender.name };
    const survey = await runtime.memory.forgetting.survey(requestOf(desk, pending)).catch(refused);
    if (!survey.findings.length && !survey.versionLines) return "Neither the notes nor this chat's messages hold that.";
    const earlier = chat.state.forgetting;
    // Its preview quotes what may now be forgotten.
    if (earlier)
      chat.say(address, { kind: "edit", key: keyOf(earlier), text: "A later /forget took this one's place." });
    chat.state.forgetting = pending;
    const { text, buttons } = previewOf(pending, survey);
    const caveat = mayChange(desk, sender, filesChanged(survey)) ? "" : `\n\n${OWNERS_ONLY}`;
    return { ...plain(text + caveat), buttons, key: keyOf(pending) };
  },
};

async function carryOut(desk: Desk, pending: PendingForget, sender: Sender): Promise<string> {
  const { chat, runtime, workspace } = desk;
  const { forgetting } = runtime.memory;
  const request = requestOf(desk, pending);
  const survey = await forgetting.survey(request);
  const files = filesChanged(survey);
  if (!mayChange(desk, sender, files)) throw new CommandError(OWNERS_ONLY);
  await forgetting.forget(request, survey, pending.id, { id: pending.askerId, name: pending.askerName ?? sender.name });
  await renewContext(desk);
  const { hides } = await runtime.memory.forgotten(workspace, chat.id);
  return [
    `Forgotten: ${counted(files.length, "line")} removed from the notes. ${whatStays(going(survey, "message").length, chat.id)}`,
    ...(chat.state.pins.some(hides) ? ["A pin holds it too: see /pins and /unpin."] : []),
    "/forget alone can take it back.",
  ].join("\n");
}

/** Undefined if the press is not about the open question. */
export async function confirmForgetting(desk: Desk, { action, sender }: InboundPress): Promise<Answer | undefined> {
  const { state } = desk.chat;
  const pending = state.forgetting;
  if (!pending || !action.endsWith(`:${pending.id}`)) return undefined;
  if (sender.id !== pending.askerId && sender.role !== "owner")
    return "Only the one who asked, or an owner, can decide that.";
  const key = keyOf(pending);
  const [verb, argument = ""] = action.split(/[-:]/);
  if (verb === "forget" || verb === "keep") {
    const text = verb === "forget" ? await carryOut(desk, pending, sender) : "Nothing was forgotten.";
    state.forgetting = undefined;
    return { kind: "edit", key, text };
  }

  const others = (pending.leftOut ?? []).filter((id) => id !== argument);
  if (verb === "page") pending.page = Number(argument);
  else pending.leftOut = verb === "spare" ? [...others, argument] : others;
  const survey = await desk.runtime.memory.forgetting.survey(requestOf(desk, pending));
  return { kind: "edit", key, ...previewOf(pending, survey) };
}
