import { z } from "zod";
import { formatJob, mayCancel } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { defineTool, says, type Tool, type ToolContext, type ToolOutcome } from "./core/port.js";

const input = z.object({ action: z.enum(["list", "output", "cancel"]), number: z.number().optional() });

async function list(jobs: Jobs, chatId: string): Promise<ToolOutcome> {
  const all = await jobs.list(chatId);
  if (!all.length) return says("No job is running.");
  const untrusted = all.some((job) => job.untrusted) ? "indirect" : undefined;
  return says(all.map((job) => formatJob(job, Date.now())).join("\n"), { source: "this chat's jobs", untrusted });
}

async function run(jobs: Jobs, { action, number }: z.output<typeof input>, { chat, asker }: ToolContext) {
  if (action === "list") return list(jobs, chat.id);
  if (number === undefined) throw new Error("Give the job's `number`.");
  const notRunning = `Job ${number} is not running. Unless it was cancelled, its end is reported to you.`;
  const job = await jobs.find(chat.id, number);
  if (!job) throw new Error(notRunning);
  if (action === "output") {
    const { text, untrusted } = await jobs.store.progress(job);
    return says(text || "(nothing yet)", { source: `job ${number}, still running`, untrusted });
  }
  if (!mayCancel(asker, job)) throw new Error("Not cancelled: it was started by someone else.");
  if (!(await jobs.cancel(job))) throw new Error(notRunning);
  return says(`Job ${number} is cancelled.`);
}

export const jobTool = (jobs: Jobs): Tool =>
  defineTool({
    name: "job",
    description: "Running jobs. Each reports its own end: do not poll.",
    input,
    needs: "member",
    repeatable: true,
    prepare: (given, context) => ({
      progress: given.action === "cancel" ? "Cancelling a job" : "Looking at jobs",
      run: () => run(jobs, given, context),
    }),
  });
