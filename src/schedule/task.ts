import { z } from "zod";
import { localTime, zonedTime, zoneName } from "../../common/dates.js";
import { clip, oneLine } from "../../common/text.js";
import { plainName } from "../attachments/frames.js";
import { chatSchema, personSchema, senderSchema } from "../chat/state.js";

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
  /** A zone that was given with the task. It stays when the chat's changes. */
  ownZone: z.string().optional(),
  /** The wall time after which it runs no more. */
  until: z.number().optional(),
  /** See `DueTask.mentions`. */
  mentions: z.array(personSchema).optional(),
  /** For a reminder that was asked for as a delay. */
  delayMs: z.number().optional(),
  /** The system clock's time when the task was created, and when it last ran. */
  setAt: z.number().optional(),
  ranAt: z.number().optional(),
});
export type Task = z.output<typeof taskSchema>;

const SHOWN_LENGTH = 200;

/** Its end and whom it notifies, each after a comma. */
export function termsOf({ until, mentions = [] }: Pick<Task, "until" | "mentions">): string {
  const end = until === undefined ? "" : `, until ${localTime(until, "UTC").replace(" 23:59", "")}`;
  return end + (mentions.length ? `, for ${mentions.map(({ name }) => plainName(name)).join(" and ")}` : "");
}

/** One line of plain text, which starts with the task's id. */
export function formatTask(task: Task, timeZone: string): string {
  const { id, next, cron, text, chat, sender, ownZone = timeZone } = task;
  const when = ownZone === timeZone ? localTime(next, timeZone) : zonedTime(next, ownZone);
  const repeats = cron === undefined ? "" : `, repeats "${cron}"`;
  const who = chat.kind === "group" ? `, set by ${plainName(sender.name)}` : "";
  return `${id}: ${when}${repeats}${termsOf(task)}${who}: ${clip(oneLine(text), SHOWN_LENGTH)}`;
}

export function formatTasks(tasks: readonly Task[], timeZone: string): string {
  if (tasks.length === 0) return "This chat has no reminders or schedules.";
  return [`Next runs, in ${zoneName(timeZone)} time:`, ...tasks.map((task) => formatTask(task, timeZone))].join("\n");
}
