import { randomUUID } from "node:crypto";
import type { InboundPress } from "../../queue/messages.js";
import type { Desk } from "../agent/desk.js";
import { edit, renewSetup } from "../agent/setup.js";
import { counted } from "../common/format.js";
import { raiseEpoch } from "../compaction/start.js";
import { projection } from "../context/edits.js";
import { clip } from "../context/text.js";
import type { Findings } from "../memory/forget.js";
import { STARTUP_FILES } from "../memory/note-files.js";
import { FORGOTTEN } from "../memory/passages.js";
import { planForgetting } from "../memory/scrub.js";
import { plain } from "../session/batch.js";
import { type Answer, CommandError, refused, type WriterCommand } from "./command.js";

const SHOWN_LINES = 10;

const holders = ({ messages, hasMore }: Findings): string =>
  `${counted(messages, "message")}${hasMore ? " or more" : ""}`;

const whatStays = (findings: Findings, chatId: string): string =>
  findings.messages
    ? `The transcript still holds it in ${holders(findings)}, hidden from me and from recall. To delete them, an owner runs: besom sessions delete ${chatId} <session>`
    : "The transcript holds no message about it.";

export const forget: WriterCommand = {
  name: "forget",
  argument: "words",
  description: "Remove something from the notes, the context and recall",
  lane: "inbox",
  needs: "guest",
  async run({ chat, runtime, workspace }, { argument: words, sender }) {
    if (!words) throw new CommandError("Send /forget <words>.");
    const findings = await runtime.memory.findToForget({ chatId: chat.id, workspace, words }).catch(refused);
    const { lines, versionLines, messages } = findings;
    if (!lines.length && !versionLines && !messages) return "Neither the notes nor this chat's messages hold that.";
    const followed = lines.find(({ file }) => STARTUP_FILES.includes(file));
    if (followed && chat.state.chat.kind === "group" && sender.role !== "owner")
      throw new CommandError(`That would change ${followed.file}, which in a group only an owner can do.`);
    const id = randomUUID();
    chat.state.forgetting = { id, words, askerId: sender.id };
    const question = [
      `Forget "${words}"? This removes ${counted(lines.length, "line")} from the notes, and hides ${holders(findings)} from me.`,
      ...lines.slice(0, SHOWN_LINES).map(({ file, text }) => `${file}: ${clip(text, 140)}`),
      ...(lines.length > SHOWN_LINES ? [`… and ${lines.length - SHOWN_LINES} more.`] : []),
    ];
    const buttons = [
      { label: "Forget", action: `forget:${id}` },
      { label: "Keep", action: `keep:${id}` },
    ];
    return { ...plain(question.join("\n")), buttons, key: `forget-${id}` };
  },
};

/** Takes all that is forgotten out of the view. Call it whenever old entries come back into view. */
export async function forgetInContext({ chat, runtime, workspace }: Desk): Promise<void> {
  const forgotten = await runtime.memory.forgotten(workspace, chat.id);
  if (forgotten.isEmpty) return;
  const { stamp, session } = chat.state;
  const replacements = await planForgetting(chat.view, (entry, text) =>
    forgotten.hidesStored({ chatId: chat.id, stamp, session: session.number, entry }, text),
  );
  if (replacements.length) edit(chat, projection(chat.view, "forget", replacements, false));
  if (forgotten.hides(session.title)) session.title = FORGOTTEN;
}

/** Undefined if the press is not about the open question. */
export async function confirmForgetting(desk: Desk, { action, sender }: InboundPress): Promise<Answer | undefined> {
  const { chat, runtime, workspace } = desk;
  const { forgetting, pins, session } = chat.state;
  if (!forgetting || !action.endsWith(`:${forgetting.id}`)) return undefined;
  if (sender.id !== forgetting.askerId && sender.role !== "owner")
    return "Only the one who asked, or an owner, can decide that.";
  chat.state.forgetting = undefined;
  const key = `forget-${forgetting.id}`;
  if (!action.startsWith("forget:")) return { kind: "edit", key, text: "Nothing was forgotten." };

  const findings = await runtime.memory.forget({ chatId: chat.id, workspace, words: forgetting.words });
  raiseEpoch(desk);
  await forgetInContext(desk);
  if (session.lastSeq) await renewSetup(desk);
  const { hides } = await runtime.memory.forgotten(workspace, chat.id);
  const pinned = pins.some(hides) ? " A pin holds it too: see /pins and /unpin." : "";
  const text = `Forgotten: ${counted(findings.lines.length, "line")} removed from the notes. ${whatStays(findings, chat.id)}${pinned}`;
  return { kind: "edit", key, text };
}
