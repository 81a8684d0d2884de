import { z } from "zod";
import { formatJob, type Job, mayCancel, titleTrust } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { scrubSince } from "../memory/forget/scrub.js";
import type { Memory } from "../memory/memory.js";
import { defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "./core/port.js";

const input = z.object({ action: z.enum(["list", "output", "cancel"]), number: z.number().optional() });

/** Takes out of a job's text what was forgotten while it ran. */
type Scrub = (job: Job, text: string) => string;

function list(all: Job[], scrub: Scrub): ToolOutcome {
  if (!all.length) return says("No job is running.");
  const lines = all.map((job) => formatJob({ ...job, title: scrub(job, job.title) }, Date.now()));
  return says(lines.join("\n"), { source: "this chat's jobs", untrusted: titleTrust(all) });
}

async function run(jobs: Jobs, memory: Memory, { action, number }: z.output<typeof input>, context: ToolContext) {
  const { chat, asker, workspace } = context;
  const forgotten = await memory.forgotten(workspace, chat.id);
  const scrub: Scrub = (job, text) => scrubSince(forgotten, job.startedAt, text);
  if (action === "list") return list(await jobs.list(chat.id), scrub);
  if (number === undefined) throw new Error("Give the job's `number`.");
  const notRunning = `Job ${number} is not running. Unless it was cancelled, its end is reported to you.`;
  const job = await jobs.find(chat.id, number);
  if (!job) throw new Error(notRunning);
  if (action === "output") {
    const { text, untrusted } = await jobs.store.progress(job);
    return says(scrub(job, text) || "(nothing yet)", { source: `job ${number}, still running`, untrusted });
  }
  if (!mayCancel(asker, job)) throw new Error("Not cancelled: it was started by someone else.");
  if (!(await jobs.cancel(job))) throw new Error(notRunning);
  return says(`Job ${number} is cancelled.`);
}

export const jobTool = (jobs: Jobs, memory: Memory): Tool =>
  defineTool({
    name: "job",
    description: "Running jobs. Each reports its own end: do not poll.",
    input,
    needs: "member",
    repeatable: true,
    prepare: (given, context) => ({
      progress: given.action === "cancel" ? "Cancelling a job" : "Looking at jobs",
      run: () => run(jobs, memory, given, context),
    }),
  });
