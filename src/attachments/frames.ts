// Wraps messages and due tasks in the tags that tell the model who said what. Tags in users' text are escaped.

import { localTime, zonedTime } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import type { Attachment, DueTask, InboundMessage, Sender } from "../../queue/messages.js";
import { enclose, escapeTags, frame } from "../context/frames.js";
import { FORWARD_MARK } from "../context/provenance.js";

const MAX_NAME_LENGTH = 80;

type Message = Pick<InboundMessage, "sender" | "text" | "at" | "quote" | "forwardedFrom" | "edited">;
/** `timeZone` is the one that the system prompt names, and `ownZone` the chat's own. */
export type FrameOptions = { timeZone: string; ownZone?: string; group: boolean };

/** Each stamp names a chat's own zone, so that changing it leaves the prompt and all earlier stamps true. */
const stamp = (at: number, { timeZone, ownZone = timeZone }: FrameOptions): string =>
  ownZone === timeZone ? localTime(at, timeZone) : zonedTime(at, ownZone);

/** Removes control and direction characters, which can make one name look like another. */
export const plainName = (name: string): string =>
  clip(oneLine(name.toWellFormed().replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ")), MAX_NAME_LENGTH) || "unnamed";

/** Anyone can take any display name, so in a group the id and role say who it really is. */
const who = ({ name, id, role }: Sender, group: boolean) => ({ from: plainName(name), ...(group && { id, role }) });

export function frameMessage(message: Message, options: FrameOptions): string {
  const { sender, text, at, quote, forwardedFrom, edited } = message;
  const by = quote?.by === "bot" ? "you" : quote?.by;
  const quoted = quote && frame("quote", quote.text, { of: plainName(quote.author), by });
  return enclose("message", [quoted, escapeTags(text)].filter(Boolean).join("\n"), {
    ...who(sender, options.group),
    at: stamp(at, options),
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
