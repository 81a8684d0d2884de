// Each chat's running jobs, in a hash of its own. A job that has ended leaves nothing here.

import type { Redis } from "ioredis";
import { parseStored } from "../../common/json.js";
import { chatKey, key, type Write } from "../../queue/keys.js";
import { RUN_WRITES } from "../../queue/scripts.js";
import { hasListener } from "../../queue/signals.js";
import { type Job, jobSchema, type Progress, progressSchema } from "./job.js";

/** A set of the chats that have jobs, and of some whose last job has just ended. */
export const CHATS_WITH_JOBS_KEY = key("chats-with-jobs");
export const jobsKey = (chatId: string): string => chatKey(chatId, "jobs");
export const jobProgressKey = (chatId: string): string => chatKey(chatId, "job-progress");
/** A hash of the last number that was given out, and the last that was stored. */
export const jobCountKey = (chatId: string): string => chatKey(chatId, "job-count");

/**
 * KEYS: the count. ARGV: a field of it, the job's number, then the writes. A request whose answer was lost is sent
 * again, and by then another worker may have finished the job. A full Redis still lets accepted work be recorded.
 */
const WRITE_IF_NEW = `#!lua flags=allow-oom
if tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) >= tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
${RUN_WRITES}
return 1`;

/** KEYS: jobs. ARGV: id, nothing, then the writes. Returns whether it wrote. */
const WRITE_IF_RUNNING = `#!lua flags=allow-oom
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return 0 end
${RUN_WRITES}
return 1`;

/** KEYS: jobs, the chats with jobs. ARGV: chat. */
const UNLIST_IF_EMPTY = `#!lua flags=allow-oom
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SREM', KEYS[2], ARGV[1]) end`;

export const listChat = (chatId: string): Write => ["SADD", CHATS_WITH_JOBS_KEY, chatId];

const addJob = (job: Job): Write[] => [
  ["HSET", jobsKey(job.chat.id), job.id, JSON.stringify(job)],
  listChat(job.chat.id),
];

const removeJob = ({ chat, id }: Job): Write[] => [
  ["HDEL", jobsKey(chat.id), id],
  ["HDEL", jobProgressKey(chat.id), id],
];

const wordsOf = (writes: Write[]): (string | number)[] => writes.flatMap((write) => [write.length, ...write]);

export class JobStore {
  constructor(private readonly redis: Redis) {}

  nextNumber(chatId: string): Promise<number> {
    return this.redis.hincrby(jobCountKey(chatId), "given", 1);
  }

  /** Stores the job together with `more`. Does nothing if it, or a later one, was ever stored. */
  async add(job: Job, more: Write[]): Promise<void> {
    const words = wordsOf([...addJob(job), ...more]);
    await this.redis.eval(WRITE_IF_NEW, 1, jobCountKey(job.chat.id), "stored", job.number, ...words);
  }

  /** Removes the job together with `more`. Of several callers only one gets true, and the others write nothing. */
  remove(job: Job, more: Write[]): Promise<boolean> {
    return this.#writeIfRunning(job, [...removeJob(job), ...more]);
  }

  async has({ chat, id }: Job): Promise<boolean> {
    return (await this.redis.hexists(jobsKey(chat.id), id)) === 1;
  }

  /** Oldest first. */
  async all(chatId: string): Promise<Job[]> {
    const stored = await this.redis.hvals(jobsKey(chatId));
    return stored.map((json) => parseStored(jobSchema, json, jobsKey(chatId))).sort((a, b) => a.number - b.number);
  }

  async setProgress(job: Job, progress: Progress): Promise<void> {
    await this.#writeIfRunning(job, [["HSET", jobProgressKey(job.chat.id), job.id, JSON.stringify(progress)]]);
  }

  async progress({ chat, id }: Job): Promise<Progress> {
    const json = await this.redis.hget(jobProgressKey(chat.id), id);
    return json === null ? { text: "" } : parseStored(progressSchema, json, jobProgressKey(chat.id));
  }

  chatIds(): Promise<string[]> {
    return this.redis.smembers(CHATS_WITH_JOBS_KEY);
  }

  async unlistIfEmpty(chatId: string): Promise<void> {
    await this.redis.eval(UNLIST_IF_EMPTY, 2, jobsKey(chatId), CHATS_WITH_JOBS_KEY, chatId);
  }

  hasListener(channel: string): Promise<boolean> {
    return hasListener(this.redis, channel);
  }

  async #writeIfRunning({ chat, id }: Job, writes: Write[]): Promise<boolean> {
    return (await this.redis.eval(WRITE_IF_RUNNING, 1, jobsKey(chat.id), id, "", ...wordsOf(writes))) === 1;
  }
}
