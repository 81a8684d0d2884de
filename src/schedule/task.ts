import { localTime } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import { plainName } from "../attachments/frames.js";
import type { Task } from "./store.js";

const SHOWN_LENGTH = 200;

/** One line of plain text, which starts with the task's id. */
export function formatTask({ id, next, cron, text, chat, sender }: Task, timeZone: string): string {
  const repeats = cron === undefined ? "" : `, repeats "${cron}"`;
  const who = chat.kind === "group" ? `, set by ${plainName(sender.name)}` : "";
  return `${id}: ${localTime(next, timeZone)}${repeats}${who}: ${clip(oneLine(text), SHOWN_LENGTH)}`;
}

export function formatTasks(tasks: readonly Task[], timeZone: string): string {
  if (tasks.length === 0) return "This chat has no reminders or schedules.";
  return [`Next runs, in ${timeZone} time:`, ...tasks.map((task) => formatTask(task, timeZone))].join("\n");
}
