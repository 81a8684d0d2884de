// The program that `inSubprocess` starts. Its arguments are the job's module and the memory limit in megabytes.
import { once } from "node:events";
import { Worker } from "node:worker_threads";

type Failure = Pick<NodeJS.ErrnoException, "message" | "code" | "syscall">;
type Outcome = { kind: "done"; output: unknown } | { kind: "failed"; error: Failure };
export type JobReply = Outcome & { rss: number };

// The watchdog is a thread, since a job may never yield. It polls the resident size, since macOS has no memory rlimit.
const WATCHDOG = `
const { parentPort, workerData: { maxBytes, parent } } = require("node:worker_threads");
setInterval(() => {
  if (process.memoryUsage.rss() > maxBytes || process.ppid !== parent) process.kill(process.pid, "SIGKILL");
}, 5);
parentPort.postMessage("watching");
`;

const [file = "", megabytes] = process.argv.slice(2);
const workerData = { maxBytes: Number(megabytes) * 2 ** 20, parent: process.ppid };
const watchdog = new Worker(WATCHDOG, { eval: true, execArgv: [], workerData });
const ready = Promise.all([import(file), once(watchdog, "message")]);

async function run(input: unknown): Promise<Outcome> {
  try {
    const [{ default: job }] = await ready;
    return { kind: "done", output: await job(input) };
  } catch (error) {
    const { message, code, syscall } = error as Failure;
    return { kind: "failed", error: { message, code, syscall } };
  }
}

process.on("message", async ({ input }: { input: unknown }) => {
  const reply: JobReply = { ...(await run(input)), rss: process.memoryUsage.rss() };
  process.send?.(reply);
});
process.on("disconnect", () => process.exit());
// Ctrl-C and service managers signal this process too, while besom still lets its turns finish.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
