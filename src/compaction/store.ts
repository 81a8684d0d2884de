// What a compaction keeps in Redis beside the chat's state: its candidate, how the last memory flush went, and
// which notes have been consolidated.

import type { Redis } from "ioredis";
import { z } from "zod";
import { memoized } from "../../common/compute.js";
import { parseJson } from "../../common/json.js";
import type { Write } from "../../queue/keys.js";
import { hasFieldsOf } from "../chat/lines.js";
import { candidateKey, flushKey } from "../chat/store/keys.js";
import type { Candidate } from "../chat/upkeep-jobs.js";
import type { Note } from "../memory/notes/note.js";
import { shortHash } from "../workspace/files.js";
import { workspaceKey } from "../workspace/store.js";

const flushedNote = z.object({
  note: z.string(),
  replaces: z.string().optional(),
  mustBeRelated: z.boolean().optional(),
});
export type FlushedNote = z.infer<typeof flushedNote>;

const flushRecord = z.object({
  session: z.number(),
  epoch: z.number(),
  /** The last entry that the flush covered. */
  through: z.number(),
  /** Notes that may not be in their file yet. Format 1 stored only their text. */
  unwritten: z.array(flushedNote.or(z.string().transform((note): FlushedNote => ({ note })))).optional(),
  failure: z.string().optional(),
});
export type FlushRecord = z.infer<typeof flushRecord>;

const reviewId = memoized(({ heading, key }: Note): string => shortHash(heading + key, 8));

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

  /** Of `notes`, those that no consolidation has looked at. */
  async unreviewed(workspace: string, notes: readonly Note[]): Promise<Note[]> {
    const reviewed = new Set(await this.redis.smembers(workspaceKey(workspace, "reviewed-notes")));
    return notes.filter((note) => !reviewed.has(reviewId(note)));
  }

  async markReviewed(workspace: string, notes: readonly Note[]): Promise<void> {
    await this.redis.sadd(workspaceKey(workspace, "reviewed-notes"), notes.map(reviewId));
  }

  /** False if another chat is consolidating this workspace, or if an attempt has failed within `ms`. */
  async claimConsolidation(workspace: string, ms: number): Promise<boolean> {
    return (await this.redis.set(workspaceKey(workspace, "consolidating"), 1, "PX", ms, "NX")) !== null;
  }

  async releaseConsolidation(workspace: string): Promise<void> {
    await this.redis.del(workspaceKey(workspace, "consolidating"));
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
