// Extracts the searchable text of a transcript entry, and splits it into passages.

import { head } from "../../../common/text.js";
import { type Entry, RECALL_TOOL } from "../../context/entries.js";
import { withoutTags } from "../../context/frames.js";
import { textOf } from "../../context/messages.js";
import { provenanceOf } from "../../context/provenance.js";
import { isSilent } from "../../context/silence.js";

export const FORGOTTEN = "[forgotten]";
/** How far to look past either end of a passage, in case a fact was cut in two. */
export const OVERLAP_CHARS = 60;

/** A text up to this long is one passage, and so is always shown whole. */
const ORDINARY_CHARS = 700;
const PASSAGE_CHARS = 500;
const SEARCHED_RESULT_CHARS = 50_000;
const BREAKS = [/^.*(?:[.!?]\s|[。！？])/s, /^.*\n/s, /^.*[\s、，]/s];

export type EntryPosition = { session: number; seq: number };
export type Span = { start: number; end: number };
export type Said = { by: "user" | "assistant" | "tool"; speaker: string; text: string };

export const refOf = ({ session, seq }: EntryPosition): string => `${session}.${seq}`;

export function placeOf(ref: string): EntryPosition | undefined {
  const [, session, seq] = /^\s*#?(\d{1,9})\.(\d{1,12})\s*$/.exec(ref) ?? [];
  return session && seq ? { session: Number(session), seq: Number(seq) } : undefined;
}

export function saidIn(entry: Entry): Said | undefined {
  let said: Said | undefined;
  if (entry.kind === "user") said = { by: "user", speaker: entry.sender.name, text: entry.text };
  if (entry.kind === "assistant") said = { by: "assistant", speaker: "assistant", text: textOf(entry.content) };
  if (entry.kind === "result" && entry.tool !== RECALL_TOOL)
    said = { by: "tool", speaker: `${entry.tool} result`, text: textOf(entry.parts) };
  if (entry.kind === "aside" && entry.topic === "job")
    said = { by: "tool", speaker: "job result", text: withoutTags(entry.text) };
  return said?.text.trim() && !isSilent(said.text) ? said : undefined;
}

export const isUntrustedEntry = (entry: Entry): boolean => provenanceOf(entry).untrusted.length > 0;

/** Cuts a long text after a sentence where it can, else after a line or a word. */
export function split(text: string): Span[] {
  const spans: Span[] = [];
  let start = 0;
  while (text.length - start > ORDINARY_CHARS) {
    const window = head(text.slice(start), PASSAGE_CHARS);
    const lengths = BREAKS.map((pattern) => pattern.exec(window)?.[0].length ?? 0);
    const end = start + (lengths.find((length) => length > PASSAGE_CHARS / 3) ?? window.length);
    spans.push({ start, end });
    start = end;
  }
  return [...spans, { start, end: text.length }];
}

export const passagesOf = ({ by, text }: Said): Span[] =>
  split(by === "tool" ? head(text, SEARCHED_RESULT_CHARS) : text);
