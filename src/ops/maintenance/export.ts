// Exports transcripts as JSONL, Markdown or text, a page at a time.

import { escapeControls } from "../../../bots/terminal/text.js";
import { localTime, zoneName } from "../../../common/dates.js";
import { oneLine } from "../../../common/text.js";
import type { Chat } from "../../../queue/messages.js";
import { OVERHEARD, pagesOf, type SessionLog, type Stretch, type Transcripts } from "../../chat/transcripts.js";
import type { Entry } from "../../context/entries.js";
import { withoutTags } from "../../context/frames.js";
import type { AssistantBlock, Part } from "../../context/messages.js";
import { retractedBy } from "../../context/retracted.js";

export type ExportedStretch = Stretch & Pick<SessionLog, "retracted">;
export type ExportFormat = "jsonl" | "markdown" | "text";

/** JSON that is safe to print: it also escapes the control and text-direction characters that JSON allows raw. */
export const escapedJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

function describe(block: Part | AssistantBlock): string[] {
  if (block.type === "text") return [block.text];
  if (block.type === "call") return [`[calls ${block.name} ${JSON.stringify(block.input)}]`];
  return "file" in block ? [`[${block.type}: media/${block.file}]`] : [];
}

/** Undefined for an entry that only changes what the model is shown. */
function readable(entry: Entry): { by: string; lines: string[] } | undefined {
  switch (entry.kind) {
    case "user": {
      const attached = (entry.files ?? []).map((file) => `[attached: media/${file}]`);
      return { by: `${entry.sender.name} (${entry.sender.role})`, lines: [entry.text, ...attached] };
    }
    case "assistant":
      return { by: "besom", lines: entry.content.flatMap(describe) };
    case "result":
      return { by: `${entry.isError ? "Error" : "Result"} of ${entry.tool}`, lines: entry.parts.flatMap(describe) };
    case "aside":
      return { by: `Aside (${entry.topic})`, lines: [withoutTags(entry.text)] };
    case "compaction":
      return { by: `Compaction (${entry.reason})`, lines: [entry.summary] };
    case "undo":
      return { by: "Compaction undone", lines: [] };
    case "retraction":
      return { by: `/${entry.reason}, back to entry ${entry.from}`, lines: [] };
    default:
      entry.kind satisfies "prefix" | "projection";
      return undefined;
  }
}

const prefixed = (prefix: string, text: string): string => prefix + text.replaceAll("\n", `\n${prefix}`);
const inline = (text: string): string => oneLine(text).replace(/[\\`*_<[\]#]/g, "\\$&");

/** Quotes a message, so that it cannot fake a heading. One that could hold HTML or an image gets a code fence. */
function quoted(text: string): string {
  if (!/<|!\[/.test(text)) return prefixed("> ", text);
  let longest = 2;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

function render(entry: Entry, { session, retracted }: ExportedStretch, format: ExportFormat, timeZone: string): string {
  const takenBackBy = retractedBy(retracted, entry);
  if (format === "jsonl") return `${escapedJson({ session, ...entry, takenBackBy })}\n`;
  const shown = readable(entry);
  if (!shown) return "";
  const label = takenBackBy ? ` · taken back by /${takenBackBy}` : "";
  const heading = `${oneLine(shown.by)} · ${localTime(entry.at, timeZone)} · ${session}.${entry.seq}${label}`;
  const body = shown.lines.join("\n").replaceAll("\r\n", "\n");
  const [top, indented] =
    format === "markdown" ? [`### ${inline(heading)}\n`, quoted(body)] : [heading, prefixed("  ", body)];
  return escapeControls(body ? `${top}\n${indented}\n\n` : `${top}\n\n`);
}

export async function* exportChat(
  transcripts: Pick<Transcripts, "read">,
  chat: Chat,
  stretches: readonly ExportedStretch[],
  { format, timeZone }: { format: ExportFormat; timeZone: string },
): AsyncGenerator<string> {
  if (format === "markdown")
    yield escapeControls(
      `# ${inline(chat.title || chat.id)}\n\nChat ${chat.id}. Times are in ${zoneName(timeZone)}.\n\n`,
    );
  for (const stretch of stretches) {
    const { session } = stretch;
    if (format === "markdown") yield `## ${session === OVERHEARD ? "Overheard" : `Session ${session}`}\n\n`;
    for await (const page of pagesOf(transcripts, chat.id, stretch)) {
      yield page.map((entry) => render(entry, stretch, format, timeZone)).join("");
    }
  }
}
