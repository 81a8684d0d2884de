import { randomUUID } from "node:crypto";
import { clip, oneLine } from "../../common/text.js";
import type { Address, Live } from "../../queue/messages.js";
import type { Channel } from "../../queue/signals.js";
import { withoutSilenceSoFar } from "../context/silence.js";

/** A step that ends sooner than this gets no preview. */
const FIRST_SIGNAL_MS = 30;
const SIGNAL_EVERY_MS = 80;
export const TYPING_EVERY_MS = 4000;
const TOOL_LINE_CHARS = 80;

/** Shows a turn at work: the typing sign, the text so far, the tool that runs. One preview stands for one message. */
export class PreviewPublisher {
  #id: string = randomUUID();
  #address: Address | undefined;
  #isShown = false;
  #text = "";
  #sent = "";
  #toolLine: string | undefined;
  #soon: NodeJS.Timeout | undefined;
  #typing: NodeJS.Timeout | undefined;

  constructor(
    private readonly channel: Channel<Live>,
    private readonly chatId: string,
  ) {}

  get hasShownText(): boolean {
    return this.#sent !== "";
  }

  start(address: Address): void {
    if (this.#address) return;
    this.#address = address;
    this.#schedule();
  }

  /** Leaves a typing sign up under `id`, which outlasts this drain for a few seconds. */
  leaveTyping(address: Address, id: string): void {
    if (this.#id === id) this.end();
    else this.discard();
    this.channel.send({ chatId: this.chatId, address, preview: id, kind: "typing" });
  }

  /** Goes on with the sign that `leaveTyping` left. */
  takeOver(address: Address, id: string): void {
    this.#id = id;
    this.#isShown = true;
    this.start(address);
  }

  addText(delta: string): void {
    this.#text += delta;
    this.#schedule();
  }

  tool(line: string): void {
    this.#toolLine = clip(oneLine(line), TOOL_LINE_CHARS);
    this.#schedule();
  }

  /** Stops the updates, and returns the preview's id if anything was shown. Call `end` once its message is committed. */
  settle(): string | undefined {
    clearTimeout(this.#soon);
    clearInterval(this.#typing);
    return this.#isShown ? this.#id : undefined;
  }

  end(): void {
    this.settle();
    this.#id = randomUUID();
    this.#address = this.#soon = this.#typing = this.#toolLine = undefined;
    this.#isShown = false;
    this.#text = "";
    this.#sent = "";
  }

  discard(): void {
    if (this.#address && this.#isShown) this.channel.send({ ...this.#where(this.#address), kind: "discard" });
    this.end();
  }

  /** Takes back the text of an attempt that failed, and goes on showing the typing sign. */
  restart(): void {
    const address = this.#address;
    if (!address || !this.#text) return;
    this.discard();
    this.start(address);
  }

  #where(address: Address): Pick<Live, "chatId" | "address" | "preview"> {
    return { chatId: this.chatId, address, preview: this.#id };
  }

  #schedule(): void {
    this.#soon ??= setTimeout(() => this.#signal(), this.#sent ? SIGNAL_EVERY_MS : FIRST_SIGNAL_MS);
  }

  #signal(): void {
    this.#soon = undefined;
    if (!this.#address) return;
    const where = this.#where(this.#address);
    const text = withoutSilenceSoFar(this.#text);
    if (!this.#sent.startsWith(text)) {
      const offset = text.startsWith(this.#sent) ? this.#sent.length : 0;
      this.channel.send({ ...where, kind: "text", offset, delta: text.slice(offset) });
      this.#sent = text;
    } else if (!this.#isShown) this.channel.send({ ...where, kind: "typing" });
    if (this.#toolLine) this.channel.send({ ...where, kind: "tool", line: this.#toolLine });
    this.#toolLine = undefined;
    this.#isShown = true;
    this.#typing ??= setInterval(() => this.channel.send({ ...where, kind: "typing" }), TYPING_EVERY_MS);
  }
}
