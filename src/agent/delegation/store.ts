// A delegated task's state and transcript in Redis. Only the drain that has its lease changes them.

import type { Redis } from "ioredis";
import { z } from "zod";
import type { Write } from "../../../queue/keys.js";
import { chatKey } from "../../../queue/keys.js";
import type { ChatLease } from "../../../queue/lease.js";
import type { DelegationItem } from "../../../queue/messages.js";
import { turnPhaseSchema } from "../../chat/state.js";
import { Batch } from "../../chat/store/batch.js";
import { serialize } from "../../chat/store/store.js";
import type { WorkerBus } from "../../chat/upkeep-jobs.js";
import type { Entry } from "../../context/entries.js";
import { OwnTranscript } from "../own-context.js";

const stateSchema = z.object({
  id: z.string(),
  phase: turnPhaseSchema,
  steps: z.number(),
  readUntrusted: z.boolean().optional(),
  /** See `DelegationItem`. */
  untrusted: z.union([z.literal(true), z.literal("indirect")]).optional(),
  addresses: z.array(z.string()),
  /** The chat's model and session when it began. */
  model: z.string(),
  session: z.number(),
  fallback: z.string().optional(),
  /** The provider refused the last request as too long. */
  overflowed: z.boolean().optional(),
  /** Answers that broke off, and were billed, since the last that did not. */
  brokenAnswers: z.number().optional(),
  /** One of its questions expired, so it asks no more. */
  isUnattended: z.boolean().optional(),
  /** It is over, and the chat is still to be told. `failure` is a sentence, and unset if it gave its answer. */
  ending: z.object({ failure: z.string().optional() }).optional(),
  /** Every model is down. */
  outage: z.object({ since: z.number(), retries: z.number(), retryAt: z.number() }).optional(),
});
export type DelegationState = z.infer<typeof stateSchema>;

const stateKey = (id: string): string => chatKey(id, "state");
const entriesKey = (id: string): string => chatKey(id, "entries");

/** `id` is a `delegationId`. A task that has ended has no entries. */
export const readTaskEntries = async (redis: Redis, id: string): Promise<Entry[]> =>
  (await redis.lrange(entriesKey(id), 0, -1)).map((entry) => JSON.parse(entry));

/** A step's changes to a task. `commit` stores them together. */
export class DelegationTransaction extends Batch<DelegationItem> {
  /** Unset before its start, and after its end. */
  state: DelegationState | undefined;
  readonly transcript: OwnTranscript;
  #stored: number;

  private constructor(bus: WorkerBus, lease: ChatLease<DelegationItem>, state: string | null, entries: Entry[]) {
    super(bus, lease);
    this.state = state === null ? undefined : stateSchema.parse(JSON.parse(state));
    this.transcript = new OwnTranscript(entries);
    this.#stored = entries.length;
  }

  static async load(bus: WorkerBus, lease: ChatLease<DelegationItem>): Promise<DelegationTransaction> {
    const { redis } = bus;
    const id = lease.chatId;
    const [state, entries] = await Promise.all([redis.get(stateKey(id)), readTaskEntries(redis, id)]);
    return new DelegationTransaction(bus, lease, state, entries);
  }

  override commit(): Promise<boolean> {
    const { lease, state } = this;
    const { entries } = this.transcript;
    const id = lease.chatId;
    const added = entries.slice(this.#stored).map((entry): Write => ["RPUSH", entriesKey(id), serialize(entry)]);
    this.#stored = entries.length;
    if (state) this.write(["SET", stateKey(id), JSON.stringify(state)], ...added);
    else this.write(["UNLINK", stateKey(id), entriesKey(id), lease.lane.streamKey(id)]);
    return super.commit();
  }
}
