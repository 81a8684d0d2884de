import { counted } from "../../common/format.js";
import { oneLine, tail, visible } from "../../common/text.js";
import type { Button, InboundCommand } from "../../queue/messages.js";
import { plain } from "../chat/store/batch.js";
import { formatJob, type Job, mayCancel } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { CommandError, type CommandReply, type ControlCommand } from "./command.js";
import { numberIn } from "./format.js";

const LAST_LINE_LENGTH = 60;
const OUTPUT_LENGTH = 1500;

const ending = (text: string, length: number): string => (text.length > length ? `…${tail(text, length)}` : text);

const cancelButton = ({ number }: Job): Button => ({
  label: `Cancel ${number}`,
  action: `/jobs cancel ${number}`,
  isAside: true,
});

async function list(jobs: Jobs, all: Job[]): Promise<CommandReply> {
  async function describe(job: Job): Promise<string> {
    const { text } = await jobs.store.progress(job);
    const lastLine = visible(oneLine(text.split(/[\r\n]/).findLast((line) => line.trim()) ?? ""));
    return formatJob(job, Date.now()) + (lastLine && `\n   ${ending(lastLine, LAST_LINE_LENGTH)}`);
  }
  const lines = await Promise.all(all.map(describe));
  const help = "/jobs <number> shows its output, and /jobs cancel <number or all> ends it.";
  return { ...plain([...lines, help].join("\n")), buttons: all.map(cancelButton) };
}

async function show(jobs: Jobs, job: Job): Promise<CommandReply> {
  const { text } = await jobs.store.progress(job);
  const output = ending(visible(text.replace(/\r\n?/g, "\n").trimEnd()), OUTPUT_LENGTH) || "No output yet.";
  return { ...plain(`${formatJob(job, Date.now())}\n\n${output}`), buttons: [cancelButton(job)] };
}

/** For the answer to a command that could be taken to end them. Empty if there are none. */
export const stillRunning = (jobs: readonly Job[]): string =>
  jobs.length ? `Still running: ${counted(jobs.length, "job")}. /jobs shows and cancels jobs.` : "";

export async function cancelJobs(jobs: Jobs, chosen: Job[], { sender }: InboundCommand): Promise<string> {
  async function cancelOne(job: Job): Promise<string> {
    if (!mayCancel(sender, job)) return `Job ${job.number} goes on: ask ${job.sender.name} or an owner to cancel it.`;
    const wasRunning = await jobs.cancel(job, `The user cancelled job ${job.number}. It will not report.`);
    return wasRunning ? `Cancelled: ${formatJob(job, Date.now())}` : `Job ${job.number} has just ended.`;
  }
  return (await Promise.all(chosen.map(cancelOne))).join("\n");
}

export const jobsCommand: ControlCommand = {
  name: "jobs",
  argument: "cancel number",
  description: "Show or cancel what runs in the background",
  lane: "control",
  needs: "member",
  async run({ jobs, command }) {
    const all = await jobs.list(command.chat.id);
    if (!all.length) return "No job is running.";
    if (/^(list)?$/i.test(command.argument)) return list(jobs, all);
    const [, verb, which = ""] = command.argument.match(/^(?:(cancel|stop|kill|end)\s+)?(?:job\s+)?(\S+)$/i) ?? [];
    if (verb && /^all$/i.test(which)) return cancelJobs(jobs, all, command);
    const number = numberIn(which);
    if (!number) throw new CommandError("Send /jobs, /jobs <number>, or /jobs cancel <number or all>.");
    const job = all.find((each) => each.number === number);
    if (!job) throw new CommandError(`Job ${number} is not running. /jobs lists those that are.`);
    return verb ? cancelJobs(jobs, [job], command) : show(jobs, job);
  },
};
