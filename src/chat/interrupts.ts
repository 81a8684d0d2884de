import { EventEmitter } from "node:events";
import { arrivalChannel, type Channel, type Signals } from "../../queue/signals.js";

/** Every worker listens on it. */
export const INTERRUPT_CHANNEL = "interrupt";

export type Interrupt = { chatId: string } & (
  | { kind: "stop"; order: number }
  | { kind: "cancel"; compactionId: string }
  | { kind: "arrival" }
);

/** Aborts the model call of whichever worker has a chat. If one is lost, the stored state has the same effect later. */
export class Interrupts {
  readonly #channel: Channel<Interrupt>;
  readonly #arrivals: Channel<string>;
  readonly #watchers = new EventEmitter();

  constructor(signals: Signals) {
    this.#channel = signals.channel(INTERRUPT_CHANNEL);
    this.#arrivals = arrivalChannel(signals);
  }

  async listen(): Promise<() => void> {
    const emit = (interrupt: Interrupt) => this.#watchers.emit(`chat:${interrupt.chatId}`, interrupt);
    const stops = await Promise.all([
      this.#channel.listen(emit),
      this.#arrivals.listen((chatId) => emit({ chatId, kind: "arrival" })),
    ]);
    return () => {
      for (const stop of stops) stop();
    };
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

/** The user has stopped the step, by `/stop` or by adding to the request. What was not yet committed is dropped. */
export class StoppedError extends Error {
  override readonly name = "StoppedError";
}

/** The newest `/stop` that a chat's writer has heard of. */
export class StopSignal {
  /** Its order among all that the chat received. It stops everything before it. */
  order = 0;
  #running: { order: number; controller: AbortController } | undefined;

  hear(order: number): void {
    this.order = Math.max(this.order, order);
    if (this.#running && this.order > this.#running.order) this.#running.controller.abort(new StoppedError());
  }

  /** A signal for the step that is about to run. */
  signalFor(turnOrder: number): AbortSignal {
    const controller = new AbortController();
    this.#running = { order: turnOrder, controller };
    this.hear(0);
    return controller.signal;
  }
}
