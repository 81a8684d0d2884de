import { createHash } from "node:crypto";
import { type Job, Queue, type RepeatStrategy, Worker } from "bullmq";
import type { Logger } from "pino";
import type { Bus } from "../../queue/bus.js";
import { PREFIX } from "../../queue/keys.js";
import { type Chat, type DueTask, isAtLeast, type Sender } from "../../queue/messages.js";
import { nextRun } from "./cron.js";
import { MAX_TASKS, type Task, TaskStore } from "./store.js";
import { resolveWhen, type When } from "./when.js";

const QUEUE = "schedules";
const MAX_TEXT_LENGTH = 2000;
/** A job is tried until its task is in the inbox. */
const JOB_OPTIONS = { attempts: 1_000_000, backoff: 2000, removeOnComplete: true, removeOnFail: true };

export type NewTask = { callId: string; chat: Chat; sender: Sender; text: string; when: When; exposed?: boolean };
type Alarm = { chatId: string; id: string };

const alarmId = ({ chatId, id }: Alarm): string => `${chatId}-${id}`;
const alarmOf = ({ chat, id }: Task): Alarm => ({ chatId: chat.id, id });
/** Short enough to type. */
const taskId = (callId: string): string =>
  createHash("sha256").update(callId).digest().readUIntBE(0, 6).toString(36).padStart(6, "0").slice(-6);

/** Reminders on delayed jobs, and recurring tasks on job schedulers. What it throws is a reason fit to show. */
export class Schedules {
  readonly timeZone: string;
  readonly #bus: Bus;
  readonly #log: Logger;
  readonly #store: TaskStore;
  readonly #workers = new Set<Worker<Alarm>>();
  #openQueue: Queue<Alarm> | undefined;

  constructor({ bus, timeZone, log }: { bus: Bus; timeZone: string; log: Logger }) {
    this.timeZone = timeZone;
    this.#bus = bus;
    this.#log = log.child({ queue: QUEUE });
    this.#store = new TaskStore(bus.redis);
  }

  /** Safe to repeat for one `callId`, even after the task has run. */
  async add({ callId, chat, sender, text, when, exposed }: NewTask): Promise<Pick<Task, "id" | "next">> {
    const id = taskId(callId);
    const addedFor = await this.#store.receipt(chat.id, id);
    if (addedFor !== undefined) {
      const earlier = await this.#store.get(chat.id, id);
      if (earlier) await this.#arm(earlier);
      return { id, next: earlier?.next ?? addedFor };
    }
    if (!text.trim()) throw new Error("A task needs a text that says what to do.");
    if (text.length > MAX_TEXT_LENGTH) throw new Error(`A task's text may have at most ${MAX_TEXT_LENGTH} characters.`);
    const task = {
      id,
      chat,
      sender,
      text: text.trim().toWellFormed(),
      exposed,
      ...resolveWhen(when, Date.now(), this.timeZone),
    };
    if (!(await this.#store.add(task)))
      throw new Error(`A chat may have at most ${MAX_TASKS} tasks. Cancel one first.`);
    try {
      await this.#arm(task);
    } catch (cause) {
      await this.#store.undoAdd(task);
      throw new Error("The task could not be stored. Try again.", { cause });
    }
    return { id, next: task.next };
  }

  /** Soonest first. */
  async list(chatId: string): Promise<Task[]> {
    return (await this.#store.all(chatId)).sort((a, b) => a.next - b.next);
  }

  /** Takes the id as people type it. */
  find(chatId: string, id: string): Promise<Task | undefined> {
    return this.#store.get(chatId, id.toLowerCase().replace(/^[\s#]+|[\s:.]+$/g, ""));
  }

  /** Resolves to the task, if the chat had it. Given `by`, a `RangeError` refuses a task that someone more trusted has set. */
  async cancel(chatId: string, id: string, by?: Sender): Promise<Task | undefined> {
    const task = await this.find(chatId, id);
    if (!task) return undefined;
    if (by && !isAtLeast(by.role, task.sender.role)) throw new RangeError("Only an owner can cancel an owner's task.");
    await this.#drop(task);
    return task;
  }

  /** Resolves to how many there were. */
  async cancelAll(chatId: string): Promise<number> {
    const tasks = await this.#store.all(chatId);
    await Promise.all(tasks.map((task) => this.#drop(task)));
    return tasks.length;
  }

  /** Makes the jobs of a chat's tasks anew, as after a restore. A task that is overdue runs once, at once. */
  async armAll(chatId: string): Promise<void> {
    await Promise.all((await this.#store.all(chatId)).map((task) => this.#arm(task)));
  }

  /** Puts tasks in their chats' inboxes as they fall due. A dead worker's job is taken over within three `lockMs`. */
  serve(lockMs = 15_000): { close(): Promise<void> } {
    const worker = new Worker<Alarm>(QUEUE, (job) => this.#ring(job), {
      ...this.#queueOptions,
      drainDelay: 60,
      lockDuration: lockMs,
      stalledInterval: lockMs,
      maxStalledCount: 1_000_000,
    });
    worker.on("error", (err) => this.#log.debug({ err }, "worker error"));
    // Not the error itself: Redis's carry the command's arguments, and with them the task's text.
    worker.on("failed", (job, { message }) =>
      this.#log.warn({ job: job?.id, reason: message }, "a due task was not queued, and will be tried again"),
    );
    this.#workers.add(worker);
    return { close: () => worker.close() };
  }

  async close(): Promise<void> {
    await Promise.all([...[...this.#workers].map((worker) => worker.close()), this.#openQueue?.close()]);
  }

  get #queueOptions() {
    // BullMQ asks from the present, so runs that were missed are skipped. The first run is the one that was promised.
    const repeatStrategy: RepeatStrategy = (now, { pattern = "", count, startDate }) =>
      count ? nextRun(pattern, now, this.timeZone) : Number(startDate);
    return { connection: this.#bus.redis, prefix: PREFIX, settings: { repeatStrategy } };
  }

  get #queue(): Queue<Alarm> {
    this.#openQueue ??= new Queue<Alarm>(QUEUE, { ...this.#queueOptions, streams: { events: { maxLen: 100 } } }).on(
      "error",
      (err) => this.#log.debug({ err }, "queue error"),
    );
    return this.#openQueue;
  }

  async #arm(task: Task): Promise<void> {
    const data = alarmOf(task);
    const jobId = alarmId(data);
    if (task.cron === undefined) {
      const timestamp = Date.now();
      await this.#queue.add("due", data, {
        ...JOB_OPTIONS,
        jobId,
        timestamp,
        delay: Math.max(0, task.next - timestamp),
      });
    } else if (!(await this.#queue.getJobScheduler(jobId))) {
      const repeat = { pattern: task.cron, startDate: task.next };
      await this.#queue.upsertJobScheduler(jobId, repeat, { name: "due", data, opts: JOB_OPTIONS });
    }
  }

  async #drop(task: Task): Promise<void> {
    await this.#store.remove(task);
    const jobId = alarmId(alarmOf(task));
    await (task.cron === undefined ? this.#queue.remove(jobId) : this.#queue.removeJobScheduler(jobId));
  }

  async #ring({ data, opts, repeatJobKey }: Job<Alarm>): Promise<void> {
    const task = await this.#store.get(data.chatId, data.id);
    if (!task) {
      if (repeatJobKey) await this.#queue.removeJobScheduler(repeatJobKey);
      return;
    }
    const { chat, sender, text, next, cron, exposed } = task;
    // This machine's clock may be behind the one that released the job.
    const now = Math.max(Date.now(), opts.prevMillis ?? 0);
    // A late run stands for all that were missed before it, whose jobs may still come.
    if (cron !== undefined && next > now) return;
    const id = `task-${task.id}-${next}`;
    const runOf = cron === undefined ? undefined : task.id;
    const due: DueTask = { kind: "task", id, chat, sender, address: chat.address, at: next, text, exposed, runOf };
    await this.#bus.inbox.push(chat.id, id, due);
    await (cron === undefined
      ? this.#store.remove(task)
      : this.#store.advance(task, nextRun(cron, now, this.timeZone)));
  }
}
