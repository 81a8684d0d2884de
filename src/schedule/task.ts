import { z } from "zod";
import { localTime } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import { plainName } from "../attachments/frames.js";
import { chatSchema, senderSchema } from "../chat/state.js";

export const taskSchema = z.object({
  id: z.string(),
  chat: chatSchema,
  sender: senderSchema,
  text: z.string(),
  /** See `DueTask.untrusted`. */
  untrusted: z.boolean().optional(),
  /** The earliest run that is not yet in the inbox, in epoch milliseconds. */
  next: z.number(),
  /** Unset for a task that runs once. */
  cron: z.string().optional(),
  /** The time zone in which `next` was computed from `cron`. */
  timeZone: z.string().optional(),
  /** For a reminder that was asked for as a delay. */
  delayMs: z.number().optional(),
  /** The system clock's time when the task was created, and when it last ran. */
  setAt: z.number().optional(),
  ranAt: z.number().optional(),
});
export type Task = z.output<typeof taskSchema>;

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
