// Open-source BullMQ keeps no order within a group. A lane adds it: a Redis stream for each chat, and one drain job.

import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { bullmq } from "./bullmq.js";
import { CLOCK_KEY, chatKey, dueKey, fenceKey, PREFIX, type Write } from "./keys.js";
import { defineLaneScripts, type PushOutcome } from "./scripts.js";
import { isServed } from "./signals.js";

/** Well above the 100 updates that Telegram can deliver a second time. */
const REMEMBERED_IDS = 256;
/** Normally the job that `wake` adds starts the drain. If it is lost, the sweep adds another after this long. */
const SWEEP_GRACE_MS = 2000;

/** Another worker has taken the chat over. The caller stops, and writes and sends nothing more. */
export class FenceLostError extends Error {
  override readonly name = "FenceLostError";
}

/** A commit with a guard is refused if the number stored at `key` is above `ceiling`. */
export type Guard = { key: string; ceiling: number };

export type DrainJob = { chatId: string };
/** An item to push. It is refused if `backlogLimit` items already wait. */
export type Push<Item> = { id: string; item: Item; backlogLimit: number };

export class Lane<Item> {
  readonly queue: Queue<DrainJob>;
  readonly dueKey: string;

  constructor(
    readonly redis: Redis,
    readonly name: string,
    readonly log: Logger,
    /** Tells a drain that is already running, which no job reaches. */
    private readonly onWake?: (chatId: string) => void,
  ) {
    defineLaneScripts(redis);
    this.dueKey = dueKey(name);
    this.queue = new (bullmq().Queue)(name, {
      connection: redis,
      prefix: PREFIX,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    });
    this.queue.on("error", (error) => log.debug({ err: error, lane: name }, "queue error"));
  }

  streamKey(chatId: string): string {
    return chatKey(chatId, this.name);
  }

  /** Resolves once the item is stored. Safe to repeat: an `id` that the chat's lane has just seen is ignored. */
  async push(chatId: string, id: string, item: Item, backlogLimit = Number.MAX_SAFE_INTEGER): Promise<PushOutcome> {
    const [outcome] = await this.pushAll(chatId, [{ id, item, backlogLimit }]);
    return outcome as PushOutcome;
  }

  /** Pushes in order, with one sync to disk. If the guard refuses, it stores nothing and throws a `FenceLostError`. */
  async pushAll(chatId: string, pushes: readonly Push<Item>[], guard?: Guard): Promise<PushOutcome[]> {
    const stream = this.streamKey(chatId);
    const keys = [stream, this.dueKey, `${stream}:seen`, chatKey(chatId, "order"), guard?.key ?? stream, CLOCK_KEY];
    const items = pushes.flatMap(({ id, item, backlogLimit }) => [id, JSON.stringify(item), backlogLimit]);
    const now = Date.now();
    const words = [chatId, now + SWEEP_GRACE_MS, REMEMBERED_IDS, guard?.ceiling ?? "", ...items, now];
    const stored = this.redis.lanePush([...keys, ...words]);
    // The job follows on the same connection, so both usually share one sync to disk.
    this.wake(chatId);
    const outcomes = await stored;
    if (outcomes === "guarded") throw new FenceLostError(`another process now stores what comes in for ${chatId}`);
    return outcomes;
  }

  /** The writes that add an item as part of another lane's commit. Call `wake` with that commit. */
  stage(chatId: string, item: Item): Write[] {
    return [
      ["XADD", this.streamKey(chatId), "*", "item", JSON.stringify(item), "order", 0],
      ["ZADD", this.dueKey, "LT", Date.now() + SWEEP_GRACE_MS, chatId],
    ];
  }

  /** Asks for a drain. If the job is lost, the sweep makes up for it. */
  wake(chatId: string): void {
    this.onWake?.(chatId);
    this.queue
      .add("drain", { chatId }, { deduplication: { id: chatId, keepLastIfActive: true } })
      .catch((error: unknown) => this.log.debug({ err: error, lane: this.name, chat: chatId }, "drain job not added"));
  }

  backlog(chatId: string): Promise<number> {
    return this.redis.xlen(this.streamKey(chatId));
  }

  /** A lease that a dead worker left does not count, if no besom runs at all. */
  async isBeingDrained(chatId: string): Promise<boolean> {
    return (await this.redis.exists(fenceKey(chatId, this.name))) === 1 && isServed(this.redis);
  }

  /** Whether any chat is being drained, or waits to be. */
  async hasWork(): Promise<boolean> {
    return (await this.redis.exists(this.dueKey)) === 1;
  }

  close(): Promise<void> {
    return this.queue.close();
  }
}
