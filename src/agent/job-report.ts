// A job's end as the model is told of it.

import type { JobEnded } from "../../queue/messages.js";
import type { ChatTransaction } from "../chat/store/transaction.js";
import { enclose, escapeTags, frame } from "../context/frames.js";
import type { ModelProfile } from "../requests/profile.js";
import { fitText, nextPlace } from "./results.js";
import type { ToolServices } from "./run.js";

/** Enough for an answer, or for the end of a log. The chat pays for it with every later request. */
const MAX_OUTPUT_TOKENS = 1200;
const ADVICE = "The user has not seen this. Tell them the outcome, and go on with any work that waited for it.";

export async function appendJobReport(
  { chat, toolbox }: { chat: ChatTransaction } & ToolServices,
  { text, output, untrusted, sender }: JobEnded,
  { limits }: ModelProfile,
  joined?: true,
): Promise<void> {
  const room = Math.min(MAX_OUTPUT_TOKENS, limits.messageBudget);
  const { text: shown, wholeFile } = await fitText(nextPlace(chat, toolbox), output.toWellFormed(), room);
  const lines = [escapeTags(text), shown.trim() && frame("data", shown), ADVICE];
  const report = enclose("job", lines.filter(Boolean).join("\n"));
  chat.append({ kind: "aside", topic: "job", text: report, sender, untrusted, wholeFile, joined });
}
