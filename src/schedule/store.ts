// Each chat's tasks, in a hash of its own. The schedule lane holds no tasks: it is only the timer.

import { isDeepStrictEqual } from "node:util";
import type { Redis } from "ioredis";
import { z } from "zod";
import { isRecord, parseJson, parseStored } from "../../common/json.js";
import { bullmq } from "../../queue/bullmq.js";
import { upgradeRecord } from "../../queue/format.js";
import { chatKey, key, PREFIX } from "../../queue/keys.js";
import { CHATS_KEY, stateKey } from "../chat/store/keys.js";
import { type Task, taskSchema } from "./task.js";

export const MAX_TASKS = 50;
/** How long a repeated `add` is recognised, even after its task has run or been cancelled. */
const RECEIPT_SECONDS = 30 * 24 * 3600;
/** The BullMQ queue in which earlier versions kept a job for each task. */
const OLD_QUEUE = "schedules";

/** KEYS: tasks, receipt. ARGV: id, task, first run, most tasks, the receipt's lifetime. Returns 0 if the chat is full. */
const ADD = `
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
if redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[4]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('SET', KEYS[2], ARGV[3], 'EX', ARGV[5])
return 1`;

/** KEYS: tasks. ARGV: id, the expected JSON, the JSON to store in its place. */
const REPLACE = `
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end`;

export const tasksKey = (chatId: string): string => chatKey(chatId, "tasks");
/** The reminders that have just run long after their time. */
export const lateKey = (chatId: string): string => chatKey(chatId, "late-tasks");
const receiptKey = (chatId: string, id: string): string => chatKey(chatId, "task-added", id);

/** KEYS: from, to. ARGV: id, the task to store. Does nothing if the task has been cancelled. */
const MOVE = `
if redis.call('HDEL', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[2], ARGV[1], ARGV[2]) end`;

const storedTask = z.preprocess(upgradeRecord, taskSchema);
const parseTask = (json: string, hash: string): Task => parseStored(storedTask, json, hash);

export class TaskStore {
  constructor(private readonly redis: Redis) {}

  /** False means that the chat has too many. */
  async add(task: Task): Promise<boolean> {
    const { id, chat, next } = task;
    const keys = [tasksKey(chat.id), receiptKey(chat.id, id)];
    return (await this.redis.eval(ADD, 2, ...keys, id, JSON.stringify(task), next, MAX_TASKS, RECEIPT_SECONDS)) === 1;
  }

  /** The first run of the task that was added under this id, even if it is gone by now. */
  async receipt(chatId: string, id: string): Promise<number | undefined> {
    const next = await this.redis.get(receiptKey(chatId, id));
    return next === null ? undefined : Number(next);
  }

  async undoAdd({ chat, id }: Task): Promise<void> {
    await Promise.all([this.redis.del(receiptKey(chat.id, id)), this.redis.hdel(tasksKey(chat.id), id)]);
  }

  async get(chatId: string, id: string): Promise<Task | undefined> {
    const stored = await this.redis.hget(tasksKey(chatId), id);
    return stored === null ? undefined : parseTask(stored, tasksKey(chatId));
  }

  /** Reads only this field, so that damage to the rest of the chat's state holds up no task. */
  async zoneOfChat(chatId: string): Promise<string | undefined> {
    const state = parseJson((await this.redis.get(stateKey(chatId))) ?? "{}");
    return isRecord(state) && typeof state.timeZone === "string" ? state.timeZone : undefined;
  }

  all(chatId: string): Promise<Task[]> {
    return this.#tasksAt(tasksKey(chatId));
  }

  /** Does nothing if the task has been cancelled or changed since it was read. */
  async replace(task: Task, changed: Task): Promise<void> {
    if (isDeepStrictEqual(task, changed)) return;
    // The script compares text, and a parsed task may serialize differently from how it was stored.
    const hash = tasksKey(task.chat.id);
    const stored = await this.redis.hget(hash, task.id);
    if (stored === null || !isDeepStrictEqual(parseTask(stored, hash), task)) return;
    await this.redis.eval(REPLACE, 1, hash, task.id, stored, JSON.stringify(changed));
  }

  async remove({ chat, id }: Task): Promise<void> {
    await this.redis.hdel(tasksKey(chat.id), id);
  }

  /** Makes every chat that has tasks due at once, in the lane whose timers are at `dueKey`. */
  async wakeAll(dueKey: string): Promise<void> {
    const known = await Promise.all([this.redis.smembers(CHATS_KEY), this.redis.zrange(dueKey, "0", "-1")]);
    const chatIds = [...new Set(known.flat())];
    const exist = await Promise.all(chatIds.map((chatId) => this.redis.exists(tasksKey(chatId))));
    const timers = chatIds.flatMap((chatId, index) => (exist[index] ? [0, chatId] : []));
    if (timers.length) await this.redis.zadd(dueKey, ...timers);
  }

  async removeOldQueue(): Promise<void> {
    if (!(await this.redis.exists(key(OLD_QUEUE, "meta")))) return;
    const { Queue } = bullmq();
    const old = new Queue(OLD_QUEUE, { connection: this.redis, prefix: PREFIX }).on("error", () => {});
    await old.obliterate({ force: true }).finally(() => old.close());
  }

  late(chatId: string): Promise<Task[]> {
    return this.#tasksAt(lateKey(chatId));
  }

  async keepAsLate(task: Task): Promise<void> {
    await this.redis.eval(MOVE, 2, tasksKey(task.chat.id), lateKey(task.chat.id), task.id, JSON.stringify(task));
  }

  async restoreLate(task: Task): Promise<void> {
    await this.redis.eval(MOVE, 2, lateKey(task.chat.id), tasksKey(task.chat.id), task.id, JSON.stringify(task));
  }

  async dropLate({ chat, id }: Task): Promise<void> {
    await this.redis.hdel(lateKey(chat.id), id);
  }

  async #tasksAt(hash: string): Promise<Task[]> {
    return (await this.redis.hvals(hash)).map((json) => parseTask(json, hash));
  }
}
