import { EventEmitter } from "node:events";
import type { Channel, Signals } from "../../queue/signals.js";

export type Interrupt = { chatId: string } & ({ kind: "stop"; order: number } | { kind: "cancel"; upkeepId: string });

/** Reaches whichever worker is busy with a chat. It only saves time: what is stored decides. */
export class Interrupts {
  readonly #channel: Channel<Interrupt>;
  readonly #watchers = new EventEmitter();

  constructor(signals: Signals) {
    this.#channel = signals.channel("interrupt");
  }

  listen(): Promise<() => void> {
    return this.#channel.listen((interrupt) => this.#watchers.emit(`chat:${interrupt.chatId}`, interrupt));
  }

  send(interrupt: Interrupt): void {
    this.#channel.send(interrupt);
  }

  /** Calls `listener` for the chat's interrupts for as long as `work` runs. */
  async watch<Result>(
    chatId: string,
    listener: (interrupt: Interrupt) => void,
    work: () => Promise<Result>,
  ): Promise<Result> {
    this.#watchers.on(`chat:${chatId}`, listener);
    try {
      return await work();
    } finally {
      this.#watchers.off(`chat:${chatId}`, listener);
    }
  }
}
