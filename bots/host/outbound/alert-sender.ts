// Sends alerts to one platform's owners, in private.
import { LRUCache } from "lru-cache";
import { UndeliverableError } from "../../port/adapter.js";
import { type Alert, AlertStore } from "../../store/alerts.js";
import type { LeaderTerm } from "../../store/leader.js";
import type { PlatformDeps } from "../deps.js";
import { type Copies, directCopies, sendDirectly, UnconfirmedError } from "../send.js";

const CHECK_EVERY_MS = 5000;
/** An alert that Redis could not store cannot be cleared either, so it may be sent again after this long. */
const REMEMBER_MS = 6 * 3_600_000;

export class AlertSender {
  readonly #store: AlertStore;
  readonly #told = new LRUCache<string, true>({ max: 1000, ttl: REMEMBER_MS });

  constructor(private readonly deps: PlatformDeps) {
    this.#store = new AlertStore(deps.bus);
  }

  /** Sends the alerts that are already raised, and each new one until the term ends. */
  async serve(term: LeaderTerm): Promise<void> {
    const check = () =>
      this.#check(term).catch((err: unknown) => this.deps.log.debug({ err }, "alerts will be tried again"));
    const stop = await this.#store.channel.listen(({ unstored }) =>
      unstored ? this.sendUnstored(unstored, term.signal) : check(),
    );
    if (term.signal.aborted) return stop();
    const timer = setInterval(check, CHECK_EVERY_MS);
    term.signal.addEventListener("abort", () => {
      stop();
      clearInterval(timer);
    });
    await check();
  }

  /** Works while Redis is down. */
  async sendUnstored(alert: Alert, signal: AbortSignal): Promise<void> {
    await Promise.all(this.deps.access.owners.map((owner) => this.#tell(alert, owner, signal, directCopies())));
  }

  async #check(term: LeaderTerm): Promise<void> {
    const { bus, access, adapter } = this.deps;
    if (bus.redis.status !== "ready") return;
    for (const alert of await this.#store.raised()) {
      for (const owner of access.owners) {
        const name = `${adapter.platform}:${owner}`;
        if (!(await this.#store.isPending(alert, name)) || !term.isHeld()) continue;
        const save = (count: number) => this.#store.saveCopies(alert, name, count);
        const copies = { ...directCopies(await this.#store.copies(alert, name)), save };
        if (await this.#tell(alert, owner, term.signal, copies)) await this.#store.markTold(alert, name);
      }
    }
  }

  /** True if this call sent the alert to the owner, or gave it up for good. */
  async #tell(alert: Alert, owner: string, signal: AbortSignal, copies: Copies): Promise<boolean> {
    const id = `${alert.id}:${owner}`;
    if (this.#told.has(id)) return false;
    this.#told.set(id, true);
    try {
      const address = await this.deps.adapter.addressOf(owner);
      await sendDirectly(this.deps, { id, address, text: `⚠️ ${alert.text}`, copies }, signal);
      return true;
    } catch (err) {
      const final = err instanceof UndeliverableError || err instanceof UnconfirmedError;
      const level = final ? "warn" : "debug";
      this.deps.log[level]({ err, topic: alert.topic, owner }, "an owner could not be sent an alert");
      // Allow a retry, unless a copy may have arrived and the retry would not know of it.
      if (!final && (copies.save || copies.count === 0)) this.#told.delete(id);
      return final;
    }
  }
}
