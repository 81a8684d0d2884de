// Tracks the user's messages that await a reply, and the bot's questions that await a choice.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { backOffMs, pause } from "../../common/wait.js";
import type { Button } from "../../queue/messages.js";
import type { MessageRef } from "../port/adapter.js";
import type { AdapterHost, PlatformEvent } from "../port/host.js";
import { TERMINAL_CHAT, TERMINAL_USER } from "./descriptor.js";
import { chosenBy } from "./text.js";

type UserInput = { kind: "press"; action: string } | { kind: "message"; text: string; files: []; addressed: true };

type Question = { message: MessageRef; buttons: readonly Button[] };

/** These words can be meant for nothing else, however old the question is. */
const DECIDES = /^\s*(?:approve|deny)\s*$/i;

export class Conversation {
  readonly #unsettled = new Set<string>();
  readonly #changes = new EventEmitter();
  #questions: Question[] = [];
  /** Questions that the conversation has gone past. A job's stay open. */
  #earlier: Question[] = [];
  #sending: Promise<unknown> = Promise.resolve();
  #host: AdapterHost | undefined;

  constructor(private readonly signal: AbortSignal) {}

  get waiting(): boolean {
    return this.#unsettled.size > 0;
  }

  get asked(): boolean {
    return this.#questions.length > 0;
  }

  ask(message: MessageRef, buttons: readonly Button[]): void {
    this.#questions.push({ message, buttons });
    this.#changes.emit("change");
  }

  withdraw(message: MessageRef): void {
    const isOther = (question: Question) => question.message !== message;
    this.#questions = this.#questions.filter(isOther);
    this.#earlier = this.#earlier.filter(isOther);
  }

  settle(eventIds: readonly string[]): void {
    for (const id of eventIds) this.#unsettled.delete(id);
    this.#changes.emit("change");
  }

  /** Resolves when everything is answered, or a question waits for the user. */
  async usersTurn(): Promise<void> {
    while (this.waiting && !this.asked) await once(this.#changes, "change", { signal: this.signal });
  }

  /** Takes the line as the answer to the newest question, and tells whether it was one. */
  choose(line: string): boolean {
    const question = DECIDES.test(line)
      ? [...this.#earlier, ...this.#questions].findLast(({ buttons }) => chosenBy(line, buttons))
      : this.#questions.at(-1);
    const button = chosenBy(line, question?.buttons ?? []);
    if (!question || !button) return false;
    this.withdraw(question.message);
    this.#say({ kind: "press", action: button.action });
    return true;
  }

  /** A question with one button cannot be declined, so it is just dropped. */
  decline(): void {
    if (!this.choose("no")) this.#questions.pop();
  }

  write(text: string): void {
    // After an ordinary message, a "yes" goes to the agent and no longer answers an old question.
    if (!text.startsWith("/")) this.#earlier.push(...this.#questions.splice(0));
    this.#say({ kind: "message", text, files: [], addressed: true });
  }

  /** While there is no host, events wait. */
  setHost(host: AdapterHost | undefined): void {
    this.#host = host;
    this.#changes.emit("change");
  }

  /** Passes events to the host in order, and retries each until it is stored. */
  #say(input: UserInput): void {
    const author = { id: TERMINAL_USER, name: "User" };
    const event = { ...input, id: randomUUID(), platformChat: TERMINAL_CHAT, author, address: {}, at: Date.now() };
    this.#unsettled.add(event.id);
    this.#sending = this.#sending.then(() => this.#offer(event));
  }

  async #offer(event: PlatformEvent): Promise<void> {
    for (let failures = 1; !this.signal.aborted; failures++) {
      while (!this.#host) await once(this.#changes, "change");
      const host = this.#host;
      try {
        return await host.receive(event);
      } catch (err) {
        if (failures === 1) host.log.warn({ err }, "the message could not be stored, and will be offered again");
        await pause(backOffMs(failures), this.signal);
      }
    }
  }
}
