// A command is a child of one worker, its holder, and dies with it. The holder listens on a channel of its own, so any
// worker can ask Redis whether it is still there. That needs no writes and no clock.

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { backOffMs, pause, within } from "../../common/wait.js";
import type { Signals } from "../../queue/signals.js";
import type { Job, Progress } from "./job.js";
import { JobCancelledError, type JobEnding, type Jobs, type NewJob } from "./jobs.js";

const PROGRESS_EVERY_MS = 2000;
const SWEEP_EVERY_MS = 2000;
/** Long enough for a holder to connect again after Redis has restarted. */
const SWEEPS_UNTIL_CUT_OFF = 5;
const CLOSE_LIMIT_MS = 1000;

const CUT_OFF = "was cut off when besom stopped or restarted. It may have done part of its work, and was not run again";

export type HeldCommand = {
  progress(): Progress;
  /** Waits for its end. If `signal` is aborted first, it ends the command and rejects. */
  finish(signal: AbortSignal): Promise<JobEnding>;
  kill(): Promise<void>;
};

const channelOf = (holder: string): string => `job-holder-${holder}`;

export class JobHolder {
  readonly #id = randomUUID();
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<void>>();
  #listening: Promise<unknown> | undefined;

  constructor(private readonly options: { jobs: Jobs; signals: Signals; log: Logger }) {}

  /** Makes a job of a running command, and reports its end. */
  async adopt(started: Omit<NewJob, "kind" | "holder">, command: HeldCommand): Promise<Job> {
    const { jobs, signals, log } = this.options;
    this.#listening ??= signals.channel(channelOf(this.#id)).listen(() => {});
    await this.#listening.catch((error: unknown) => {
      this.#listening = undefined;
      throw error;
    });
    const job = await jobs.create({ ...started, kind: "command", holder: this.#id });
    await jobs.store.add(job, []);
    const running: Promise<void> = this.#run(job, command)
      .catch((err) => log.warn({ err, chat: job.chat.id }, "a job's end is left for the next sweep to report"))
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
    return job;
  }

  /** Until `close`, reports the commands whose holder has died. */
  async sweep(everyMs = SWEEP_EVERY_MS): Promise<void> {
    const { signal } = this.#closing;
    let misses = new Map<string, number>();
    while (!signal.aborted) {
      misses = await this.#sweepOnce(misses).catch((err) => {
        this.options.log.debug({ err }, "the jobs were not checked");
        return new Map();
      });
      await pause(everyMs, signal);
    }
  }

  /** Ends this worker's commands, and reports them as cut off. What it cannot report in time, a sweep will. */
  async close(): Promise<void> {
    this.#closing.abort();
    await within(CLOSE_LIMIT_MS, Promise.all(this.#running));
  }

  async #run(job: Job, command: HeldCommand): Promise<void> {
    const { jobs, log } = this.options;
    const closing = this.#closing.signal;
    const ended = new AbortController();
    void this.#storeProgress(job, command, ended.signal);
    try {
      const ending = await jobs.watch(job, (cancelled) => command.finish(AbortSignal.any([cancelled, closing])));
      await this.#report(job, ending);
    } catch (err) {
      await command.kill();
      if (err instanceof JobCancelledError) return;
      if (!closing.aborted) log.error({ err, chat: job.chat.id }, "a job failed");
      await this.#report(job, endingWith(command.progress(), closing.aborted ? CUT_OFF : "failed. The log says why"));
    } finally {
      ended.abort();
    }
  }

  async #storeProgress(job: Job, command: HeldCommand, ended: AbortSignal): Promise<void> {
    const { jobs, log } = this.options;
    let stored: Progress | undefined;
    while (!ended.aborted) {
      const progress = command.progress();
      try {
        if (!isDeepStrictEqual(progress, stored)) await jobs.setProgress(job, progress);
        stored = progress;
      } catch (err) {
        log.debug({ err }, "a job's output was not stored");
      }
      await pause(PROGRESS_EVERY_MS, ended);
    }
  }

  async #report(job: Job, ending: JobEnding): Promise<void> {
    const { signal } = this.#closing;
    for (let failures = 1; ; failures++) {
      try {
        return await this.options.jobs.end(job, ending);
      } catch (error) {
        if (signal.aborted) throw error;
        await pause(backOffMs(failures), signal);
      }
    }
  }

  /** Takes and returns how many sweeps in a row have missed each job's holder. */
  async #sweepOnce(before: Map<string, number>): Promise<Map<string, number>> {
    const { jobs } = this.options;
    const misses = new Map<string, number>();
    for (const chatId of await jobs.store.chatIds()) {
      const all = await jobs.list(chatId);
      if (!all.length) await jobs.store.unlistIfEmpty(chatId);
      for (const job of all) {
        if (!job.holder || job.holder === this.#id || (await jobs.store.hasListener(channelOf(job.holder)))) continue;
        const count = (before.get(job.id) ?? 0) + 1;
        if (count < SWEEPS_UNTIL_CUT_OFF) misses.set(job.id, count);
        else await jobs.end(job, endingWith(await jobs.store.progress(job), CUT_OFF));
      }
    }
    return misses;
  }
}

const endingWith = ({ text, untrusted }: Progress, how: string): JobEnding => ({ how, output: text, untrusted });
