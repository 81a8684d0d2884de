// What stands in for a summary when no model can write one: the last summary, and the users' own words.
import { shareOut } from "./share.js";
import { fitSummary, sectionsOf, writeSections } from "./summary.js";
import { oneLine } from "./text.js";
import { abridge, textTokens } from "./tokens.js";
import type { Item } from "./view.js";

const HEADING = "## What the users wrote";
const NOTE =
  "No summary could be written of this part. These are the users' messages, oldest first, with […] where one is " +
  "shortened. The assistant's replies and the tools' results are left out.";
const LEFT_OUT = /^\(Older messages left out: (\d+)\.\)$/m;
/** A message is left out rather than cut to less than this. */
const LEAST_MESSAGE_TOKENS = 40;
const FRAME_TOKENS = textTokens(HEADING + NOTE) + 20;

function linesOf(items: readonly Item[]): string[] {
  return items.flatMap((item) => {
    if (item.kind !== "user" || item.altered === "forgotten" || !item.entry.text.trim()) return [];
    const { name, role } = item.entry.sender;
    return [`- ${oneLine(name)} (${role}): ${oneLine(item.entry.text)}`];
  });
}

/** The newest lines that fit. Short ones stay whole, and long ones keep their start and end. */
function fitLines(lines: string[], tokens: number): string[] {
  const size = (line: string) => textTokens(line) + 1;
  let room = tokens;
  const lastLeftOut = lines.findLastIndex((line) => {
    room -= Math.min(size(line), LEAST_MESSAGE_TOKENS);
    return room < 0;
  });
  const kept = lines.slice(lastLeftOut + 1).map((text) => ({ text }));
  return shareOut(kept, tokens, size, ({ text }, share) => abridge(text, share - 1, " […] "));
}

/** `earlier` is the last summary, which may be a digest itself. It and the messages get `tokens` each. */
export function writeDigest(earlier: string, items: readonly Item[], tokens: number): string {
  const sections = sectionsOf(earlier);
  const quoted = sections.find(({ heading }) => heading === HEADING)?.body ?? "";
  const summary = fitSummary(writeSections(sections.filter(({ heading }) => heading !== HEADING)), tokens);
  const lines = [...quoted.split("\n").filter((line) => line.startsWith("- ")), ...linesOf(items)];
  const kept = fitLines(lines, tokens - FRAME_TOKENS);
  const leftOut = Number(LEFT_OUT.exec(quoted)?.[1] ?? 0) + lines.length - kept.length;
  const words = [HEADING, NOTE, ...(leftOut ? [`(Older messages left out: ${leftOut}.)`] : []), ...kept];
  return `${summary}\n\n${words.join("\n")}`.trim();
}
