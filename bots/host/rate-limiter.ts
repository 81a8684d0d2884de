// Keeps a platform's rate limits. Messages wait only for other messages; previews get what is left over.
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { pause } from "../../common/wait.js";
import type { Address } from "../../queue/messages.js";
import type { Adapter } from "../port/adapter.js";

const SECOND_MS = 1000;
/** How many calls a chat may be ahead of its steady rate when a preview shows its first text. */
const BURST = 5;
/** The most of the overall limit that is set aside for the messages which open previews will end in. */
const RESERVED_SHARE = 2 / 3;
/** The most of the overall limit that notices to strangers may take. */
const STRANGERS_SHARE = 1 / 6;

export type Target = { chatId: string; address: Address };

export class RateLimiter {
  /** When each message of the last second went, or will go. */
  readonly #messages: number[] = [];
  readonly #previews: number[] = [];
  /** For each chat, when it is back at its steady rate. */
  readonly #evenAt = new LRUCache<string, number>({ max: 10_000 });
  #nextStrangerAt = 0;

  constructor(
    private readonly adapter: Pick<Adapter, "pace">,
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

  /** Resolves when a notice to a stranger may join the messages. However many wait here, they hold up nobody else. */
  async stranger(address: Address, signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const at = Math.max(now, this.#nextStrangerAt);
    const limit = this.sendsPerSecond || this.adapter.pace(address).callsPerSecond;
    this.#nextStrangerAt = at + SECOND_MS / (limit * STRANGERS_SHARE);
    if (at > now) await pause(at - now, signal);
  }

  /** Takes a place for a preview call and gives 0, or says how long to wait before asking again. */
  preview(target: Target, kind: "typing" | "first" | "update", openPreviews: number): number {
    const now = this.#forgetOld();
    const { name, everyMs } = this.#chat(target);
    const aheadMs = (this.#evenAt.get(name) ?? now) - now;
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
    const evenAt = Math.max(now, this.#evenAt.get(name) ?? now);
    const mostAheadMs = (this.sendsPerSecond === 0 ? 1 : BURST + 1) * everyMs;
    this.#evenAt.set(name, Math.max(evenAt, Math.min(evenAt + everyMs, now + mostAheadMs)));
  }

  /** The platform has asked for a wait, so no preview goes to this chat before it is over. */
  holdOff(target: Target, waitMs: number): void {
    const { name, everyMs } = this.#chat(target);
    this.#evenAt.set(name, performance.now() + waitMs + BURST * everyMs);
  }

  #chat({ chatId, address }: Target): { name: string; everyMs: number } {
    const { sharedBy = chatId, previewEveryMs } = this.adapter.pace(address);
    return { name: sharedBy, everyMs: previewEveryMs };
  }

  #limit(address: Address): number {
    return (this.sendsPerSecond ?? this.adapter.pace(address).callsPerSecond) || Number.POSITIVE_INFINITY;
  }

  #forgetOld(): number {
    const now = performance.now();
    for (const times of [this.#messages, this.#previews]) {
      while ((times[0] ?? now) <= now - SECOND_MS) times.shift();
    }
    return now;
  }
}
