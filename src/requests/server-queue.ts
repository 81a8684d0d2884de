// Calls to one local server take turns, across workers. A reply goes first, and a background call gives way to it.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Logger } from "pino";
import { sum } from "../../common/compute.js";
import { pause } from "../../common/wait.js";
import type { Channel, Signals } from "../../queue/signals.js";
import type { Ticket, TicketStore } from "./ticket-store.js";

/** Tickets are renewed this often, which also makes up for a lost signal. */
const RENEW_MS = 1500;
/** A turn's next step usually follows its last at once, and would only interrupt the background call again. */
const QUIET_MS = 500;

/** `sharedTokens` is what the calls that run at one time may hold together. */
export function mayRun(own: Ticket, all: readonly Ticket[], sharedTokens = Number.POSITIVE_INFINITY): boolean {
  const earlier = all.filter(({ place }) => place < own.place);
  if (own.isBackground) return earlier.length === 0 && all.every(({ isBackground }) => isBackground);
  if (earlier.some(({ isBackground }) => isBackground)) return false;
  return earlier.length === 0 || sum(earlier, ({ tokens }) => tokens) + own.tokens <= sharedTokens;
}

export type Need = Pick<Ticket, "isBackground" | "tokens"> & { server: string; sharedTokens?: number | undefined };

export type Admission = {
  /** Aborted when a background call must give way. */
  preempted: AbortSignal;
  leave(): void;
};

export class ServerQueue {
  readonly #channel: Channel<string>;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #listening: Promise<unknown> | undefined;

  constructor(
    private readonly tickets: TicketStore,
    signals: Signals,
    private readonly log: Logger,
  ) {
    this.#channel = signals.channel("local-server");
  }

  /** Waits until the call may run. A background call that cannot run now gets nothing: ask again after `quiet`. */
  async enter(need: Need, signal: AbortSignal): Promise<Admission | undefined> {
    const { server, isBackground, tokens, sharedTokens } = need;
    this.#listening ??= this.#channel.listen((changed) => this.#changes.emit(changed)).catch(() => {});
    await this.#listening;
    if (isBackground && (await this.tickets.list(server)).length > 0) return undefined;

    const own = { id: randomUUID(), isBackground, tokens };
    const left = new AbortController();
    const preempted = new AbortController();
    const leave = () => {
      left.abort();
      this.tickets.remove(server, own.id).catch((err) => this.log.debug({ err }, "ticket not removed"));
      this.#channel.send(server);
    };
    const check = async () => {
      const all = await this.tickets.list(server, own);
      return mayRun(all.at(-1) as Ticket, all, sharedTokens);
    };
    const keep = async () => {
      while (!left.signal.aborted) {
        const changed = this.#change(server, left.signal);
        if (!(await check()) && isBackground) preempted.abort();
        await changed;
      }
    };

    try {
      for (let isFirst = true; ; isFirst = false) {
        signal.throwIfAborted();
        const changed = this.#change(server, AbortSignal.any([signal, left.signal]));
        if (await check()) break;
        if (isBackground) return void leave();
        if (isFirst) this.#channel.send(server);
        await changed;
      }
    } catch (error) {
      leave();
      throw error;
    }
    keep().catch((err) => this.log.debug({ err }, "ticket not renewed"));
    return { preempted: preempted.signal, leave };
  }

  /** Resolves when it is worth asking again for a background call. */
  async quiet(server: string, signal: AbortSignal): Promise<void> {
    if ((await this.tickets.list(server)).length > 0) await this.#change(server, signal);
    await pause(QUIET_MS, signal);
    signal.throwIfAborted();
  }

  /** Resolves when the server's tickets may have changed. */
  async #change(server: string, signal: AbortSignal): Promise<void> {
    const over = new AbortController();
    const either = AbortSignal.any([signal, over.signal]);
    await Promise.race([once(this.#changes, server, { signal: either }).catch(() => {}), pause(RENEW_MS, either)]);
    over.abort();
  }
}
