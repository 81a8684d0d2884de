import { randomUUID } from "node:crypto";
import { counted } from "../../common/format.js";
import { clip, oneLine, visible } from "../../common/text.js";
import type { Button, InboundPress, Sender } from "../../queue/messages.js";
import type { PendingForget } from "../chat/state.js";
import { plain } from "../chat/store/batch.js";
import type { Finding, ForgetRequest, Survey } from "../memory/forget/survey.js";
import { type CommandContext, CommandError, type CommandReply, refused, type WriterCommand } from "./command.js";
import { renewContext } from "./forget-context.js";
import { listForgotten, mayChange, restoreForgotten } from "./forget-list.js";
import { pageOf } from "./format.js";

const LINE_CHARS = 160;
const OWNERS_ONLY = "In a group, only an owner changes the start-up files. Keep their lines, or ask an owner.";

const keyOf = ({ id }: PendingForget): string => `forget-${id}`;

const requestOf = ({ chat }: CommandContext, { words, leftOut }: PendingForget): ForgetRequest => ({
  chatId: chat.id,
  workspace: chat.workspace,
  words,
  leftOut,
});

const hiddenUntilDeleted = (chatId: string): string =>
  `hidden from me and from recall. To delete them, an owner runs: besom sessions delete ${chatId} <session>`;

const whatStays = (messages: number, chatId: string): string =>
  messages
    ? `The transcript still holds it in ${counted(messages, "message")}, ${hiddenUntilDeleted(chatId)}`
    : "No message had to be hidden.";

const going = ({ findings }: Survey, kind: Finding["kind"]): Finding[] =>
  findings.filter((finding) => finding.kind === kind && finding.goes);

/** The file of each line that goes from the notes. */
const filesChanged = ({ findings }: Survey): string[] =>
  findings.flatMap((finding) => (finding.kind === "note" && finding.goes ? finding.source : []));

function describe(finding: Finding): string {
  if (finding.kind !== "value") return `${clip(oneLine(finding.source), 30)}: ${finding.text}`;
  return `The value ${finding.text}, ${finding.isCommon ? "only beside these words" : "wherever it appears"}`;
}

/** The question that /forget asks: what will go, with a button to leave each line out. */
function previewOf(
  { id, words, leftOut = [], page = 0 }: PendingForget,
  survey: Survey,
): { text: string; buttons: Button[] } {
  // The same line may stand in many places, and is left out in all of them at once.
  const distinct = [...new Map(survey.findings.map((finding) => [finding.id, finding])).values()];
  const { rows, footer, buttons } = pageOf(distinct, page, (to) => `page-${to}:${id}`);
  const values = going(survey, "value").length;
  const versions = survey.versionLines ? ` and ${survey.versionLines} from their earlier versions` : "";
  const removes = `${counted(going(survey, "note").length, "line")} from the notes${versions}`;
  const hides = `${counted(going(survey, "message").length, "message")}${values ? ` and ${counted(values, "value")}` : ""}`;
  const text = [
    `Forget "${oneLine(words)}"? This removes ${removes}, and hides ${hides} from me.`,
    "",
    ...rows.map(
      ({ letter, item }) => `${letter}. ${item.goes ? "" : "[stays] "}${clip(visible(describe(item)), LINE_CHARS)}`,
    ),
    ...footer,
  ];
  const choices = rows.flatMap(({ letter, item }): Button[] => {
    if (leftOut.includes(item.id)) return [{ label: `Remove ${letter}`, action: `take-${item.id}:${id}` }];
    return item.goes ? [{ label: `Keep ${letter}`, action: `spare-${item.id}:${id}` }] : [];
  });
  return {
    text: text.join("\n").trim(),
    // In the terminal, "yes" is the first button and "no" the last.
    buttons: [
      { label: "Forget", action: `forget:${id}` },
      ...choices,
      ...buttons,
      { label: "Cancel", action: `keep:${id}` },
    ],
  };
}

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
  const { chat, memory } = context;
  const { forgetting } = memory;
  const request = requestOf(context, pending);
  const survey = await forgetting.survey(request);
  const files = filesChanged(survey);
  if (!mayChange(context, sender, files)) throw new CommandError(OWNERS_ONLY);
  const asker = { id: pending.askerId, name: pending.askerName ?? sender.name };
  const isRepeat = await forgetting.forget(request, survey, pending.id, asker);
  await context.memory.eraseForgotten({ chatId: chat.id, workspace: chat.workspace });
  await renewContext(context);
  chat.deleteExcerpts();
  const { hides } = await memory.forgotten(chat.workspace, chat.id);
  const jobs = (await context.jobs.list(chat.id)).filter(({ title }) => hides(title));
  return [
    // After an attempt that was cut off, the survey no longer finds what that attempt removed or hid.
    isRepeat
      ? `Forgotten: all that the preview listed. Its messages stay in the transcript, ${hiddenUntilDeleted(chat.id)}`
      : `Forgotten: ${counted(files.length, "line")} removed from the notes. ${whatStays(going(survey, "message").length, chat.id)}`,
    ...(chat.state.pins.some(hides) ? ["A pin holds it too: see /pins and /unpin."] : []),
    ...jobs.map(({ number }) => `Job ${number} was given it, and goes on: /jobs cancel ${number} ends it.`),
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
  if (verb === "page") pending.page = Number.parseInt(argument, 10) || 0;
  else pending.leftOut = verb === "spare" ? [...others, argument] : others;
  const survey = await context.memory.forgetting.survey(requestOf(context, pending));
  return { kind: "edit", key, ...previewOf(pending, survey) };
}
