import { randomUUID } from "node:crypto";
import type { Bus } from "../../queue/bus.js";
import type { Write } from "../../queue/keys.js";
import type { Lane } from "../../queue/lane.js";
import type { ChatLease, Guard, Queued } from "../../queue/lease.js";
import type { Address, Outbound, OutboundContent, Platform } from "../../queue/messages.js";

export type Post = OutboundContent & Pick<Outbound, "replacesPreview" | "settles">;

export const plain = (text: string): Extract<OutboundContent, { kind: "text" }> => ({
  kind: "text",
  format: "plain",
  text,
});

/** Gathers writes, messages and finished items, and commits them together under one hold. */
export class Batch<Item> {
  #writes: Write[] = [];
  #done: Queued<Item>[] = [];
  #lanes = new Set<Pick<Lane<unknown>, "wake">>();

  constructor(
    readonly bus: Bus,
    readonly lease: ChatLease<Item>,
  ) {}

  write(...writes: Write[]): void {
    this.#writes.push(...writes);
  }

  done(...items: Queued<Item>[]): void {
    this.#done.push(...items);
  }

  stage<Other>(lane: Lane<Other>, item: Other): void {
    this.write(...lane.stage(this.lease.chatId, item));
    this.#lanes.add(lane);
  }

  /** Has the chat drained on that lane, though nothing is added to it. */
  nudge<Other>(lane: Lane<Other>): void {
    this.write(["ZADD", lane.dueKey, "LT", Date.now(), this.lease.chatId]);
    this.#lanes.add(lane);
  }

  post(platform: Platform, address: Address, post: Post): void {
    this.stage(this.bus.outbox(platform), { ...post, id: randomUUID(), address });
  }

  /** Forgets all that is not yet committed. */
  discard(): void {
    this.#clear();
  }

  /** False means that the guard refused, and that nothing was written. */
  commit(guard?: Guard): Promise<boolean> {
    const committed = this.lease.commit(this.#writes, this.#done, guard);
    // The jobs follow on the same connection, so they share the commit's sync to disk.
    for (const lane of this.#lanes) lane.wake(this.lease.chatId);
    this.#clear();
    return committed;
  }

  #clear(): void {
    this.#writes = [];
    this.#done = [];
    this.#lanes = new Set();
  }
}
