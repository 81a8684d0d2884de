import { setImmediate, setTimeout as sleep } from "node:timers/promises";

/** Waits, but no longer than until the signal is aborted. */
export const pause = (ms: number, signal: AbortSignal): Promise<undefined> =>
  sleep(ms, undefined, { signal }).catch(() => undefined);

/** Doubles from a quarter of a second, and stays short enough that work resumes soon after an outage. */
export const backOffMs = (failures: number): number => Math.min(250 * 2 ** (failures - 1), 10_000);

/** Waits for `work` for at most `ms`. Undefined if it took longer. */
export function within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  const done = new AbortController();
  return Promise.race([work, pause(ms, done.signal)]).finally(() => done.abort());
}

export const aborted = (signal: AbortSignal): Promise<void> =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));

/** Rejects as soon as `signal` is aborted, without waiting for work that others may share. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal.reason);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** Gives `work` a signal that is aborted with `signal` or after `ms`, and rejects at that moment. */
export async function withDeadline<Result>(
  { what, ms, signal }: { what: string; ms: number; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`${what} took more than ${ms / 1000} s.`)), ms);
  const either = AbortSignal.any([signal, late.signal]);
  try {
    return await unlessAborted(work(either), either);
  } finally {
    clearTimeout(timer);
  }
}

/** Keeps track of work that its caller may not wait for, so that a shutdown can. */
export class PendingWork {
  readonly #running = new Set<Promise<unknown>>();

  add<Result>(work: Promise<Result>): Promise<Result> {
    const end = () => this.#running.delete(ended);
    const ended: Promise<unknown> = work.then(end, end);
    this.#running.add(ended);
    return work;
  }

  /** Resolves once all has ended, what is added meanwhile included. */
  async ended(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }
}

const SLICE_MS = 3;

/** For long loops: await the result in each iteration, and the event loop gets a turn every few milliseconds. */
export function yieldPeriodically(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}
