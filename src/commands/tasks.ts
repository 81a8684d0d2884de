import { DeliveryStore } from "../../bots/store/delivery.js";
import { timeZoneOf } from "../chat/state.js";
import { formatTask, formatTasks } from "../schedule/task.js";
import { CommandError, type ControlCommand, refused } from "./command.js";

export const tasks: ControlCommand = {
  name: "tasks",
  argument: "cancel id",
  description: "List or cancel reminders and schedules",
  lane: "control",
  needs: "member",
  async run({ schedules, settings, store, state, command: { argument, chat, sender } }) {
    const timeZone = timeZoneOf(state, settings);
    // Nobody can write in a deleted topic, so its tasks are managed where they now arrive.
    const chatIds = [chat.id, ...(await new DeliveryStore(store.redis).reroutedTo(chat, await store.chatIds()))];
    if (/^(list)?$/i.test(argument)) {
      const all = (await Promise.all(chatIds.map((each) => schedules.list(each))))
        .flat()
        .sort((a, b) => a.next - b.next);
      return formatTasks(all, timeZone) + (all.length ? "\n/tasks cancel <id> cancels one." : "");
    }
    const id = argument.match(/^(?:cancel|delete|remove)\s+(\S+)$/i)?.[1];
    if (!id) throw new CommandError("Send /tasks, or /tasks cancel <id>.");
    for (const chatId of chatIds) {
      const task = await schedules.cancel(chatId, id, sender).catch(refused);
      if (task) return `Cancelled ${formatTask(task, timeZone)}`;
    }
    throw new CommandError("This chat has no task with that id. /tasks lists them.");
  },
};
