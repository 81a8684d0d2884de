import { isAtLeast } from "../../queue/messages.js";
import { formatTask, formatTasks } from "../schedule/format.js";
import { CommandError, type ControlCommand, refused } from "./command.js";

export const tasks: ControlCommand = {
  name: "tasks",
  argument: "cancel id",
  description: "List or cancel reminders and schedules",
  lane: "control",
  needs: "member",
  async run({ runtime: { schedules, settings }, command: { argument, chat, sender } }) {
    const timeZone = settings.agents.defaults.userTimezone;
    if (/^(list)?$/i.test(argument)) {
      const all = await schedules.list(chat.id);
      return formatTasks(all, timeZone) + (all.length ? "\n/tasks cancel <id> cancels one." : "");
    }
    const id = argument.match(/^(?:cancel|delete|remove)\s+(\S+)$/i)?.[1];
    if (!id) throw new CommandError("Send /tasks, or /tasks cancel <id>.");
    if (!isAtLeast(sender.role, "guest")) throw new CommandError("Only users on the allow list can cancel a task.");
    const task = await schedules.cancel(chat.id, id, sender).catch(refused);
    if (!task) throw new CommandError("This chat has no task with that id. /tasks lists them.");
    return `Cancelled ${formatTask(task, timeZone)}`;
  },
};
