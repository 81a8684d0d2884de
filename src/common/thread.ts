// Work whose cost a page or a pattern decides. In a thread it holds up no other chat, and can be ended.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { unlessAborted, withDeadline } from "../../queue/wait.js";

const HEAP_MB = 384;
const TIME_LIMIT_MS = 15_000;
/** A thread takes longer to start than most jobs take, so it waits a little for the model's next call. */
const LINGER_MS = 10_000;
/** A longer job leaves a large heap behind, which only the end of its thread gives back. */
const LIGHT_JOB_MS = 1000;
const inTurn = pLimit(3);

// A thread inherits no loader, so a run from the TypeScript sources gives it one.
const loader = import.meta.url.endsWith(".ts") ? import.meta.resolve("tsx/esm/api") : undefined;

const BOOT = `
const { parentPort, workerData: { loader, file } } = require("node:worker_threads");
(async () => {
  if (loader) (await import(loader)).register();
  const { default: job } = await import(file);
  parentPort.on("message", async (input) => parentPort.postMessage(await job(input)));
})();
`;

/** At most one waiting thread for each module. */
const idle = new Map<string, { worker: Worker; timer: NodeJS.Timeout }>();

function takeIdle(file: string): Worker | undefined {
  const waiting = idle.get(file);
  idle.delete(file);
  clearTimeout(waiting?.timer);
  return waiting?.worker;
}

function start(file: string): Worker {
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB };
  const worker = new Worker(BOOT, { eval: true, execArgv: [], workerData: { loader, file }, resourceLimits });
  worker.unref();
  // A failure that comes between jobs must take neither the process nor the next job with it.
  return worker.on("error", () => idle.get(file)?.worker === worker && takeIdle(file));
}

function leaveIdle(file: string, worker: Worker): void {
  idle.set(file, { worker, timer: setTimeout(() => takeIdle(file)?.terminate(), LINGER_MS).unref() });
}

/** Starts the thread for a job whose input is still on its way. */
export function expectJob({ href: file }: URL): void {
  leaveIdle(file, takeIdle(file) ?? start(file));
}

/** Calls the default export of `module`. `what` opens the sentence that says why it was given up. */
export function inThread<Job extends (input: never) => unknown>(
  { href: file }: URL,
  input: Parameters<Job>[0],
  { what, signal }: { what: string; signal: AbortSignal },
): Promise<Awaited<ReturnType<Job>>> {
  async function run(limited: AbortSignal) {
    const worker = takeIdle(file) ?? start(file);
    const began = Date.now();
    try {
      worker.postMessage(input);
      const [output] = await once(worker, "message", { signal: limited });
      if (idle.has(file) || Date.now() - began > LIGHT_JOB_MS) void worker.terminate();
      else leaveIdle(file, worker);
      return output;
    } catch (error) {
      await worker.terminate();
      if ((error as NodeJS.ErrnoException).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
      throw new Error(`${what} needs more than ${HEAP_MB} MB of memory.`);
    }
  }
  return unlessAborted(
    inTurn(() => withDeadline({ what, ms: TIME_LIMIT_MS, signal }, run)),
    signal,
  );
}
