// A job's end as the model is told of it.

import { zonedTime } from "../../common/dates.js";
import type { JobEnded } from "../../queue/messages.js";
import { timeZoneOf } from "../chat/state.js";
import type { ApplyContext } from "../compaction/apply.js";
import { enclose, escapeTags, frame } from "../context/frames.js";
import { scrubSince } from "../memory/forget/scrub.js";
import type { ModelProfile } from "../requests/profile.js";
import { fitText, nextPlace } from "./results.js";
import type { ToolServices } from "./run.js";

/** Enough for an answer, or for the end of a log. The chat pays for it with every later request. */
const MAX_OUTPUT_TOKENS = 1200;
const ADVICE =
  "The user has not seen this: tell them the outcome. Go on with work that waited for it, if they still want that. " +
  "Do not start a failed job again unchanged.";

export async function appendJobReport(
  { chat, toolbox, memory, settings }: ApplyContext & ToolServices,
  { text, output, untrusted, sender, startedAt }: JobEnded,
  { limits }: ModelProfile,
  joined?: true,
): Promise<void> {
  const forgotten = await memory.forgotten(chat.workspace, chat.id);
  const scrub = (words: string) => scrubSince(forgotten, startedAt, words.toWellFormed());
  const room = Math.min(MAX_OUTPUT_TOKENS, limits.messageBudget);
  const { text: shown, wholeFile } = await fitText(nextPlace(chat, toolbox), scrub(output), room);
  const now = `It is now ${zonedTime(Date.now(), timeZoneOf(chat.state, settings))}.`;
  const lines = [escapeTags(scrub(text)), shown.trim() && frame("data", shown), `${now} ${ADVICE}`];
  const report = enclose("job", lines.filter(Boolean).join("\n"));
  chat.append({ kind: "aside", topic: "job", text: report, sender, untrusted, wholeFile, joined });
}
