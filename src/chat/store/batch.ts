import { randomUUID } from "node:crypto";
import type { Write } from "../../../queue/keys.js";
import type { Lane } from "../../../queue/lane.js";
import type { ChatLease, Queued } from "../../../queue/lease.js";
import type { Address, Outbound, OutboundContent, Platform } from "../../../queue/messages.js";
import type { WorkerBus } from "../upkeep-jobs.js";
import { stopKey } from "./keys.js";

export type Post = OutboundContent & Pick<Outbound, "replacesPreview" | "settles">;

export const plain = (text: string): Extract<OutboundContent, { kind: "text" }> => ({
  kind: "text",
  format: "plain",
  text,
});

/** Gathers writes, outgoing messages and finished items, and commits them together under one lease. */
export class Batch<Item> {
  #writes: Write[] = [];
  #done: Queued<Item>[] = [];
  /** The drains to ask for with the commit, by stream. */
  #wakes = new Map<string, () => void>();
  #callbacks: (() => void)[] = [];

  constructor(
    readonly bus: WorkerBus,
    readonly lease: ChatLease<Item>,
  ) {}

  get hasChanges(): boolean {
    return this.#writes.length + this.#done.length + this.#callbacks.length > 0;
  }

  write(...writes: Write[]): void {
    this.#writes.push(...writes);
  }

  done(...items: Queued<Item>[]): void {
    this.#done.push(...items);
  }

  stage<Other>(lane: Lane<Other>, item: Other, chatId = this.lease.chatId): void {
    this.write(...lane.stage(chatId, item));
    this.#wake(lane, chatId);
  }

  post(platform: Platform, address: Address, post: Post, chatId?: string): void {
    this.stage(this.bus.outbox(platform), { ...post, id: randomUUID(), address }, chatId);
  }

  /** Stops every turn and message before `order`, and wakes the chat's writer. */
  stopBefore(order: number): void {
    const { chatId } = this.lease;
    const inbox = this.bus.lane("inbox");
    this.write(["SET", stopKey(chatId), order], ["ZADD", inbox.dueKey, "LT", Date.now(), chatId]);
    this.#wake(inbox, chatId);
  }

  /** `callback` runs only if the next commit succeeds. */
  afterCommit(callback: () => void): void {
    this.#callbacks.push(callback);
  }

  /** Forgets all that is not yet committed. */
  discard(): void {
    this.#clear();
  }

  /** With `order`, it writes nothing and resolves to false if a `/stop` has come after that. */
  async commit(order?: number): Promise<boolean> {
    const { chatId } = this.lease;
    const guard = order === undefined ? undefined : { key: stopKey(chatId), ceiling: order };
    const committed = this.lease.commit(this.#writes, this.#done, guard);
    const callbacks = this.#callbacks;
    // The jobs follow on the same connection, so they share the commit's sync to disk.
    for (const wake of this.#wakes.values()) wake();
    this.#clear();
    if (!(await committed)) return false;
    for (const callback of callbacks) callback();
    return true;
  }

  #wake<Other>(lane: Lane<Other>, chatId: string): void {
    this.#wakes.set(lane.streamKey(chatId), () => lane.wake(chatId));
  }

  #clear(): void {
    this.#callbacks = [];
    this.#writes = [];
    this.#done = [];
    this.#wakes = new Map();
  }
}
