import { randomUUID } from "node:crypto";
import { upgradeRecord } from "./format.js";
import { CLOCK_KEY, fenceKey, type Write } from "./keys.js";
import { FenceLostError, type Guard, type Lane } from "./lane.js";
import type { StreamRow } from "./scripts.js";

export { FenceLostError, type Guard };

const PAGE = 200;
/** How long a chat that is being drained stays out of the sweep. */
export const LEASE_MS = 10_000;

export type Queued<Item> = {
  /** The stream's id, which starts with the time at which Redis stored the item. */
  id: string;
  /** Orders items across all of the chat's lanes. It is 0 for an item added with `stage`. */
  order: number;
  value: Item;
};

function parseRow<Item>([id, [, item = "", , order]]: StreamRow): Queued<Item> {
  return { id, order: Number(order), value: upgradeRecord(JSON.parse(item)) };
}

/** The right to be one chat's only writer on a lane, until a later drain takes it. */
export class ChatLease<Item> {
  /** The items read so far that no commit has acknowledged, oldest first. */
  items: Queued<Item>[] = [];
  /** The drain before this one crashed, failed or was handed over. */
  interrupted = false;
  /** Writes that go with the next commit, whoever makes it. */
  pendingWrites: Write[] = [];
  #token = randomUUID();
  readonly #stream: string;
  readonly #fence: string;
  #newestId = "0-0";

  constructor(
    readonly lane: Lane<Item>,
    readonly chatId: string,
    readonly jobId: string,
    /** Aborted when the job's lock is lost, or when the worker hands its work over. */
    readonly signal: AbortSignal,
  ) {
    this.#stream = lane.streamKey(chatId);
    this.#fence = fenceKey(chatId, lane.name);
  }

  /** With the job's `lockToken`, a delayed request cannot take the chat back from the job's next worker. */
  async take(lockToken = ""): Promise<void> {
    const { redis, dueKey, queue } = this.lane;
    const keys = [this.#stream, dueKey, this.#fence, queue.toKey(`${this.jobId}:lock`), CLOCK_KEY];
    const now = Date.now();
    const taken = await redis.laneTake([...keys, this.chatId, now + LEASE_MS, this.#token, PAGE, lockToken, now]);
    if (!taken) throw new FenceLostError(`the job for chat ${this.chatId} has moved on`);
    const [held, rows] = taken;
    this.interrupted = held === 1;
    this.#note(rows);
  }

  /** Adds the next page to `items`, and tells whether there was anything. */
  async readMore(): Promise<boolean> {
    const rows = await this.#nextPage();
    this.#note(rows);
    return rows.length > 0;
  }

  /** What `items` would be after `readMore`. It changes nothing, so it may run beside a step. */
  async peek(): Promise<Queued<Item>[]> {
    return [...this.items, ...(await this.#nextPage()).map(parseRow<Item>)];
  }

  /**
   * Atomically makes the writes and removes `done` from the lane. Returns false if the guard refused. Each commit
   * changes the fencing token, so that a command which the connection resends is not applied twice. Commits must
   * therefore not overlap.
   */
  async commit(writes: Write[], done: readonly Queued<Item>[] = [], guard?: Guard): Promise<boolean> {
    const words: (string | number)[] = [this.#fence, guard?.key ?? this.#fence, this.#token, guard?.ceiling ?? ""];
    const token = randomUUID();
    const removals = done.map(({ id }): Write => ["XDEL", this.#stream, id]);
    const all: Write[] = [...removals, ...writes, ...this.pendingWrites, ["SET", this.#fence, token]];
    for (const write of all) words.push(write.length, ...write);
    const outcome = await this.lane.redis.laneCommit(words);
    if (outcome === "fenced") throw new FenceLostError(`another worker has taken over chat ${this.chatId}`);
    if (outcome === "guarded") return false;
    this.#token = token;
    this.pendingWrites = [];
    const gone = new Set(done);
    this.items = this.items.filter((item) => !gone.has(item));
    return true;
  }

  /** Releases the chat, to be drained again at `wakeAt` if given. Refuses, with false, if new items have come. */
  async release(wakeAt: number | undefined): Promise<boolean> {
    const keys = [this.#stream, this.lane.dueKey, this.#fence, CLOCK_KEY];
    const words = [...keys, this.chatId, this.#token, this.#newestId, wakeAt ?? "", Date.now()];
    return (await this.lane.redis.laneRelease(words)) !== "more";
  }

  #nextPage(): Promise<StreamRow[]> {
    return this.lane.redis.xrange(this.#stream, `(${this.#newestId}`, "+", "COUNT", PAGE);
  }

  #note(rows: StreamRow[]): void {
    this.items.push(...rows.map(parseRow<Item>));
    this.#newestId = rows.at(-1)?.[0] ?? this.#newestId;
  }
}
