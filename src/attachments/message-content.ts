// Fits a message's text and attachments into the room that one message has, and keeps each attachment in `inbox/`.

import { basename, join } from "node:path";
import type { Logger } from "pino";
import { sum } from "../../common/compute.js";
import { isStorageFull } from "../../common/errors.js";
import { clip, oneLine } from "../../common/text.js";
import { unlessAborted } from "../../common/wait.js";
import type { Attachment } from "../../queue/messages.js";
import { frame } from "../context/frames.js";
import { type Part, textPart } from "../context/messages.js";
import type { ModelTraits } from "../context/request.js";
import { abridge, blockTokens, headTokens, PDF_PAGE_TOKENS } from "../context/tokens.js";
import { withFile } from "../workspace/files.js";
import type { Quota } from "../workspace/quota.js";
import { notedText, readContent } from "./content.js";
import { readWhole, storeIn, UnreadableError } from "./files.js";
import { formatOf } from "./formats.js";
import { plainName } from "./frames.js";
import { saveToInbox } from "./inbox.js";
import type { Transcribe } from "./transcribe.js";

/** At least this much of each attachment is shown, however much room the earlier ones took. */
const LEAST_TOKENS = 300;
/** Enough to tell the encoding by. More would only be paid for, since the model has to read the file again. */
const GARBLED_TOKENS = 2000;
const MAX_REASON_LENGTH = 300;

export type TakeOptions = {
  mediaFolder: string;
  workspace: string;
  traits: ModelTraits;
  /** Set if the chat has a time zone of its own. */
  ownZone?: string;
  /** The most that is shown of a message's text, and of all its attachments together. */
  maxTokens: number;
  signal: AbortSignal;
};

/** A file's place in the workspace, or else why it has none. */
type Saved = { path: string; failure?: undefined } | { path?: undefined; failure: string };
type Label = { name: string; path?: string };

/** Its methods throw only on abort or a full disk. */
export class MessageContent {
  readonly parts: Part[] = [];
  readonly transcripts: string[] = [];
  readonly problems: string[] = [];

  constructor(
    private readonly options: TakeOptions,
    private readonly transcribe: Transcribe,
    private readonly log: Logger,
    /** Unset for an owner. */
    private readonly quota: Quota | undefined,
  ) {}

  /** The text if it fits. Otherwise its start and end, and the path of the whole: `savedAt`, or a file that it saves. */
  async fit(text: string, name: string, tokens: number, savedAt?: string): Promise<string> {
    if (headTokens(text, tokens).length === text.length) return text;
    const { path, failure } = savedAt ? { path: savedAt } : await this.#save(name, text);
    if (failure) this.problems.push(`I saw only the start and end of ${name}: it ${failure}.`);
    const rest = path ? `read all of it in ${path}` : "the rest could not be saved";
    return abridge(text, tokens, (offset) => `\n[… cut at offset ${offset} of ${text.length} characters; ${rest} …]\n`);
  }

  async add(attachment: Attachment, caption: string | undefined, isQuoted = false): Promise<void> {
    const { mediaFolder, signal } = this.options;
    signal.throwIfAborted();
    const name = plainName(attachment.name);
    let saved: Saved | undefined;
    try {
      if (attachment.kind === "unreadable") throw new UnreadableError(attachment.reason);
      const file = basename(attachment.file);
      const bytes = await withFile(join(mediaFolder, file), file, readWhole);
      saved = await this.#save(name, bytes);
      const label = { name, path: saved.path };
      // A quoted voice note is not the sender's own speech, so it is read as any other recording.
      const isSpoken = attachment.kind === "voice" && !isQuoted;
      await unlessAborted(isSpoken ? this.#hear(bytes, label) : this.#read(bytes, label), signal);
      if (saved.failure) this.problems.push(`I read ${name}, but it ${saved.failure}.`);
    } catch (error) {
      this.#rethrowIfFatal(error);
      const given = error instanceof UnreadableError ? error.message : "It could not be opened or saved.";
      const whereabouts = saved && (saved.path ? `It is saved as ${saved.path}` : `It ${saved.failure}.`);
      const reason = [clip(oneLine(given.toWellFormed()), MAX_REASON_LENGTH), whereabouts].filter(Boolean).join(" ");
      this.problems.push(`I could not read ${name}. ${reason}`);
      this.parts.push(textPart(frame("unread", reason, { name })));
    }
    if (caption === undefined) return;
    const shown = await this.fit(caption, "caption.txt", this.#room);
    this.parts.push(textPart(frame("caption", shown)));
  }

  get #room(): number {
    const { maxTokens } = this.options;
    return Math.max(maxTokens - sum(this.parts, blockTokens), Math.min(maxTokens, LEAST_TOKENS));
  }

  async #hear(bytes: Buffer, { path }: Label): Promise<void> {
    const format = formatOf(bytes);
    const extension = format?.kind === "recording" ? format.extension : "ogg";
    const transcript = await this.transcribe({ bytes, extension }, this.options.signal);
    this.transcripts.push(transcript);
    this.parts.push(textPart(frame("voice", await this.fit(transcript, "transcript.txt", this.#room), { path })));
  }

  async #read(bytes: Buffer, label: Label): Promise<void> {
    const { mediaFolder, traits, signal } = this.options;
    const { name, path } = label;
    const { text, media, note, isPlainText } = await readContent(bytes, {
      name,
      store: storeIn(mediaFolder),
      maxPdfPages: traits.documents ? Math.floor(this.#room / PDF_PAGE_TOKENS) : undefined,
      seesPictures: traits.images,
      transcribe: this.transcribe,
      signal,
    });
    this.parts.push(...media);
    // A document's long text is saved beside it, where `search` and commands can reach it too.
    const shown = isPlainText
      ? await this.fit(text, name, note ? Math.min(GARBLED_TOKENS, this.#room) : this.#room, path)
      : await this.fit(text, `${name}.txt`, this.#room);
    const attributes = { ...label, shown: media.length > 0 ? "above" : undefined };
    this.parts.push(textPart(frame("attachment", notedText({ note, text: shown }), attributes)));
  }

  async #save(name: string, content: Buffer | string): Promise<Saved> {
    try {
      return { path: await saveToInbox(this.options.workspace, name, content, this.quota) };
    } catch (error) {
      this.#rethrowIfFatal(error);
      const why = error instanceof UnreadableError ? `, since ${error.message}` : "";
      return { failure: `could not be saved in the inbox folder${why}` };
    }
  }

  #rethrowIfFatal(error: unknown): void {
    this.options.signal.throwIfAborted();
    if (isStorageFull(error)) throw error;
    if (!(error instanceof UnreadableError)) this.log.warn({ err: error }, "a file could not be opened or saved");
  }
}
