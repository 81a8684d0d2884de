// Each chat's tasks, in a hash of its own. This is the truth; the lane only says when to look at it.
import type { Redis } from "ioredis";
import { chatKey } from "../../queue/keys.js";
import type { Chat, Sender } from "../../queue/messages.js";

export const MAX_TASKS = 50;
/** How long an add is still known for a repeat, after its task has run or was cancelled. */
const RECEIPT_SECONDS = 30 * 24 * 3600;

export type Task = {
  id: string;
  chat: Chat;
  sender: Sender;
  text: string;
  /** See `DueTask.untrusted`. */
  untrusted?: boolean;
  /** The earliest run that is not yet in the inbox, in epoch milliseconds. */
  next: number;
  /** Unset for a task that runs once. */
  cron?: string;
  /** The zone in which the pattern gave `next`. */
  timeZone?: string;
  /** For a reminder that was asked for as a delay. */
  delayMs?: number;
  /** What the clock showed when it was set, and when it last ran. */
  setAt?: number;
  ranAt?: number;
};

/** KEYS: tasks, receipt. ARGV: id, task, first run, most tasks, the receipt's lifetime. Returns 0 if the chat is full. */
const ADD = `
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
if redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[4]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('SET', KEYS[2], ARGV[3], 'EX', ARGV[5])
return 1`;

/** KEYS: tasks. ARGV: id, the task as it was read, the task to store. One cancelled or changed since is left alone. */
const REPLACE = `
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end`;

const tasksKey = (chatId: string): string => chatKey(chatId, "tasks");
/** The reminders that have just run long after their time. */
const lateKey = (chatId: string): string => chatKey(chatId, "late-tasks");
const receiptKey = (chatId: string, id: string): string => chatKey(chatId, "task-added", id);

/** KEYS: from, to. ARGV: id, the task to store. One cancelled since is left alone. */
const MOVE = `
if redis.call('HDEL', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[2], ARGV[1], ARGV[2]) end`;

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
    return stored === null ? undefined : JSON.parse(stored);
  }

  async all(chatId: string): Promise<Task[]> {
    return (await this.redis.hvals(tasksKey(chatId))).map((stored) => JSON.parse(stored));
  }

  async replace(task: Task, changed: Task): Promise<void> {
    const [before, after] = [JSON.stringify(task), JSON.stringify(changed)];
    if (before !== after) await this.redis.eval(REPLACE, 1, tasksKey(task.chat.id), task.id, before, after);
  }

  async remove({ chat, id }: Task): Promise<void> {
    await this.redis.hdel(tasksKey(chat.id), id);
  }

  async withTasks(chatIds: readonly string[]): Promise<string[]> {
    const exist = await Promise.all(chatIds.map((chatId) => this.redis.exists(tasksKey(chatId))));
    return chatIds.filter((_, index) => exist[index]);
  }

  async late(chatId: string): Promise<Task[]> {
    return (await this.redis.hvals(lateKey(chatId))).map((stored) => JSON.parse(stored));
  }

  async keepAsLate(task: Task): Promise<void> {
    await this.redis.eval(MOVE, 2, tasksKey(task.chat.id), lateKey(task.chat.id), task.id, JSON.stringify(task));
  }

  async bringBack(task: Task): Promise<void> {
    await this.redis.eval(MOVE, 2, lateKey(task.chat.id), tasksKey(task.chat.id), task.id, JSON.stringify(task));
  }

  async dropLate({ chat, id }: Task): Promise<void> {
    await this.redis.hdel(lateKey(chat.id), id);
  }
}
