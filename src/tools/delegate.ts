import { z } from "zod";
import { addressesIn } from "../../common/addresses.js";
import { StoppedError } from "../chat/interrupts.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Tool, ToolContext } from "./core/port.js";
import { defineTool, says } from "./core/port.js";

const MAX_TASK_CHARS = 20_000;

/** An address that the model wrote after reading untrusted text needs approval in the task, as it would here. */
async function freeAddresses(task: string, { untrustedInView, areGiven }: ToolContext): Promise<string[]> {
  const free: string[] = [];
  for (const keys of addressesIn(task)) if (!untrustedInView || (await areGiven([keys]))) free.push(...keys);
  return free;
}

export const delegateTool = (jobs: Jobs): Tool =>
  defineTool({
    name: "delegate",
    description:
      "Hand long research or many-step work to a background job with your file, web and shell tools. It is not shown " +
      "this chat, so say all it needs. Only its answer comes back, in a later turn.",
    input: z.object({ task: z.string().trim().min(1).max(MAX_TASK_CHARS) }),
    needs: "guest",
    repeatable: false,
    prepare: ({ task }, context) => ({
      progress: "Starting a job",
      async run() {
        const { chat, asker: sender, address } = context;
        const untrusted = context.untrustedInView?.level;
        await jobs.requireRoom(chat.id);
        const started = { title: task, untrusted: untrusted && true, chat, sender, address, startedAt: Date.now() };
        const job = await jobs.create({ ...started, kind: "task" });
        await jobs.delegate(job, { kind: "start", untrusted, addresses: await freeAddresses(task, context) });
        // A `/stop` or the chat's deletion may have come meanwhile.
        if (context.signal.reason instanceof StoppedError) {
          await jobs.cancel(job);
          throw context.signal.reason;
        }
        return says(
          `Started as job ${job.number}. Its answer comes in a later turn, so do not wait for it or do its work. Do what else was asked, and tell the user.`,
        );
      },
    }),
  });
