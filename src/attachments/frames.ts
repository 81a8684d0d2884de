// Wraps messages and due tasks in the tags that tell the model who said what. Tags in users' text are escaped.

import { localTime } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import type { Attachment, DueTask, InboundMessage, Sender } from "../../queue/messages.js";
import { enclose, escapeTags, frame } from "../context/frames.js";
import { FORWARD_MARK } from "../context/provenance.js";

const MAX_NAME_LENGTH = 80;

type Message = Pick<InboundMessage, "sender" | "text" | "at" | "quote" | "forwardedFrom" | "edited">;
export type FrameOptions = { timeZone: string; group: boolean };

/** Removes control and direction characters, which can make one name look like another. */
export const plainName = (name: string): string =>
  clip(oneLine(name.toWellFormed().replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ")), MAX_NAME_LENGTH) || "unnamed";

/** Anyone can take any display name, so in a group the id and role say who it really is. */
const who = ({ name, id, role }: Sender, group: boolean) => ({ from: plainName(name), ...(group && { id, role }) });

export function frameMessage(message: Message, { timeZone, group }: FrameOptions): string {
  const { sender, text, at, quote, forwardedFrom, edited } = message;
  const by = quote?.by === "bot" ? "you" : quote?.by;
  const quoted = quote && frame("quote", quote.text, { of: plainName(quote.author), by });
  return enclose("message", [quoted, escapeTags(text)].filter(Boolean).join("\n"), {
    ...who(sender, group),
    at: localTime(at, timeZone),
    "forwarded-from": forwardedFrom === undefined ? undefined : plainName(forwardedFrom),
    edited: edited ? "true" : undefined,
  });
}

export function frameTask({ sender, text, at }: DueTask, now: number, { timeZone, group }: FrameOptions): string {
  const body = `This was scheduled earlier and is due. Do it now, or give the reminder:\n${text}`;
  return frame("schedule", body, {
    ...who(sender, group),
    due: localTime(at, timeZone),
    now: localTime(now, timeZone),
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
