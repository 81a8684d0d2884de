import { randomUUID } from "node:crypto";
import { isAtLeast, lesserRole, type Sender } from "../../queue/messages.js";
import { plain } from "../chat/store/batch.js";
import type { Exchange } from "../context/exchange.js";
import { refreshPrefix } from "../requests/prefix.js";
import { profileOf } from "../requests/profile.js";
import { type CommandContext, CommandError, type WriterCommand } from "./command.js";
import { askersOf, isDueTask, retract, wordsOf } from "./retract.js";

/** Whoever sends `/retry`, the words run with the rights that they had, or with less if their sender has lost some. */
async function askerOf({ chat, roleNow }: CommandContext, exchange: Exchange): Promise<Sender> {
  let least: Sender | undefined;
  for (const sender of askersOf(exchange)) {
    const now = await roleNow(sender, chat.state.chat);
    if (!now) throw new CommandError("Whoever asked that is no longer let in, so it is not run again.");
    const role = lesserRole(now, sender.role);
    if (!least || isAtLeast(least.role, role)) least = { ...sender, role };
  }
  if (!least) throw new CommandError("It is not known who asked that, so it is not run again.");
  return least;
}

export const retry: WriterCommand = {
  name: "retry",
  description: "Answer the last message again",
  lane: "inbox",
  needs: "member",
  async run(context, command) {
    const { chat } = context;
    const { exchange, name, remarks } = await retract(context, command, "retry", (each) => askerOf(context, each));
    const { opener, asks } = exchange;
    const asker = await askerOf(context, exchange);
    const task = isDueTask(opener) ? { text: wordsOf(opener), untrusted: Boolean(opener.entry.untrusted) } : undefined;
    await refreshPrefix(context, await profileOf(context, chat.state));
    const { id, address } = command;
    chat.state.turn = {
      id: randomUUID(),
      phase: { kind: "model" },
      order: chat.lease.items.find(({ value }) => value === command)?.order ?? 0,
      address,
      asker,
      askerIds: [...new Set(askersOf(exchange).map((sender) => sender.id))],
      settles: [id],
      purpose: task ? "schedule" : "reply",
      task,
      startedAt: Date.now(),
      steps: 0,
      recoveries: 0,
      readUntrusted: asks.some(({ kind, entry }) => kind === "aside" && entry.untrusted),
    };
    chat.state.payer = asker;
    chat.state.activeAt = Date.now();
    chat.say(address, { ...plain([`🔄 Answering again: ${name}.`, ...remarks].join("\n\n")), silent: true });
    return undefined;
  },
};
