// Carries alerts to one platform's owners, in private.

import { LRUCache } from "lru-cache";
import { UndeliverableError } from "../../port/adapter.js";
import { type Alert, AlertStore } from "../../store/alerts.js";
import type { LeaderTerm } from "../../store/leader.js";
import type { PlatformDeps } from "../deps.js";
import { type Copies, directCopies, sendDirectly, UnconfirmedError } from "../send.js";

const LOOK_EVERY_MS = 5000;
/** An alert that Redis could not store cannot be cleared either, so it may be sent again after this long. */
const REMEMBER_MS = 6 * 3_600_000;

export class AlertSender {
  readonly #board: AlertStore;
  readonly #told = new LRUCache<string, true>({ max: 1000, ttl: REMEMBER_MS });

  constructor(private readonly deps: PlatformDeps) {
    this.#board = new AlertStore(deps.bus);
  }

  /** Delivers what is raised, now and until the term ends. */
  async serve(term: LeaderTerm): Promise<void> {
    const look = () =>
      this.#look(term).catch((err: unknown) => this.deps.log.debug({ err }, "alerts will be tried again"));
    const stop = await this.#board.news.listen(({ unstored }) =>
      unstored ? this.tellUnstored(unstored, term.signal) : look(),
    );
    if (term.signal.aborted) return stop();
    const timer = setInterval(look, LOOK_EVERY_MS);
    term.signal.addEventListener("abort", () => {
      stop();
      clearInterval(timer);
    });
    await look();
  }

  /** Needs no Redis. */
  async tellUnstored(alert: Alert, signal: AbortSignal): Promise<void> {
    await Promise.all(this.deps.access.owners.map((owner) => this.#tell(alert, owner, signal, directCopies())));
  }

  async #look(term: LeaderTerm): Promise<void> {
    const { bus, access, adapter } = this.deps;
    if (bus.redis.status !== "ready") return;
    for (const alert of await this.#board.raised()) {
      for (const owner of access.owners) {
        const name = `${adapter.platform}:${owner}`;
        if (!(await this.#board.isOwed(alert, name)) || !term.isHeld()) continue;
        const save = (count: number) => this.#board.saveCopies(alert, name, count);
        const copies = { ...directCopies(await this.#board.copies(alert, name)), save };
        if (await this.#tell(alert, owner, term.signal, copies)) await this.#board.markTold(alert, name);
      }
    }
  }

  /** True if this call has settled the matter for that owner. */
  async #tell(
    { id: alertId, topic, text }: Alert,
    owner: string,
    signal: AbortSignal,
    copies: Copies,
  ): Promise<boolean> {
    const id = `${alertId}:${owner}`;
    if (this.#told.has(id)) return false;
    this.#told.set(id, true);
    try {
      const address = await this.deps.adapter.addressOf(owner);
      await sendDirectly(this.deps, { id, address, text: `⚠️ ${text}`, copies }, signal);
      return true;
    } catch (err) {
      const final = err instanceof UndeliverableError || err instanceof UnconfirmedError;
      this.deps.log[final ? "warn" : "debug"]({ err, topic, owner }, "an owner could not be sent an alert");
      // Where the count is not stored, another try would start it anew.
      if (!final && (copies.save || copies.count === 0)) this.#told.delete(id);
      return final;
    }
  }
}
