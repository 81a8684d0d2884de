// What a compaction keeps in Redis beside the chat's state: its candidate, and how the last memory flush went.

import type { Redis } from "ioredis";
import { z } from "zod";
import { parseJson } from "../../common/json.js";
import type { Write } from "../../queue/keys.js";
import { hasFieldsOf } from "../chat/lines.js";
import { candidateKey, flushKey } from "../chat/store/keys.js";
import type { Candidate } from "../chat/upkeep-jobs.js";

const flushRecord = z.object({
  session: z.number(),
  epoch: z.number(),
  /** The last entry that the flush covered. */
  through: z.number(),
  /** Notes that may not be in their file yet. */
  unwritten: z.array(z.string()).optional(),
  failure: z.string().optional(),
});
export type FlushRecord = z.infer<typeof flushRecord>;

export class CompactionStore {
  constructor(private readonly redis: Redis) {}

  /** A damaged one counts as none, and the chat is summarised again. */
  async candidate(chatId: string): Promise<Candidate | undefined> {
    const stored = parseJson((await this.redis.get(candidateKey(chatId))) ?? "");
    return hasFieldsOf("compaction", stored) ? (stored as Candidate) : undefined;
  }

  /** A damaged record counts as none, which only costs another flush. */
  async lastFlush(chatId: string): Promise<FlushRecord | undefined> {
    return flushRecord.safeParse(parseJson((await this.redis.get(flushKey(chatId))) ?? "")).data;
  }
}

export const saveCandidate = (chatId: string, candidate: Candidate): Write => [
  "SET",
  candidateKey(chatId),
  JSON.stringify(candidate),
];
export const deleteCandidate = (chatId: string): Write => ["DEL", candidateKey(chatId)];
export const saveFlush = (chatId: string, record: FlushRecord): Write => [
  "SET",
  flushKey(chatId),
  JSON.stringify(record),
];
