import { createHash, randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { PeopleStore } from "../../bots/store/people.js";
import { DAY_MS } from "../../common/dates.js";
import type { Bus } from "../../queue/bus.js";
import { type Drainer, serveLane } from "../../queue/drain.js";
import type { Lane } from "../../queue/lane.js";
import type { ChatLease } from "../../queue/lease.js";
import { type DueTask, isAtLeast, type Person, type Sender } from "../../queue/messages.js";
import { nextRun } from "./cron.js";
import { MAX_TASKS, TaskStore } from "./store.js";
import type { Task } from "./task.js";
import { hasEnded, ranLate, retime } from "./timing.js";
import { resolveEnd, resolveWhen, type When } from "./when.js";

const MAX_TEXT_LENGTH = 2000;
/** So that members leave room for each other, and for owners and guests. */
const MEMBERS_TASKS = { each: 10, all: 30 };
const CONCURRENCY = 20;
/** How long a reminder that ran late is kept, in case the clock was ahead and is then corrected. */
const LATE_KEPT_MS = DAY_MS;

export type NewTask = Pick<Task, "chat" | "sender" | "text" | "untrusted" | "ownZone" | "mentions"> & {
  callId: string;
  when: When;
  /** As the user or the model wrote it. */
  until?: string;
};

/** Short enough to type. */
const taskId = (callId: string): string =>
  createHash("sha256").update(callId).digest().readUIntBE(0, 6).toString(36).padStart(6, "0").slice(-6);

/** Reminders and recurring tasks, with one timer for each chat. Its errors can be shown to the user. */
export class Schedules {
  #timeZone: string;
  readonly #store: TaskStore;

  constructor(private readonly options: { bus: Bus; timeZone: string; log: Logger }) {
    this.#timeZone = options.timeZone;
    this.#store = new TaskStore(options.bus.redis);
  }

  async zoneOf(chatId: string): Promise<string> {
    return (await this.#store.zoneOfChat(chatId)) ?? this.#timeZone;
  }

  /** Those in a group whom a name may mean. */
  peopleNamed(chatId: string, name: string): Promise<Person[]> {
    return new PeopleStore(this.options.bus.redis).named(chatId, name);
  }

  /** Safe to repeat for one `callId`, even after the task has run. */
  async add({ callId, when, until: end, ...given }: NewTask): Promise<Pick<Task, "id" | "next" | "until">> {
    const { chat, sender, text, ownZone } = given;
    const id = taskId(callId);
    const addedFor = await this.#store.receipt(chat.id, id);
    if (addedFor !== undefined) {
      const earlier = await this.#store.get(chat.id, id);
      if (earlier) await this.arm(chat.id);
      return { id, next: earlier?.next ?? addedFor, until: earlier?.until };
    }
    if (!text.trim()) throw new Error("A task needs a text that says what to do.");
    if (text.length > MAX_TEXT_LENGTH) throw new Error(`A task's text may have at most ${MAX_TEXT_LENGTH} characters.`);
    if (sender.role === "member") await this.#checkMemberHasRoom(chat.id, sender);
    const timeZone = ownZone ?? (await this.zoneOf(chat.id));
    const setAt = Date.now();
    const { next, cron } = resolveWhen(when, setAt, timeZone);
    const until = end === undefined ? undefined : resolveEnd(end, next, setAt, timeZone);
    const delayMs = "in" in when ? next - setAt : undefined;
    const timing = { next, cron, setAt, timeZone: cron && timeZone, delayMs, until };
    const task: Task = { id, ...given, text: text.trim().toWellFormed(), ...timing };
    if (!(await this.#store.add(task)))
      throw new Error(`A chat may have at most ${MAX_TASKS} tasks. Cancel one first.`);
    try {
      await this.arm(chat.id);
    } catch (cause) {
      await this.#store.undoAdd(task);
      throw new Error("The task could not be stored. Try again.", { cause });
    }
    return { id, next, until };
  }

  async #checkMemberHasRoom(chatId: string, { id }: Sender): Promise<void> {
    const ofMembers = (await this.#store.all(chatId)).filter(({ sender }) => sender.role === "member");
    const { each, all } = MEMBERS_TASKS;
    if (ofMembers.length >= all || ofMembers.filter(({ sender }) => sender.id === id).length >= each)
      throw new Error(`A member may have at most ${each} tasks, and all members together ${all}. Cancel one first.`);
  }

  /** Soonest first. */
  async list(chatId: string): Promise<Task[]> {
    const [tasks, timeZone] = await Promise.all([this.#store.all(chatId), this.zoneOf(chatId)]);
    return tasks.flatMap((task) => retime(task, Date.now(), timeZone) ?? []).sort((a, b) => a.next - b.next);
  }

  /** Takes the id as people type it. */
  find(chatId: string, id: string): Promise<Task | undefined> {
    return this.#store.get(chatId, id.toLowerCase().replace(/^[\s#]+|[\s:.]+$/g, ""));
  }

  /** Resolves to the task, if there was one. Throws a `RangeError` if it is not for `by` to cancel. */
  async cancel(chatId: string, id: string, by?: Sender): Promise<Task | undefined> {
    const task = await this.find(chatId, id);
    if (!task) return undefined;
    if (by?.role === "member" && by.id !== task.sender.id)
      throw new RangeError("A member can cancel only their own tasks.");
    if (by && by.id !== task.sender.id && !isAtLeast(by.role, task.sender.role))
      throw new RangeError("Only an owner can cancel an owner's task.");
    await this.#store.remove(task);
    return task;
  }

  /** Resolves to how many there were. */
  async cancelAll(chatId: string): Promise<number> {
    const tasks = await this.#store.all(chatId);
    await Promise.all(tasks.map((task) => this.#store.remove(task)));
    return tasks.length;
  }

  /** Resets the chat's timer, for example after a restore. An overdue task runs once, immediately. */
  async arm(chatId: string): Promise<void> {
    await this.#lane.push(chatId, randomUUID(), "changed");
  }

  setTimeZone(timeZone: string): void {
    if (timeZone === this.#timeZone) return;
    this.#timeZone = timeZone;
    this.#wakeAll();
  }

  /** Puts tasks in their chats' inboxes as they fall due. */
  serve(lockMs?: number): Drainer {
    // The time zone may have changed since the last start.
    this.#wakeAll();
    return serveLane(this.#lane, (lease) => this.#drain(lease), { concurrency: CONCURRENCY, lockMs });
  }

  #wakeAll(): void {
    this.#store
      .wakeAll(this.#lane.dueKey)
      .then(() => this.#store.removeOldQueue())
      .catch((err) => this.options.log.warn({ err }, "the tasks' timers were not set anew"));
  }

  /** An item only says that the tasks have changed, so that a drain which is just ending looks again. */
  get #lane(): Lane<"changed"> {
    return this.options.bus.lane("schedule");
  }

  async #drain(lease: ChatLease<"changed">): Promise<number | undefined> {
    const { chatId, items } = lease;
    if (items.length) await lease.commit([], items);
    const now = Date.now();
    const timeZone = await this.zoneOf(chatId);
    const wakeTimes: number[] = [];
    for (const task of await this.#store.late(chatId)) {
      const keptUntil = (task.ranAt ?? 0) + LATE_KEPT_MS;
      if (now < task.next) await this.#store.restoreLate(task);
      else if (now >= keptUntil) await this.#store.dropLate(task);
      else wakeTimes.push(keptUntil);
    }
    for (const task of (await this.#store.all(chatId)).sort((a, b) => a.next - b.next)) {
      const wakeAt = await this.#runIfDue(task, now, timeZone);
      if (wakeAt !== undefined) wakeTimes.push(wakeAt);
    }
    return wakeTimes.length ? Math.min(...wakeTimes) : undefined;
  }

  /** Resolves to when the task must be checked again. After several missed runs, it runs only once. */
  async #runIfDue(stored: Task, now: number, chatZone: string): Promise<number | undefined> {
    const task = retime(stored, now, chatZone);
    if (!task) return void (await this.#store.remove(stored));
    const { chat, sender, text, next, cron, untrusted, ranAt, mentions, ownZone: timeZone = chatZone } = task;
    if (next > now) {
      await this.#store.replace(stored, task);
      return next;
    }
    // After the clock is set back, the same run can fall due twice. `ranAt` keeps the two ids distinct.
    const id = `task-${task.id}-${next}${ranAt === undefined ? "" : `-${ranAt}`}`;
    const runOf = cron === undefined ? undefined : task.id;
    const due: DueTask = { kind: "task", id, chat, sender, address: chat.address, at: next, text, untrusted, runOf };
    await this.options.bus.lane("inbox").push(chat.id, id, { ...due, mentions });
    if (cron !== undefined) {
      const following = nextRun(cron, now, timeZone);
      if (hasEnded(task, following, timeZone)) return void (await this.#store.remove(task));
      await this.#store.replace(stored, { ...task, next: following, ranAt: now });
      return following;
    }
    if (!ranLate(task, now)) return void (await this.#store.remove(task));
    await this.#store.keepAsLate({ ...task, ranAt: now });
    return now + LATE_KEPT_MS;
  }
}
