// Lays hits out for a reader who pays for every character.

import { DAY_MS } from "../../../common/dates.js";
import { clip, head, oneLine, tail } from "../../../common/text.js";
import { escapeTags } from "../../context/frames.js";
import { OVERLAP_CHARS, type EntryPosition as Place, refOf, type Span } from "../text/passages.js";

const MAX_NAME_CHARS = 32;
const MAX_COPIES = 3;

export type Excerpt = {
  /** A day, or a notes file. */
  heading: string;
  text: string;
  message?: Place & { start: number; speaker: string; isResult: boolean };
  isUntrusted?: boolean;
};

export const dayName = (day: number): string => new Date(day * DAY_MS).toISOString().slice(0, 10);

export function windowOf(text: string, { start, end }: Span): string {
  const before = start > OVERLAP_CHARS ? `…${tail(text.slice(0, start), OVERLAP_CHARS)}` : text.slice(0, start);
  const rest = text.slice(end);
  return before + text.slice(start, end) + (rest.length > OVERLAP_CHARS ? `${head(rest, OVERLAP_CHARS)}…` : rest);
}

const inOrder = ({ message: a }: Excerpt, { message: b }: Excerpt): number =>
  a && b ? a.session - b.session || a.seq - b.seq || a.start - b.start : 0;

/** A message that directly follows the one above it needs no ref of its own, and no name if it is by the same speaker. */
function section(heading: string, excerpts: Excerpt[]): string {
  const parts = excerpts.toSorted(inOrder).map(({ text, message }, at, sorted) => {
    if (!message) return `\n- ${text}`;
    const above = sorted[at - 1]?.message;
    const follows = above?.session === message.session && above.seq === message.seq - 1 && !message.isResult;
    if (follows && above.speaker === message.speaker) return ` / ${text}`;
    return `\n${follows ? "" : `#${refOf(message)} `}${message.speaker}: ${text}`;
  });
  return heading + parts.join("");
}

/** Takes excerpts, best first, while they fit. The text is safe to frame, and framing adds nothing to it. */
export function layOut(excerpts: Excerpt[], maxChars: number): { text: string; shown: Excerpt[] } {
  const sections = new Map<string, { excerpts: Excerpt[]; text: string }>();
  const copies = new Map<string, number>();
  const shown: Excerpt[] = [];
  let left = maxChars + 1;
  for (const given of excerpts) {
    const heading = escapeTags(oneLine(given.heading));
    const speaker = escapeTags(clip(oneLine(given.message?.speaker ?? ""), MAX_NAME_CHARS));
    const excerpt = {
      heading,
      text: escapeTags(oneLine(given.text)),
      message: given.message && { ...given.message, speaker },
    };
    const copy = (copies.get(excerpt.text) ?? 0) + 1;
    if (copy > MAX_COPIES || excerpt.text.length > left) continue;
    const old = sections.get(heading);
    const grown = [...(old?.excerpts ?? []), excerpt];
    const text = section(heading, grown);
    const cost = text.length - (old?.text.length ?? -1);
    if (cost > left) continue;
    left -= cost;
    sections.set(heading, { excerpts: grown, text });
    copies.set(excerpt.text, copy);
    shown.push(given);
  }
  return { text: [...sections.values()].map(({ text }) => text).join("\n"), shown };
}
