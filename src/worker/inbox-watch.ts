// Lets a step that is running notice what comes into its chat's inbox.

import { EventEmitter, once } from "node:events";
import type { ChatLease } from "../../queue/lease.js";
import type { InboxItem } from "../chat/upkeep-jobs.js";
import type { Item } from "./inbox-items.js";

export class InboxWatch {
  #arrivals = 0;
  readonly #events = new EventEmitter();

  constructor(private readonly lease: ChatLease<InboxItem>) {}

  /** Something may have come in since the drain began. A signal that is lost is repeated by the lane's sweep. */
  get hasNews(): boolean {
    return this.#arrivals > 0;
  }

  hear(): void {
    this.#arrivals++;
    this.#events.emit("arrival");
  }

  /** Resolves once `holds` is true of the inbox, and never after `until` is aborted or Redis has failed. */
  when(holds: (items: readonly Item[]) => boolean, until: AbortSignal): Promise<void> {
    return this.#watch(holds, until).catch(() => new Promise(() => {}));
  }

  async #watch(holds: (items: readonly Item[]) => boolean, signal: AbortSignal): Promise<void> {
    for (;;) {
      const seen = this.#arrivals;
      const items = seen ? await this.lease.peek() : this.lease.items;
      signal.throwIfAborted();
      if (holds(items)) return;
      if (seen === this.#arrivals) await once(this.#events, "arrival", { signal });
    }
  }
}
