import { counted } from "../../common/format.js";
import { CommandError, type ControlCommand } from "./command.js";

export const stop: ControlCommand = {
  name: "stop",
  description: "Stop the running turn",
  lane: "control",
  needs: "member",
  async run({ bus, store, interrupts, jobs, command: { sender, chat }, order: ownOrder, batch }) {
    const inbox = bus.lane("inbox");
    // In this order, since a message leaves the inbox at the moment when its turn opens.
    const [waiting, { state, stopOrder }] = await Promise.all([inbox.backlog(chat.id), store.load(chat.id)]);
    const { turn, compaction } = state ?? {};
    const jobCount = (await jobs.list(chat.id)).length;
    const ofJobs = jobCount ? ` Still running: ${counted(jobCount, "job")}. /jobs shows and cancels jobs.` : "";
    const goesOn = (compaction?.commands.length ? " The compaction goes on." : "") + ofJobs;
    const nothing = goesOn ? `No turn is running.${goesOn}` : "Nothing is running.";
    let order = ownOrder;
    if (sender.role === "member") {
      if (!turn) return nothing;
      if (!turn.askerIds.includes(sender.id)) throw new CommandError("You can only stop a turn that you asked for.");
      // Other people's messages may be waiting behind it.
      order = Math.max(stopOrder, turn.order + 1);
    }
    batch.stopBefore(order);
    batch.afterCommit(() => interrupts.send({ chatId: chat.id, kind: "stop", order }));
    return turn || waiting ? `⏹ Stopped.${ofJobs}` : nothing;
  },
};
