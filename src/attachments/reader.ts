import { isUtf8 } from "node:buffer";
import { basename, join } from "node:path";
import type { Logger } from "pino";
import { isStorageFull } from "../../common/errors.js";
import { clip, head, oneLine, tail } from "../../common/text.js";
import { unlessAborted } from "../../common/wait.js";
import type { Attachment, DueTask, InboundMessage } from "../../queue/messages.js";
import type { Environment, Settings } from "../config/schema.js";
import { frame } from "../context/frames.js";
import type { Part } from "../context/messages.js";
import type { ModelTraits } from "../context/request.js";
import { withFile, writtenText } from "../workspace/files.js";
import { BLOCK_BYTES, Quota, workspaceFull } from "../workspace/quota.js";
import { readWhole, saveToInbox, storeIn, UnreadableError } from "./files.js";
import { captionOf, frameMessage, frameTask, overheardText, plainName } from "./frames.js";
import { mediaKind, storePicture } from "./media.js";
import { importPdf } from "./pdf.js";
import { type Transcribe, transcriber } from "./transcribe.js";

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
      const shown = await content.fit(message.text, "message.txt", options.maxChars);
      const quote = message.quote && {
        ...message.quote,
        text: await content.fit(message.quote.text, "quote.txt", Math.floor(options.maxChars / 2)),
      };
      for (const attachment of message.attachments) {
        options.signal.throwIfAborted();
        await content.add(attachment, captionOf(attachment, message.text));
      }
      return {
        text: [overheardText(message), ...content.transcripts].join("\n"),
        parts: [{ type: "text", text: frameMessage({ ...message, text: shown, quote }, framing) }, ...content.parts],
        problems: content.problems,
      };
    },
  };
}

/** A PDF's page costs about 2,500 tokens, at four characters each. */
const PAGE_CHARS = 10_000;
/** At least this much of each attachment is shown, however much room the earlier ones took. */
const LEAST_CHARS = 1000;
const MAX_REASON_LENGTH = 300;

type TakeOptions = {
  mediaFolder: string;
  workspace: string;
  traits: ModelTraits;
  /** Set if the chat has a time zone of its own. */
  ownZone?: string;
  /** The most that is shown of a message's text, and of all its attachments together. */
  maxChars: number;
  signal: AbortSignal;
};

/** Collects what the model is shown of one message. Its methods throw only on abort or a full disk. */
class MessageContent {
  readonly parts: Part[] = [];
  readonly transcripts: string[] = [];
  readonly problems: string[] = [];
  #used = 0;

  constructor(
    private readonly options: TakeOptions,
    private readonly transcribe: Transcribe,
    private readonly log: Logger,
    /** Unset for an owner. */
    private readonly quota: Quota | undefined,
  ) {}

  /** Returns the text if it fits. Otherwise saves it, and returns its start and end with the saved file's path. */
  async fit(text: string, name: string, limit: number): Promise<string> {
    if (text.length <= limit) return text;
    const whereabouts = await this.#save(name, text).then(
      (path) => `read all of it in ${path}`,
      (error: unknown) => {
        this.#rethrowIfFatal(error);
        const why = error instanceof UnreadableError ? ` ${error.message}` : "";
        this.problems.push(`I saw only the start and end of ${name}: it could not be saved in the inbox folder.${why}`);
        return "the rest could not be saved";
      },
    );
    const gap = (offset: number) => `\n[… cut at offset ${offset} of ${text.length} characters; ${whereabouts} …]\n`;
    const kept = Math.max(0, limit - gap(limit).length);
    const start = head(text, Math.ceil(kept * 0.75));
    return start + gap(start.length) + tail(text, Math.floor(kept * 0.25));
  }

  async add(attachment: Attachment, caption: string | undefined): Promise<void> {
    const name = plainName(attachment.name);
    try {
      await unlessAborted(this.#read(attachment, name), this.options.signal);
    } catch (error) {
      this.#rethrowIfFatal(error);
      const given = error instanceof UnreadableError ? error.message : "It could not be opened or saved.";
      const reason = clip(oneLine(given.toWellFormed()), MAX_REASON_LENGTH);
      this.problems.push(`I could not read ${name}. ${reason}`);
      this.parts.push({ type: "text", text: frame("unread", reason, { name }) });
    }
    if (caption !== undefined) await this.#show("caption", caption, "caption.txt");
  }

  get #room(): number {
    const { maxChars } = this.options;
    return Math.max(maxChars - this.#used, Math.min(maxChars, LEAST_CHARS));
  }

  async #read(attachment: Attachment, name: string): Promise<void> {
    if (attachment.kind === "unreadable") throw new UnreadableError(attachment.reason);
    const { mediaFolder, traits, signal } = this.options;
    const file = basename(attachment.file);
    const bytes = await withFile(join(mediaFolder, file), file, readWhole);
    if (attachment.kind === "voice") {
      const transcript = await this.transcribe({ bytes, name, mediaType: attachment.mediaType }, signal);
      this.transcripts.push(transcript);
      return this.#show("voice", transcript, "transcript.txt");
    }
    const kind = mediaKind(bytes);
    if (kind === "pdf") return this.#readPdf(bytes, name);
    if (kind === "picture") {
      if (!traits.images) return this.#saveUnread(bytes, name, "This chat's model cannot see pictures.");
      this.parts.push(...(await storePicture(bytes, storeIn(mediaFolder), signal)));
      return;
    }
    if (!isUtf8(bytes) || bytes.includes(0)) {
      return this.#saveUnread(bytes, name, "It is not a PDF, UTF-8 text or a picture in a known format.");
    }
    return this.#show("attachment", writtenText(bytes), name, { name });
  }

  async #readPdf(bytes: Buffer, name: string): Promise<void> {
    const { mediaFolder, traits, signal } = this.options;
    const maxPdfPages = traits.documents ? Math.floor(this.#room / PAGE_CHARS) : undefined;
    const pdf = await importPdf(bytes, { name, store: storeIn(mediaFolder), maxPdfPages, signal });
    if (pdf.type === "document") {
      this.#used += pdf.pages * PAGE_CHARS;
      this.parts.push(pdf);
    } else if (pdf.text) await this.#show("attachment", pdf.text, `${name}.txt`, { name, shown: "text only" });
    else await this.#saveUnread(bytes, name, `It holds no text, so it may be a scan. ${pdf.obstacle}`);
  }

  async #show(tag: string, text: string, saveAs: string, attributes?: Record<string, string>): Promise<void> {
    const shown = await this.fit(text, saveAs, this.#room);
    this.#used += shown.length;
    this.parts.push({ type: "text", text: frame(tag, shown, attributes) });
  }

  /** Saves a file that the model cannot be shown, since a command or another model may be able to use it. */
  async #saveUnread(bytes: Buffer, name: string, reason: string): Promise<never> {
    throw new UnreadableError(`${reason} It is saved as ${await this.#save(name, bytes)}`);
  }

  async #save(name: string, content: Buffer | string): Promise<string> {
    const { workspace } = this.options;
    if (this.quota && !(await this.quota.claim(workspace, Math.max(BLOCK_BYTES, Buffer.byteLength(content))))) {
      throw new UnreadableError(`It was not saved: ${workspaceFull(this.quota)}.`);
    }
    return saveToInbox(workspace, name, content);
  }

  #rethrowIfFatal(error: unknown): void {
    this.options.signal.throwIfAborted();
    if (isStorageFull(error)) throw error;
    if (!(error instanceof UnreadableError)) this.log.warn({ err: error }, "a file could not be opened or saved");
  }
}
