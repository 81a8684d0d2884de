import type { Logger } from "pino";
import type { DueTask, InboundMessage } from "../../queue/messages.js";
import type { Environment, Settings } from "../config/schema.js";
import type { Part } from "../context/messages.js";
import { Quota } from "../workspace/quota.js";
import {
  captionOf,
  frameMessage,
  frameTask,
  overheardText,
  QUOTED_ATTACHMENTS,
  quotedAttachments,
  quotesOf,
} from "./frames.js";
import { MessageContent, type TakeOptions } from "./message-content.js";
import { transcriber } from "./transcribe.js";

type Taken = {
  /** What the sender wrote or said, with captions and the names of attachments. */
  text: string;
  /** What the model is shown. */
  parts: Part[];
  /** A sentence for the sender about each thing that could not be read. */
  problems: string[];
};

export type AttachmentReader = ReturnType<typeof createAttachmentReader>;
type ReaderOptions = { settings: Settings; env: Environment; log: Logger };

export function createAttachmentReader({ settings, env, log }: ReaderOptions) {
  const timeZone = settings.agents.defaults.userTimezone;
  const transcribe = transcriber(settings.media.transcription, env);
  const quota = new Quota(settings.tools.files.maxWorkspaceBytes);
  return {
    /** Safe to repeat. It throws only on abort or a full disk, and does no I/O for plain text that fits. */
    async take(message: InboundMessage | DueTask, options: TakeOptions): Promise<Taken> {
      const framing = { timeZone, ownZone: options.ownZone, group: message.chat.kind === "group" };
      if (message.kind === "task") {
        const text = frameTask(message, Date.now(), framing);
        return { text: message.text.toWellFormed(), parts: [{ type: "text", text }], problems: [] };
      }
      const senderQuota = message.sender.role === "owner" ? undefined : quota;
      const content = new MessageContent(options, transcribe, log.child({ chat: message.chat.id }), senderQuota);
      const shown = await content.fit(message.text, "message.txt", options.maxTokens);
      const quotes = quotesOf(message);
      for (const quote of quotes) quote.text = await content.fit(quote.text, "quote.txt", options.maxTokens / 2);
      for (const attachment of message.attachments) await content.add(attachment, captionOf(attachment, message.text));
      // What is said in a quoted recording is not part of the sender's words.
      const text = [overheardText(message), ...content.transcripts].join("\n");
      const quoted = quotedAttachments(message);
      if (quoted.length) content.parts.push({ type: "text", text: QUOTED_ATTACHMENTS });
      for (const attachment of quoted) await content.add(attachment, undefined, true);
      return {
        text,
        parts: [{ type: "text", text: frameMessage({ ...message, text: shown, quotes }, framing) }, ...content.parts],
        problems: content.problems,
      };
    },
  };
}
