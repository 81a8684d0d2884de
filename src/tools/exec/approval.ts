import { clip, visible } from "../../../common/text.js";
import type { Approval } from "../core/port.js";
import { type Access, describeAccess, describeExtras } from "./access.js";
import { prefixesOf, reachesOut } from "./any-arguments.js";

/** With the rest of the question, it fits in one message on every platform. */
const MAX_SHOWN_CHARACTERS = 1700;
const MAX_ACCESS_CHARACTERS = 600;

export function askAbout(command: string, access: Access): Approval {
  const shown = visible(command);
  const extras = describeExtras(access);
  const limit = MAX_SHOWN_CHARACTERS - Math.min(extras.length, MAX_ACCESS_CHARACTERS);
  if (shown.length > limit)
    throw new Error(`The command is too long to show for approval: the limit is ${limit} characters.`);
  const lines = command.split("\n").length;
  const reach = clip(describeAccess(access, "user"), MAX_ACCESS_CHARACTERS);
  // An allowance names what the command could reach, so it does not cover a run that can reach more.
  const scope = access.reach + (extras && ` with ${extras}`);
  return {
    // The command comes last, so that none of it can pass for besom's own words.
    question: `Run this command${lines > 1 ? ` of ${lines} lines` : ""}? ${reach}\n\n${shown}`,
    standing: `${scope}: ${command}`,
    wider: prefixesOf(command).map((prefix) => ({
      label: `${prefix} …`,
      standing: `any arguments, ${scope}: ${prefix} …`,
    })),
    reachesOut: reachesOut(command),
    command,
  };
}
