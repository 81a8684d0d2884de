import type { Logger } from "pino";
import type { DueTask, InboundMessage } from "../../queue/messages.js";
import type { Environment, Settings } from "../config/schema.js";
import type { Part } from "../context/messages.js";
import { Quota } from "../workspace/quota.js";
import { captionOf, frameMessage, frameTask, overheardText } from "./frames.js";
import { Reading, type TakeOptions } from "./reading.js";
import { transcriber } from "./transcribe.js";

export type Taken = {
  /** What the sender wrote or said, with captions and the names of attachments. */
  text: string;
  /** What the model is shown. */
  parts: Part[];
  /** A sentence for the sender about each thing that could not be read. */
  problems: string[];
};

export interface AttachmentReader {
  /** Safe to repeat. It throws only on abort or a full disk, and does no I/O for plain text that fits. */
  take(message: InboundMessage | DueTask, options: TakeOptions): Promise<Taken>;
}

export function createAttachmentReader({
  settings,
  env,
  log,
}: {
  settings: Settings;
  env: Environment;
  log: Logger;
}): AttachmentReader {
  const timeZone = settings.agents.defaults.userTimezone;
  const transcribe = transcriber(settings.media.transcription, env);
  const quota = new Quota(settings.tools.files.maxWorkspaceBytes);
  return {
    async take(message, options) {
      const framing = { timeZone, group: message.chat.kind === "group" };
      if (message.kind === "task") {
        const text = frameTask(message, Date.now(), framing);
        return { text: message.text.toWellFormed(), parts: [{ type: "text", text }], problems: [] };
      }
      const bound = message.sender.role === "owner" ? undefined : quota;
      const reading = new Reading(options, transcribe, log.child({ chat: message.chat.id }), bound);
      const shown = await reading.fit(message.text, "message.txt", options.maxChars);
      const quote = message.quote && {
        ...message.quote,
        text: await reading.fit(message.quote.text, "quote.txt", Math.floor(options.maxChars / 2)),
      };
      for (const attachment of message.attachments) {
        options.signal.throwIfAborted();
        await reading.add(attachment, captionOf(attachment, message.text));
      }
      return {
        text: [overheardText(message), ...reading.transcripts].join("\n"),
        parts: [{ type: "text", text: frameMessage({ ...message, text: shown, quote }, framing) }, ...reading.parts],
        problems: reading.problems,
      };
    },
  };
}
