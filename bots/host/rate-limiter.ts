// Keeps to a platform's rate limits. Messages come first, and previews use the capacity that is left.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { atMost } from "../../common/compute.js";
import { pause } from "../../common/wait.js";
import type { Address } from "../../queue/messages.js";
import type { Adapter } from "../port/adapter.js";

const SECOND_MS = 1000;
/** How many calls a chat may run ahead of its steady rate, so that a preview's first text shows at once. */
const BURST = 5;
/** The largest share of the overall limit that is reserved for the replies which will replace open previews. */
const RESERVED_SHARE = 2 / 3;
/** The largest share of the overall limit that notices to strangers may take. */
const STRANGERS_SHARE = 1 / 6;

export type Target = { chatId: string; address: Address };

export class RateLimiter {
  /** The send times of the last second's messages, and of those that are waiting. */
  readonly #messages: number[] = [];
  readonly #previews: number[] = [];
  /** For each chat, when it is back at its steady rate. */
  readonly #steadyAt = new LRUCache<string, number>(atMost(10_000));
  #nextStrangerAt = 0;

  constructor(
    private readonly adapter: Pick<Adapter, "limits">,
    private readonly sendsPerSecond: number | undefined,
  ) {}

  /** Resolves when a message may go: at once, unless messages alone have used up the overall limit. */
  async message(address: Address): Promise<void> {
    const limit = this.#limit(address);
    if (limit === Number.POSITIVE_INFINITY) return;
    const now = this.#forgetOld();
    const at = Math.max(now, (this.#messages.at(-limit) ?? Number.NEGATIVE_INFINITY) + SECOND_MS);
    this.#messages.push(at);
    if (at > now) await sleep(at - now);
  }

  /** Resolves when a notice to a stranger may be sent. These wait in their own queue, so a flood delays nobody else. */
  async stranger(address: Address, signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const at = Math.max(now, this.#nextStrangerAt);
    const limit = this.sendsPerSecond || this.adapter.limits(address).callsPerSecond;
    this.#nextStrangerAt = at + SECOND_MS / (limit * STRANGERS_SHARE);
    if (at > now) await pause(at - now, signal);
  }

  /** Returns 0 and counts the call if a preview call may be made now. Otherwise returns how long to wait. */
  preview(target: Target, kind: "typing" | "first" | "update", openPreviews: number): number {
    const now = this.#forgetOld();
    const { name, everyMs } = this.#chat(target);
    const aheadMs = (this.#steadyAt.get(name) ?? now) - now;
    const waitMs = aheadMs - (kind === "update" ? 0 : BURST * everyMs);
    if (waitMs > 0) return waitMs;
    const limit = this.#limit(target.address);
    const reserved = Math.min(openPreviews, limit * RESERVED_SHARE);
    if (this.#messages.length + this.#previews.length + reserved >= limit) return SECOND_MS / 4;
    this.#previews.push(now);
    if (kind !== "typing") this.count(target);
    return 0;
  }

  /** Counts a call against its chat's rate. */
  count(target: Target): void {
    const now = performance.now();
    const { name, everyMs } = this.#chat(target);
    const steadyAt = Math.max(now, this.#steadyAt.get(name) ?? now);
    const mostAheadMs = (this.sendsPerSecond === 0 ? 1 : BURST + 1) * everyMs;
    this.#steadyAt.set(name, Math.max(steadyAt, Math.min(steadyAt + everyMs, now + mostAheadMs)));
  }

  /** The platform has asked for a wait, so no preview goes to this chat before it is over. */
  pausePreviews(target: Target, waitMs: number): void {
    const { name, everyMs } = this.#chat(target);
    this.#steadyAt.set(name, performance.now() + waitMs + BURST * everyMs);
  }

  #chat({ chatId, address }: Target): { name: string; everyMs: number } {
    const { sharedBy = chatId, previewEveryMs } = this.adapter.limits(address);
    return { name: sharedBy, everyMs: previewEveryMs };
  }

  #limit(address: Address): number {
    return (this.sendsPerSecond ?? this.adapter.limits(address).callsPerSecond) || Number.POSITIVE_INFINITY;
  }

  #forgetOld(): number {
    const now = performance.now();
    for (const times of [this.#messages, this.#previews]) {
      while ((times[0] ?? now) <= now - SECOND_MS) times.shift();
    }
    return now;
  }
}
