// Wraps messages and due tasks in the tags that tell the model who said what. Tags in users' text are escaped.

import { localTime, zonedTime } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import type { Attachment, Chat, DueTask, InboundMessage, Quote, Sender, Thread } from "../../queue/messages.js";
import type { ShownQuote } from "../context/entries.js";
import { enclose, escapeTags, frame, framesIn } from "../context/frames.js";
import { FORWARD_MARK } from "../context/provenance.js";

const MAX_NAME_LENGTH = 80;
const MAX_TITLE_LENGTH = 128;

type Message = Pick<InboundMessage, "sender" | "text" | "at" | "thread" | "forwardedFrom" | "edited"> & {
  quotes?: ShownQuote[];
};
/** `timeZone` is the one that the system prompt names, and `ownZone` the chat's own. */
export type FrameOptions = { timeZone: string; ownZone?: string; group: boolean };

/** Each stamp names a chat's own zone, so that changing it leaves the prompt and all earlier stamps true. */
const stamp = (at: number, { timeZone, ownZone = timeZone }: FrameOptions): string =>
  ownZone === timeZone ? localTime(at, timeZone) : zonedTime(at, ownZone);

/** Removes control and direction characters, which can make one name look like another. */
export const plainName = (name: string, length = MAX_NAME_LENGTH): string =>
  clip(oneLine(name.toWellFormed().replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ")), length) || "unnamed";

/** Anyone can take any display name, so in a group the id and role say who it really is. */
const who = ({ name, id, role }: Sender, group: boolean) => ({ from: plainName(name), ...(group && { id, role }) });

/** The kind of chat that a message was framed for. Undefined for any other text. */
export function chatKindOf(framed: string): Chat["kind"] | undefined {
  const [message] = framesIn(framed, "message");
  return message && (message.attributes.includes(' role="') ? "group" : "private");
}

/** The messages that this one refers to, as text. */
export function quotesOf({ thread, before, quote }: InboundMessage): ShownQuote[] {
  const shown = (given: Quote | undefined, is?: string): ShownQuote[] => {
    if (!given) return [];
    const { author, by, text, selected, attachments = [] } = given;
    const lines = [selected && `[The reply is to this part: ${selected}]`, overheardText({ text, attachments })];
    return [{ author, by, is, text: lines.filter(Boolean).join("\n") }];
  };
  return [
    ...shown(thread?.starter, "what this thread was made from"),
    ...shown(before, "this message before the edit"),
    ...shown(quote),
  ];
}

export const quotedAttachments = ({ thread, quote }: InboundMessage): Attachment[] =>
  [thread?.starter, quote].flatMap((each) => each?.attachments ?? []);

/** Stands between a message's own attachments and those of its quotes. */
export const QUOTED_ATTACHMENTS = enclose("quoted", "The attachments that follow belong to the quotes above.");

export const titleOf = ({ title }: Thread): string => plainName(title, MAX_TITLE_LENGTH);

export function frameMessage(message: Message, options: FrameOptions): string {
  const { sender, text, at, quotes = [], thread, forwardedFrom, edited } = message;
  const quoted = quotes.map(({ author, by, is, text }) =>
    frame("quote", text, { of: plainName(author), by: by === "bot" ? "you" : by, is }),
  );
  return enclose("message", [...quoted, escapeTags(text)].filter(Boolean).join("\n"), {
    ...who(sender, options.group),
    at: stamp(at, options),
    thread: thread && titleOf(thread),
    "forwarded-from": forwardedFrom === undefined ? undefined : plainName(forwardedFrom),
    edited: edited ? "true" : undefined,
  });
}

export function frameTask({ sender, text, at, mentions }: DueTask, now: number, options: FrameOptions): string {
  const body = `This was scheduled earlier and is due. Do it now, or give the reminder:\n${text}`;
  return frame("schedule", body, {
    ...who(sender, options.group),
    for: mentions?.map(({ name }) => plainName(name)).join(", ") || undefined,
    due: stamp(at, options),
    now: stamp(now, options),
  });
}

/** Some platforms give a lone attachment's caption as the message's text too. */
export const captionOf = ({ caption }: Attachment, text: string): string | undefined =>
  caption?.trim() && caption.trim() !== text.trim() ? caption : undefined;

/** A message's words, its captions and the names of its attachments. */
export function overheardText(message: Pick<InboundMessage, "text" | "attachments" | "forwardedFrom">): string {
  const { text, attachments, forwardedFrom } = message;
  const named = attachments.map((file) => `[${plainName(file.name)}] ${captionOf(file, text) ?? ""}`.trim());
  return [forwardedFrom !== undefined && FORWARD_MARK, text, ...named].filter(Boolean).join("\n").toWellFormed();
}
