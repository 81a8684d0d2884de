// A digest replaces the summary when no model can write one. It holds the last summary, the users' own words, and the
// tool calls of the unfinished turn.
import { oneLine, shareOut } from "../../common/text.js";
import { withoutTags } from "./frames.js";
import { callsOf, textOf } from "./messages.js";
import { closesRequest, fitSummary, sectionsOf, writeSections } from "./summary.js";
import { abridge, textTokens } from "./tokens.js";
import type { Item } from "./view.js";

type List = { heading: string; note: string };

const MESSAGES: List = {
  heading: "## What the users wrote",
  note:
    "No summary could be written of this part, which is later than any section above. These messages were dealt " +
    "with at the time: keep to their rules, but do not do again what they ask. The replies and the tools' results " +
    "are left out, and […] marks a gap.",
};
const CALLS: List = {
  heading: "## Already done for the open request",
  note: "Do not repeat a call that changed something. The results are left out.",
};

const LEFT_OUT = /^\(Older lines left out: (\d+)\.\)$/m;
/** A line is left out rather than cut to less than this. */
const LEAST_LINE_TOKENS = 40;

function messageLines(items: readonly Item[]): string[] {
  return items.flatMap((item) => {
    if (item.kind !== "user") return [];
    const { sender, text } = item.entry;
    const words = oneLine(item.altered === "forgotten" ? withoutTags(textOf(item.parts)) : text);
    return words ? [`- ${sender.role} ${JSON.stringify(oneLine(sender.name))}: ${words}`] : [];
  });
}

function callLines(items: readonly Item[]): string[] {
  const failed = new Set(items.flatMap(({ entry }) => (entry.kind === "result" && entry.isError ? entry.callId : [])));
  return items
    .flatMap((item) => (item.kind === "assistant" ? callsOf(item.content) : []))
    .map(({ id, name, input }) => `- ${failed.has(id) ? "Failed" : "Done"}: ${name} ${JSON.stringify(input)}`);
}

/** The newest lines that fit. Short ones stay whole, and long ones keep their start and end. */
function fitLines(lines: string[], tokens: number): string[] {
  const size = (line: string) => textTokens(line) + 1;
  let room = tokens;
  const lastLeftOut = lines.findLastIndex((line) => {
    room -= Math.min(size(line), LEAST_LINE_TOKENS);
    return room < 0;
  });
  const kept = lines.slice(lastLeftOut + 1).map((text) => ({ text }));
  return shareOut(kept, tokens, size, ({ text }, share) => abridge(text, share - 1, " […] "));
}

/** `earlier` is the same list in the last digest. */
function writeList({ heading, note }: List, earlier: string, added: string[], tokens: number): string {
  const lines = [...earlier.split("\n").filter((line) => line.startsWith("- ")), ...added];
  const kept = fitLines(lines, tokens - textTokens(`${heading} ${note} (Older lines left out: 1000.)`));
  const leftOut = Number(LEFT_OUT.exec(earlier)?.[1] ?? 0) + lines.length - kept.length;
  if (!kept.length && !leftOut) return "";
  return [heading, note, ...(leftOut ? [`(Older lines left out: ${leftOut}.)`] : []), ...kept].join("\n");
}

/**
 * `earlier` is the last summary, which may be a digest itself. It and the messages get `tokens` each, and the calls
 * half of that. The open request is not among the messages, since it is carried whole.
 */
export function writeDigest(earlier: string, items: readonly Item[], tokens: number): string {
  const sections = sectionsOf(earlier);
  const bodyOf = (list: List) => sections.find(({ heading }) => heading === list.heading)?.body ?? "";
  const summary = sections.filter(({ heading }) => heading !== MESSAGES.heading && heading !== CALLS.heading);
  const openFrom = items.findLastIndex(closesRequest) + 1;
  return [
    fitSummary(writeSections(summary), tokens),
    writeList(MESSAGES, bodyOf(MESSAGES), messageLines(items.slice(0, openFrom)), tokens),
    writeList(CALLS, openFrom ? "" : bodyOf(CALLS), callLines(items.slice(openFrom)), tokens / 2),
  ]
    .filter(Boolean)
    .join("\n\n");
}
