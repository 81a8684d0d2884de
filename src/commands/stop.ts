import { CommandError, type ControlCommand } from "./command.js";

export const stop: ControlCommand = {
  name: "stop",
  description: "Stop the running turn",
  lane: "control",
  needs: "member",
  async run({ bus, store, interrupts, command: { sender, chat }, order: ownOrder, batch }) {
    const inbox = bus.lane("inbox");
    // In this order, since a message leaves the inbox at the moment when its turn opens.
    const [waiting, { state, stopOrder }] = await Promise.all([inbox.backlog(chat.id), store.load(chat.id)]);
    const { turn, compaction } = state ?? {};
    const nothing = compaction?.commands.length ? "No turn is running. The compaction goes on." : "Nothing is running.";
    let order = ownOrder;
    if (sender.role === "member") {
      if (!turn) return nothing;
      if (!turn.askerIds.includes(sender.id)) throw new CommandError("You can only stop a turn that you asked for.");
      // Other people's messages may be waiting behind it.
      order = Math.max(stopOrder, turn.order + 1);
    }
    batch.stopBefore(order);
    batch.afterCommit(() => interrupts.send({ chatId: chat.id, kind: "stop", order }));
    return turn || waiting ? "⏹ Stopped." : nothing;
  },
};
