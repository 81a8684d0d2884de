import { formatUsage } from "../usage/format.js";
import { type ControlCommand, refused } from "./command.js";
import { seesEverything } from "./format.js";

const DEFAULT_DAYS = 7;

export const usage: ControlCommand = {
  name: "usage",
  argument: "days",
  description: "Break the cost down by day, chat and purpose",
  lane: "control",
  needs: "guest",
  async run({ ledger, store, command }) {
    const days = command.argument ? Number(command.argument.replace(/\s*d(ays?)?$/i, "")) : DEFAULT_DAYS;
    const chatId = seesEverything(command) ? undefined : command.chat.id;
    const report = await ledger.report({ chatId, days }).catch(refused);
    return formatUsage(report, await store.titles(report.byChat.map((row) => row.chatId)));
  },
};
