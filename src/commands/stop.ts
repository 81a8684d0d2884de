import type { ChatState } from "../chat/state.js";
import { mayCancel } from "../jobs/job.js";
import { CommandError, type ControlCommand, type ControlContext } from "./command.js";
import { cancelJobs, stillRunning } from "./jobs.js";

/** Whoever says stop means the newest request, even if its command has become a job. Older jobs go on. */
async function stopNewestJobs({ jobs, command }: ControlContext, state: ChatState | undefined) {
  const since = Math.min(...[state?.activeAt, state?.turn?.startedAt].filter((at) => at !== undefined));
  const all = await jobs.list(command.chat.id);
  const newest = all.filter((job) => job.startedAt >= since && mayCancel(command.sender, job));
  return { cancelled: await cancelJobs(jobs, newest, command), left: all.filter((job) => !newest.includes(job)) };
}

export const stop: ControlCommand = {
  name: "stop",
  description: "Stop the running turn",
  lane: "control",
  needs: "member",
  async run(context) {
    const { bus, store, interrupts, command, batch } = context;
    const { sender, chat } = command;
    // In this order, since a message leaves the inbox at the moment when its turn opens.
    const [waiting, { state, stopOrder }] = await Promise.all([
      bus.lane("inbox").backlog(chat.id),
      store.load(chat.id),
    ]);
    const { turn, compaction } = state ?? {};
    const isMember = sender.role === "member";
    if (isMember && turn && !turn.askerIds.includes(sender.id))
      throw new CommandError("You can only stop a turn that you asked for.");
    if (turn || !isMember) {
      // Other people's messages may be waiting behind a member's turn.
      const order = isMember && turn ? Math.max(stopOrder, turn.order + 1) : context.order;
      batch.stopBefore(order);
      batch.afterCommit(() => interrupts.send({ chatId: chat.id, kind: "stop", order }));
    }
    const { cancelled, left } = await stopNewestJobs(context, state);
    const ofJobs = left.length ? ` ${stillRunning(left)}` : "";
    if (turn || cancelled || (waiting && !isMember)) return `⏹ Stopped.${ofJobs}\n${cancelled}`.trim();
    const goesOn = (compaction?.commands.length ? " The compaction goes on." : "") + ofJobs;
    return goesOn ? `No turn is running.${goesOn}` : "Nothing is running.";
  },
};
