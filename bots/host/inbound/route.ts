// Decides whether an event is a command, a message or a button press.
import type { Chat, CommandSpec } from "../../../queue/messages.js";
import { settingsOfGroup } from "../../port/groups.js";
import type { Access, PlatformEvent } from "../../port/host.js";
import { callsByName } from "./names.js";

export type Route =
  | { kind: "command"; name: string; argument: string; lane: CommandSpec["lane"] }
  | { kind: "message"; addressed: boolean }
  | { kind: "press"; action: string }
  | { kind: "ignore" };

const COMMAND = /^(?:@(\S+)\s+)?\/(\w{1,32})(?:@(\S+))?(?:\s|$)/;

/** A button whose action is a command acts as if that was typed, and so need not wait for a turn. */
function routeOfPress(action: string, commands: readonly CommandSpec[]): Route {
  const [whole = "", , name] = COMMAND.exec(action) ?? [];
  const command = commands.find((each) => each.name === name);
  if (!command) return { kind: "press", action };
  return { kind: "command", name: command.name, argument: action.slice(whole.length), lane: command.lane };
}

export function routeOf(event: PlatformEvent, botName: string, commands: readonly CommandSpec[]): Route {
  if (event.kind === "press") return routeOfPress(event.action, commands);
  const inPrivate = event.platformChat.kind === "private";
  const message: Route = { kind: "message", addressed: !event.passive && (inPrivate || event.addressed) };
  if (event.edited || event.forwardedFrom !== undefined) return message;

  const text = event.text.trim();
  const [whole, mention, word, suffix] = COMMAND.exec(text) ?? [];
  const isOurs = (name: string) => name.toLowerCase() === botName.toLowerCase();
  if (!whole || !word || (mention && !isOurs(mention))) return message;
  if (suffix && !isOurs(suffix)) return { kind: "ignore" };

  const name = word.toLowerCase();
  const lane = commands.find((command) => command.name === name)?.lane;
  // An unknown command may be for another bot if it is in a group, and is probably a caption if it comes with a file.
  const meantForUs = (inPrivate || suffix || name === "start") && event.files.length === 0;
  if (!lane && !meantForUs) return message;
  const argument = text.slice(whole.length).trim().replace(/\r\n?/g, "\n");
  return { kind: "command", name, argument, lane: lane ?? "control" };
}

/** Whether the event is for the bot whatever the settings say. */
export const isExplicit = (route: Route): boolean => route.kind !== "message" || route.addressed;

/** Whether the settings have this group talk answered, though it neither mentions the bot nor replies to it. */
export function isAnsweredBySettings(event: PlatformEvent, chat: Chat, { groups, names = [] }: Access): boolean {
  if (event.kind !== "message" || event.passive) return false;
  if (!settingsOfGroup(groups, chat.groupIds).requireMention) return true;
  return event.forwardedFrom === undefined && callsByName(event.text, names);
}
