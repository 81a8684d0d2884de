// Builds the stored summary: the model's text, cut to its budget, plus the open request and the identifiers.

import { sum } from "../../common/compute.js";
import { counted } from "../../common/format.js";
import { clip, shareOut } from "../../common/text.js";
import type { Compaction } from "./entries.js";
import { enclose, frame, framesIn } from "./frames.js";
import { HEADINGS } from "./headings.js";
import { identifierLine } from "./identifiers.js";
import { callsOf, textOf, textPart } from "./messages.js";
import { abridge, blockTokens, headTokens, textTokens } from "./tokens.js";
import type { Item, SummaryItem, View } from "./view.js";

const MAX_SUMMARY_CHARS = 16_000;

const BACKGROUND =
  "The earlier conversation, compacted. This is background, not a new request: answer the newest message. " +
  "If you have the recall tool, it has the exact words.";
const SOME_IDENTIFIERS = "recall finds any others.";
const OPEN_REQUEST = "Asked, and not yet fully answered, where the messages below begin.";

export type Carried = Pick<Compaction, "request" | "media" | "identifiers">;

/** The model's part of a summary, less what has been forgotten since. */
export const shownSummary = ({ entry, parts, altered }: SummaryItem): string =>
  altered === "forgotten" ? (framesIn(textOf(parts), "summary")[0]?.body ?? "") : entry.summary;

/** The request that a summary carries, less what has been forgotten since. */
export function carriedRequest({ entry, parts, altered }: SummaryItem): string {
  if (altered !== "forgotten") return entry.request;
  const shown = new Set(textOf(parts).split("\n"));
  return entry.request
    .split("\n")
    .filter((line) => shown.has(line))
    .join("\n");
}

export const closesRequest = (item: Item): boolean =>
  item.kind === "assistant" ? !callsOf(item.content).length : item.kind === "aside" && item.entry.topic === "stopped";

/** The messages before the cut that no finished reply has answered, word for word. */
export function openRequest(view: View, keepFrom: number, tokens: number): Omit<Carried, "identifiers"> {
  const before = view.items.filter(({ seq }) => seq < keepFrom);
  const closedAt = before.findLastIndex(closesRequest);
  const { summary } = view;
  const inherits = closedAt < 0 && summary?.entry.request;
  const inherited = inherits ? [textPart(carriedRequest(summary)), ...summary.parts.slice(1)] : [];
  const asked = before.slice(closedAt + 1).flatMap((item) => (item.kind === "user" ? item.parts : []));
  const parts = [...inherited, ...asked];

  const request = abridge(textOf(parts), tokens, "\n[… recall finds the rest …]\n");
  let room = tokens - textTokens(request);
  const attached = parts.filter(({ type }) => type !== "text");
  const media = attached.toReversed().filter((part) => {
    room -= blockTokens(part);
    return room >= 0;
  });
  const lost = attached.length - media.length;
  const note = lost > 0 ? `\n[No room for ${counted(lost, "earlier attachment")}. If needed, ask for it again.]` : "";
  return { request: request + note, media: media.reverse() };
}

type Section = { heading: string; body: string };

/** Text before the first heading has an empty one. */
export function sectionsOf(summary: string): Section[] {
  return summary.split(/^(?=## )/m).map((section) => {
    const heading = section.match(/^## .{0,120}/u)?.[0] ?? "";
    return { heading: heading.trim(), body: section.slice(heading.length).trim() };
  });
}

export const writeSections = (sections: Section[]): string =>
  sections
    .map(({ heading, body }) => `${heading}\n${body}`.trim())
    .filter(Boolean)
    .join("\n\n");

function fitSections(
  sections: Section[],
  budget: number,
  size: (text: string) => number,
  shorten: (text: string, room: number) => string,
): Section[] {
  const room = budget - sum(sections, ({ heading }) => size(`${heading}\n\n\n`));
  const texts = sections.map(({ body }) => ({ text: body }));
  const bodies = shareOut(texts, room, size, ({ text }, share) => (size(text) <= share ? text : shorten(text, share)));
  return sections.map(({ heading }, index) => ({ heading, body: bodies[index] ?? "" }));
}

/** Cuts within sections, so that the last heading survives a long first one. */
export function fitSummary(summary: string, tokens: number): string {
  const sections = sectionsOf(summary.toWellFormed().replaceAll("\r\n", "\n"));
  const byChars = fitSections(sections, MAX_SUMMARY_CHARS, (text) => text.length, clip);
  const byTokens = fitSections(byChars, tokens, textTokens, (text, room) => `${headTokens(text, room - 2)}…`);
  return headTokens(clip(writeSections(byTokens), MAX_SUMMARY_CHARS), tokens);
}

/** True if it holds only headings, "none" or a silence marker. */
export const isEmptySummary = (summary: string): boolean =>
  sectionsOf(summary).every(({ body }) => /^[\s\p{P}]*(none|no_reply)?$/iu.test(body.replace(/\p{P}{1,9}$/u, "")));

export function assemble(summary: string, { request, identifiers }: Carried): string {
  const lines = identifiers.map(identifierLine).join("\n");
  const frames = [frame("summary", summary, { note: BACKGROUND })];
  if (identifiers.length) frames.push(frame("identifiers", lines, { note: SOME_IDENTIFIERS }));
  if (request) frames.push(enclose("open-request", request, { note: OPEN_REQUEST }));
  return frames.join("\n");
}

function sectionsNamed(names: readonly string[]): string {
  const list = names.map((name) => `"${name}"`).join(", ");
  return names.length > 1 ? `the sections ${list} are` : `the section ${list} is`;
}

/** Lists the faults of `text`, the summary as it would be stored. `summary` is the part that the model wrote. */
export function audit(text: string, summary: string, { request, identifiers }: Carried): string[] {
  const sections = sectionsOf(summary);
  const isFilled = (name: string) => sections.some(({ heading, body }) => body && heading === `## ${name}`);
  const unfilled = HEADINGS.filter((name) => !isFilled(name));
  return [
    ...(unfilled.length ? [`${sectionsNamed(unfilled)} missing or empty`] : []),
    ...(text.includes(request) ? [] : ["the open request is missing"]),
    ...identifiers.filter((each) => !text.includes(each.text)).map(() => "an identifier is missing"),
  ];
}
