// `besom chat`: the terminal as one more platform.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { aborted, pause } from "../../common/wait.js";
import type { Address, Button } from "../../queue/messages.js";
import type { Adapter, MessageRef, OutgoingFile, Piece, SendOptions } from "../port/adapter.js";
import type { AdapterHost } from "../port/host.js";
import { Conversation } from "./conversation.js";
import { type Output, Screen } from "./screen.js";
import { escapeControls, listChoices } from "./text.js";

const QUIT = /^\s*\/(quit|exit)\s*$/i;
const WORK_CHECK_MS = 200;

export type TerminalOptions = {
  input: Readable;
  output: Output;
  /** False for piped input: no prompt, no greeting, no previews, and one line at a time. */
  interactive: boolean;
  greeting?: string;
  /** Whether work is under way that no message waits for, such as a job. At its end, a pipe waits for that too. */
  hasWork?(): Promise<boolean>;
};

export class TerminalAdapter implements Adapter {
  readonly platform = "terminal";
  readonly #over = new AbortController();
  /** The input has ended and all that it asked is answered, or the user has left with Ctrl-C. */
  readonly finished = aborted(this.#over.signal);
  readonly #conversation = new Conversation(this.#over.signal);
  #screen: Screen | undefined;
  #started = false;
  #inputEnded = false;

  constructor(private readonly options: TerminalOptions) {
    // The output was closed, as by `besom chat | head -1`.
    options.output.on("error", () => this.#over.abort());
  }

  async identify(): Promise<string> {
    return "besom";
  }

  /** The host calls this again after it has lost its lease, as after a laptop's sleep. The conversation continues. */
  async listen(host: AdapterHost, signal: AbortSignal): Promise<void> {
    const { input, interactive, greeting } = this.options;
    this.#conversation.setHost(host);
    if (interactive && !this.#inputEnded) this.#screen = this.#openScreen(signal);
    if (!this.#started && greeting) this.#screen?.print(greeting);
    if (!interactive && this.#started) input.resume();
    else if (!interactive) this.#finishAfter(this.#readLines());
    this.#started = true;

    await Promise.race([aborted(signal), this.finished]);
    this.#screen?.close();
    input.pause();
    await aborted(signal);
    this.#conversation.setHost(undefined);
  }

  async addressOf(): Promise<Address> {
    return {};
  }

  describe(): string {
    return "the chat";
  }

  /** Markdown reads well as it is. */
  render(text: string, format: "markdown" | "plain"): Piece[] {
    const shown = escapeControls(format === "markdown" ? text.replaceAll("\r\n", "\n").trimEnd() : text);
    return shown.trim() ? [{ formatted: shown, plain: shown }] : [];
  }

  async send(_address: Address, piece: Piece, { buttons = [] }: SendOptions): Promise<MessageRef> {
    const message = randomUUID();
    this.#show(message, piece, buttons);
    return message;
  }

  async edit(_address: Address, message: MessageRef, piece: Piece, buttons: Button[] = []): Promise<void> {
    this.#conversation.withdraw(message);
    this.#show(message, piece, buttons);
  }

  async remove(_address: Address, message: MessageRef): Promise<void> {
    this.#conversation.withdraw(message);
  }

  async sendFile(_address: Address, file: OutgoingFile): Promise<undefined> {
    this.#print(escapeControls(`${file.caption ? `${file.caption}\n` : ""}📎 ${file.name}: ${file.path}`));
  }

  async typing(): Promise<void> {
    if (!this.#screen?.previewing) this.#preview("…");
  }

  draw(preview: string): void {
    this.#preview(preview);
  }

  async dismiss(): Promise<void> {
    this.#screen?.preview("");
  }

  settled(eventIds: readonly string[]): void {
    this.#conversation.settle(eventIds);
    if (!this.#conversation.waiting) this.#screen?.preview("");
  }

  limits() {
    return { typingMs: 60_000, previewEveryMs: 40, callsPerSecond: 1000 };
  }

  #show(message: MessageRef, piece: Piece, buttons: Button[]): void {
    const asks = buttons.length > 0;
    this.#print(asks ? `${piece.formatted}\n${escapeControls(listChoices(buttons))}` : piece.formatted);
    if (asks) this.#conversation.ask(message, buttons);
  }

  #print(text: string): void {
    if (this.#screen) this.#screen.print(text);
    else this.options.output.write(`${text}\n`);
  }

  /** A preview may come late, after the answer that ended it. */
  #preview(text: string): void {
    if (this.#conversation.waiting) this.#screen?.preview(text);
  }

  #openScreen(listening: AbortSignal): Screen {
    const conversation = this.#conversation;
    let stopping = false;
    const screen = new Screen(this.options.input, this.options.output, {
      end: () => {
        if (!listening.aborted) this.#finishAfter(Promise.resolve());
      },
      message: (text) => {
        stopping = false;
        if (QUIT.test(text)) screen.close();
        else if (!conversation.choose(text)) conversation.write(text);
      },
      interrupt: () => {
        // A second Ctrl-C leaves even if nothing answers the first.
        if (stopping || !(conversation.waiting || conversation.asked)) return this.#over.abort();
        stopping = true;
        conversation.write("/stop");
      },
    });
    return screen;
  }

  #finishAfter(reading: Promise<void>): void {
    this.#inputEnded = true;
    reading
      .then(() => this.#awaitAnswers())
      .catch(
        (error: Error) => this.#over.signal.aborted || this.#print(`The input could not be read: ${error.message}`),
      )
      .finally(() => this.#over.abort());
  }

  async #readLines(): Promise<void> {
    const conversation = this.#conversation;
    const { signal } = this.#over;
    for await (const read of createInterface({ input: this.options.input, crlfDelay: Infinity, signal })) {
      // `trim` also removes a byte-order mark.
      const line = read.trim();
      if (!line) continue;
      if (QUIT.test(line)) return;
      await conversation.usersTurn();
      if (conversation.choose(line)) continue;
      await this.#awaitAnswers();
      conversation.write(line);
    }
    await this.#awaitAnswers();
    while (!signal.aborted && (await this.options.hasWork?.())) {
      await pause(WORK_CHECK_MS, signal);
      await this.#awaitAnswers();
    }
  }

  /** Waits for all replies. No input is available to answer a question with, so each is declined. */
  async #awaitAnswers(): Promise<void> {
    const conversation = this.#conversation;
    while (!this.#over.signal.aborted && (conversation.waiting || conversation.asked)) {
      conversation.decline();
      await conversation.usersTurn();
    }
  }
}
