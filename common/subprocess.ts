// Runs work on untrusted input, such as parsing a document, in a child process. There it blocks no chat, a crash does
// no harm, and all its memory is freed. A worker thread's limits would not cover buffers or native code.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import pLimit from "p-limit";
import type { JobReply } from "./subprocess-main.js";
import { unlessAborted, withDeadline } from "./wait.js";

const MEMORY_MB = 512;
const TIME_LIMIT_MS = 15_000;
/** Starting a process takes longer than most jobs, so an idle one is kept this long for reuse. */
const IDLE_MS = 10_000;
/** A process that has grown past this is not reused, so the next job gets its full memory limit. */
const REUSABLE_BYTES = 160 * 2 ** 20;
const MAX_AT_ONCE = 3;
const limitConcurrency = pLimit(MAX_AT_ONCE);

const MAIN = new URL("./subprocess-main.js", import.meta.url);
/** In a run from the sources, a program exists only as TypeScript, and needs a loader. */
const loaderFor = (program: URL): string[] => (existsSync(program) ? [] : ["--import", import.meta.resolve("tsx/esm")]);

/** The waiting processes, the one used last at the end. That one is taken first, so those that are not needed end. */
const idle = new Map<ChildProcess, { file: string; timer: NodeJS.Timeout }>();

const idleFor = (file: string): ChildProcess[] =>
  [...idle].flatMap(([child, each]) => (each.file === file ? child : []));

function takeIdle(child: ChildProcess): ChildProcess {
  clearTimeout(idle.get(child)?.timer);
  idle.delete(child);
  return child;
}

/** Starts a module of besom's own as a process that takes messages. It does not keep besom from ending. */
export function forkHelper(program: URL, args: string[], nodeOptions: string[]): ChildProcess {
  const child = fork(program, args, {
    execArgv: [...loaderFor(program), ...nodeOptions],
    // It parses what strangers wrote, so it gets none of besom's keys.
    env: Object.fromEntries(["LD_LIBRARY_PATH", "TMPDIR"].map((name) => [name, process.env[name]])),
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  child.unref();
  child.channel?.unref();
  return child;
}

function processFor(file: string): ChildProcess {
  const waiting = idleFor(file).at(-1);
  if (waiting) return takeIdle(waiting);
  const child = forkHelper(MAIN, [file, String(MEMORY_MB)], [`--max-old-space-size=${MEMORY_MB}`]);
  const forget = () => takeIdle(child);
  return child.on("error", forget).on("exit", forget);
}

function leaveIdle(file: string, child: ChildProcess): void {
  idle.set(child, { file, timer: setTimeout(() => takeIdle(child).kill("SIGKILL"), IDLE_MS).unref() });
}

/** Starts the process early, while the job's input is still being fetched. */
export function expectJob({ href: file }: URL): void {
  leaveIdle(file, processFor(file));
}

async function ask(child: ChildProcess, input: unknown, what: string, signal: AbortSignal): Promise<JobReply> {
  const settled = new AbortController();
  const until = { signal: AbortSignal.any([signal, settled.signal]) };
  const died = once(child, "exit", until).then(([, cause]) => {
    // The watchdog sends the first, and V8 raises the second when its heap is full.
    const why = ["SIGKILL", "SIGABRT"].includes(cause) ? `needs more than ${MEMORY_MB} MB of memory` : "crashed";
    throw new Error(`${what} ${why}.`);
  });
  const answered = once(child, "message", until);
  // A process that dies while it is being sent its input is reported by its exit.
  if (child.connected) child.send({ input }, () => {});
  const [reply] = await Promise.race([answered, died]).finally(() => settled.abort());
  return reply;
}

/** Calls the default export of the module at this URL. `what` names the job in error messages. */
export function inSubprocess<Job extends (input: never) => unknown>(
  { href: file }: URL,
  input: Parameters<Job>[0],
  { what, signal, ms = TIME_LIMIT_MS }: { what: string; signal: AbortSignal; ms?: number },
): Promise<Awaited<ReturnType<Job>>> {
  async function run(): Promise<Awaited<ReturnType<Job>>> {
    signal.throwIfAborted();
    const child = processFor(file);
    const reply = await withDeadline({ what, ms, signal }, (limited) => ask(child, input, what, limited)).catch(
      (error: unknown) => {
        child.kill("SIGKILL");
        throw error;
      },
    );
    if (idleFor(file).length >= MAX_AT_ONCE || reply.rss > REUSABLE_BYTES) child.kill("SIGKILL");
    else leaveIdle(file, child);
    if (reply.kind === "failed") throw Object.assign(new Error(), reply.error);
    return reply.output as Awaited<ReturnType<Job>>;
  }
  return unlessAborted(limitConcurrency(run), signal);
}
