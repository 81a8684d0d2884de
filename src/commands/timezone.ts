import { zoneName } from "../../common/dates.js";
import { counted } from "../../common/format.js";
import { describeZone, findTimeZone } from "../../common/time-zones.js";
import { timeZoneOf } from "../chat/state.js";
import type { Task } from "../schedule/task.js";
import { refused, type WriterCommand } from "./command.js";

const USAGE = "/timezone Seoul, Europe/Paris or UTC+9 sets it, and /timezone default goes back.";

function effectOn(tasks: readonly Task[]): string[] {
  const moving = tasks.filter(({ cron, ownZone }) => cron !== undefined && ownZone === undefined).length;
  const staying = tasks.length - moving;
  return [
    ...(moving ? [`${counted(moving, "recurring task")} will run at the same time of day in the new zone.`] : []),
    ...(staying ? [`${counted(staying, "task")} set for one moment, or in a zone of its own, will not move.`] : []),
    ...(tasks.length ? ["/tasks shows the times."] : []),
  ];
}

export const timezone: WriterCommand = {
  name: "timezone",
  argument: "zone",
  description: "Show or set this chat's time zone",
  lane: "inbox",
  needs: "guest",
  needsInGroup: "owner",
  async run({ chat, settings, schedules, bus }, { argument }) {
    const { state } = chat;
    const before = timeZoneOf(state, settings);
    if (!argument) return `🕒 This chat's time zone is ${describeZone(before)}. ${USAGE}`;
    state.timeZone = /^(default|reset)[.!]?$/i.test(argument) ? undefined : await findTimeZone(argument).catch(refused);
    const zone = timeZoneOf(state, settings);
    chat.stage(bus.lane("schedule"), "changed");
    return [
      `🕒 This chat's time zone is ${describeZone(zone)}.`,
      ...(zoneName(zone) === zone ? [] : ["An offset does not follow summer time; a city does."]),
      ...(zone === before ? [] : effectOn(await schedules.list(chat.id))),
    ].join(" ");
  },
};
