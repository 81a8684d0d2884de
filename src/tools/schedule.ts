import { z } from "zod";
import { addressesIn } from "../../common/addresses.js";
import { zonedTime, zoneName } from "../../common/dates.js";
import { visible } from "../../common/text.js";
import { findTimeZone } from "../../common/time-zones.js";
import { saysOnlyWhatWasAsked } from "../memory/notes/trust.js";
import { peopleFor } from "../schedule/mentions.js";
import type { Schedules } from "../schedule/schedules.js";
import { formatTask, formatTasks, termsOf } from "../schedule/task.js";
import { defineTool, type PreparedCall, says, type Tool, type ToolContext } from "./core/port.js";

const MAX_WHEN_LENGTH = 200;

const input = z.object({
  action: z.enum(["add", "list", "cancel"]),
  text: z.string().optional(),
  at: z.string().optional().describe("YYYY-MM-DD HH:MM"),
  in: z.string().optional().describe("e.g. 20m, 3d"),
  cron: z.string().optional().describe("5 fields"),
  until: z.string().optional().describe("cron's last day"),
  zone: z.string().optional(),
  for: z.array(z.string()).optional().describe("Names to ping"),
  id: z.string().optional(),
});
type Input = z.output<typeof input>;

async function prepareAdd(schedules: Schedules, given: Input, context: ToolContext): Promise<PreparedCall> {
  // Some models fill the fields that they do not use with empty strings.
  const [field, ...more] = (["at", "in", "cron"] as const).filter((name) => given[name]?.trim());
  if (field === undefined || more.length > 0) throw new Error("Give exactly one of `at`, `in` and `cron`.");
  const { text = "", [field]: time = "" } = given;
  const long = ([field, "until"] as const).find((name) => (given[name]?.length ?? 0) > MAX_WHEN_LENGTH);
  if (long) throw new Error(`\`${long}\` may have at most ${MAX_WHEN_LENGTH} characters.`);
  const until = given.until?.trim() || undefined;
  if (until && field !== "cron") throw new Error("`until` goes with `cron`.");
  const { callId, chat, asker, readUntrusted, untrustedInView, areGiven } = context;
  const ownZone = given.zone?.trim() ? await findTimeZone(given.zone) : undefined;
  const find = (name: string) => schedules.peopleNamed(chat.id, name);
  const mentions = chat.kind === "group" ? await peopleFor({ names: given.for, text, asker }, find) : undefined;
  const terms =
    [`${field} ${time}`, ownZone && zoneName(ownZone), until && `until ${until}`].filter(Boolean).join(", ") +
    termsOf({ mentions });
  // When a task runs, the addresses in its text are fetched without approval, so they are checked now.
  const asks = readUntrusted || (untrustedInView && !(await areGiven(addressesIn(text))));
  return {
    progress: "Scheduling a task",
    approval: asks ? { question: visible(`Schedule this task (${terms})?\n\n${text}`) } : undefined,
    async run() {
      const when = { at: { at: time }, in: { in: time }, cron: { cron: time } }[field];
      // An approved task is trusted, because the approver has read its text.
      const untrusted = untrustedInView && !asks && !(await saysOnlyWhatWasAsked(text, untrustedInView));
      const task = await schedules.add({
        callId,
        chat,
        sender: asker,
        text,
        when,
        untrusted,
        until,
        ownZone,
        mentions,
      });
      const next = zonedTime(task.next, ownZone ?? (await schedules.zoneOf(chat.id)));
      const unheard = mentions?.length === 0 ? ", and pings nobody" : "";
      return says(`Task ${task.id} is set${termsOf({ ...task, mentions })}${unheard}. Next run: ${next}.`);
    },
  };
}

async function prepareCancel(schedules: Schedules, { id }: Input, context: ToolContext): Promise<PreparedCall> {
  if (!id?.trim()) throw new Error("Give the task's `id`, as `list` shows it.");
  const { chat, asker, readUntrusted } = context;
  const task = await schedules.find(chat.id, id);
  const progress = "Cancelling a task";
  if (!task) return { progress, run: async () => says("This chat has no such task, or no longer.", { isError: true }) };
  const question = visible(`Cancel this task?\n\n${formatTask(task, await schedules.zoneOf(chat.id))}`);
  return {
    progress,
    approval: readUntrusted ? { question } : undefined,
    async run() {
      await schedules.cancel(chat.id, task.id, asker);
      return says(`Task ${task.id} is cancelled.`);
    },
  };
}

const prepareList = (schedules: Schedules, _: Input, { chat }: ToolContext): PreparedCall => ({
  progress: "Listing tasks",
  async run() {
    const tasks = await schedules.list(chat.id);
    const untrusted = tasks.some(({ untrusted }) => untrusted) || undefined;
    // `shows` marks this as local data, like a file, and not as something that the turn fetched.
    return says(formatTasks(tasks, await schedules.zoneOf(chat.id)), {
      source: "this chat's tasks",
      untrusted,
      shows: [],
    });
  },
});

const ACTIONS = { add: prepareAdd, list: prepareList, cancel: prepareCancel };

export const scheduleTool = (schedules: Schedules): Tool =>
  defineTool({
    name: "schedule",
    description:
      "Reminders and recurring tasks, in the chat's time or in zone. add takes text (sent to you when due) and one of at, in, cron. cancel takes id.",
    input,
    needs: "guest",
    isMemberTool: true,
    repeatable: true,
    prepare: (given, context) => ACTIONS[given.action](schedules, given, context),
  });
