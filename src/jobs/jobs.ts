import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import type { Bus } from "../../queue/bus.js";
import { delegationId } from "../../queue/keys.js";
import type { DelegationItem, JobEnded, NoticeForModel } from "../../queue/messages.js";
import type { Channel } from "../../queue/signals.js";
import { type Job, type Progress, shortTitle, titleTrust } from "./job.js";
import { JobStore } from "./store.js";

export const MAX_JOBS = 10;
/** How soon a job stops if the signal that it was cancelled is lost. */
const CHECK_EVERY_MS = 2000;

export type NewJob = Omit<Job, "id" | "number">;

/** `how` completes "Job 3 (npm test) …", as in "has finished". */
export type JobEnding = Pick<JobEnded, "output" | "untrusted"> & { how: string };

/** The job was cancelled, or its chat deleted. Whoever runs it stops, and reports nothing. */
export class JobCancelledError extends Error {
  override readonly name = "JobCancelledError";
}

/** The jobs of all chats, from any worker. Its errors can be shown to the user. */
export class Jobs {
  readonly store: JobStore;
  readonly #cancelled: Channel<string>;

  constructor(private readonly options: { bus: Bus; log: Logger }) {
    this.store = new JobStore(options.bus.redis);
    this.#cancelled = options.bus.signals.channel("job-cancelled");
  }

  /** Call it before the work starts. Only a chat's one writer starts jobs, so the room cannot be taken meanwhile. */
  async requireRoom(chatId: string): Promise<void> {
    if ((await this.list(chatId)).length < MAX_JOBS) return;
    throw new Error(`Not started: this chat has ${MAX_JOBS} jobs running, the most it may. Cancel one, or wait.`);
  }

  /** Numbers a job. It runs once it is stored. */
  async create(job: NewJob): Promise<Job> {
    return { ...job, id: randomUUID(), number: await this.store.nextNumber(job.chat.id) };
  }

  /** Stores a task together with its first item, so that some worker starts it whatever happens next. */
  async delegate(job: Job, start: DelegationItem): Promise<void> {
    await this.store.add(job, this.options.bus.lane("delegate").stage(delegationId(job.chat.id, job.number), start));
    this.#wakeTask(job);
  }

  /** Oldest first. */
  list(chatId: string): Promise<Job[]> {
    return this.store.all(chatId);
  }

  async find(chatId: string, number: number): Promise<Job | undefined> {
    return (await this.list(chatId)).find((job) => job.number === number);
  }

  /** Keep it to a few thousand characters. Does nothing once the job is gone. */
  setProgress(job: Job, progress: Progress): Promise<void> {
    return this.store.setProgress(job, progress);
  }

  /** Removes the job and puts its report in the chat's inbox, in one step. Does nothing if the job is gone. */
  async end(job: Job, ending: JobEnding): Promise<void> {
    await this.#remove(job, reportOf(job, ending));
  }

  /** False if it had ended already. No turn is opened, but the model reads `note` in its next one. */
  async cancel(job: Job, note?: string): Promise<boolean> {
    const wasRunning = await this.#remove(job, note === undefined ? undefined : { kind: "note", text: note });
    this.#cancelled.send(job.id);
    if (job.kind === "task") this.#wakeTask(job);
    return wasRunning;
  }

  async cancelAll(chatId: string): Promise<void> {
    await Promise.all((await this.list(chatId)).map((job) => this.cancel(job)));
  }

  /** Runs `work` with a signal that is aborted, with a `JobCancelledError`, once the stored job is gone. */
  async watch<Result>(job: Job, work: (cancelled: AbortSignal) => Promise<Result>): Promise<Result> {
    const cancelled = new AbortController();
    const abort = () => cancelled.abort(new JobCancelledError(`Job ${job.number} was cancelled.`));
    const check = () =>
      this.store.has(job).then(
        (isStored) => isStored || abort(),
        (err) => this.options.log.debug({ err }, "a job was not checked"),
      );
    const stopListening = await this.#cancelled.listen((id) => id === job.id && abort());
    const timer = setInterval(check, CHECK_EVERY_MS);
    try {
      await check();
      return await work(cancelled.signal);
    } finally {
      clearInterval(timer);
      stopListening();
    }
  }

  #wakeTask({ chat, number }: Job): void {
    this.options.bus.lane("delegate").wake(delegationId(chat.id, number));
  }

  async #remove(job: Job, item: JobEnded | NoticeForModel | undefined): Promise<boolean> {
    if (!item) return this.store.remove(job, []);
    const inbox = this.options.bus.lane("inbox");
    const wasRunning = await this.store.remove(job, inbox.stage(job.chat.id, item));
    if (wasRunning) inbox.wake(job.chat.id);
    return wasRunning;
  }
}

function reportOf(job: Job, ending: JobEnding): JobEnded {
  const { id, chat, sender, address, number, startedAt } = job;
  const { how, output } = ending;
  // The report repeats the title, perhaps in a session that never saw what lay behind it.
  const untrusted = ending.untrusted ?? titleTrust([job]);
  const text = `Job ${number} (${shortTitle(job)}) ${how}.`;
  return { kind: "ended", id: `job-${id}`, chat, sender, address, startedAt, at: Date.now(), text, output, untrusted };
}
