// /usage and /budget.
import { formatCost, formatDollars, formatUsage } from "../usage/format.js";
import { CommandError, type ControlCommand, refused } from "./command.js";
import { seesEverything } from "./format.js";

const DEFAULT_DAYS = 7;

export const usage: ControlCommand = {
  name: "usage",
  argument: "days",
  description: "Break the cost down by day, chat and purpose",
  lane: "control",
  needs: "guest",
  async run({ runtime, command }) {
    const days = command.argument ? Number(command.argument.replace(/\s*d(ays?)?$/i, "")) : DEFAULT_DAYS;
    const chatId = seesEverything(command) ? undefined : command.chat.id;
    const report = await runtime.ledger.report({ chatId, days }).catch(refused);
    return formatUsage(report, await runtime.store.titles(report.byChat.map((row) => row.chatId)));
  },
};

export const budget: ControlCommand = {
  name: "budget",
  argument: "dollars",
  description: "Show or set today's spending cap",
  lane: "control",
  needs: "owner",
  async run({ runtime: { ledger }, command: { argument } }) {
    if (argument) {
      const [, guests, amount] =
        argument.match(/^(guests?\s+)?\$?\s*(\d+(?:\.\d{1,4})?)\s*(?:\$|usd|dollars?)?$/i) ?? [];
      if (!amount) throw new CommandError("Send /budget 30 or /budget guests 2.50, with a point before any cents.");
      await ledger.raise({ dollars: Number(amount), guests: Boolean(guests) }).catch(refused);
    }
    const [{ dailyUsd, guestDailyUsd }, today] = await Promise.all([ledger.caps(), ledger.today()]);
    const caps = `${formatDollars(dailyUsd)} overall, and ${formatDollars(guestDailyUsd)} for each user who is no owner (${formatDollars(dailyUsd / 2)} for all of them together)`;
    return `💰 Today's caps: ${caps}. Spent so far: ${formatCost(today)}.`;
  },
};
