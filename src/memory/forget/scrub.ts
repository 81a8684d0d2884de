// Removes forgotten text from the model's view. The transcript is not changed.

import { yieldPeriodically } from "../../../common/wait.js";
import type { Entry, Replacement } from "../../context/entries.js";
import { HEADINGS } from "../../context/headings.js";
import type { AssistantBlock, Part } from "../../context/messages.js";
import type { View } from "../../context/view.js";
import { FORGOTTEN, split } from "../text/passages.js";
import type { Forgotten } from "./forgotten.js";
import { sentences } from "./text.js";

type Hides = (text: string) => boolean;

/** Frame tags and summary headings are written by besom, so they are never removed. */
const OWN_LINE = new RegExp(`^</?besom-|^## (?:${HEADINGS.join("|")})$`);

/** Tag attributes that came from a message: a file's name or path, a thread's title, or a quote's or forward's author. */
const GIVEN_NAME = /(?<= (?:name|path|of|forwarded-from|thread)=")[^"]+/g;

const blank = (text: string): string => text.replace(/\S(?:.*\S)?/s, FORGOTTEN);

/** Blanks the matching sentences, or the whole passage if the remaining sentences still match together. */
function scrubPassage(passage: string, hides: Hides): string {
  if (!passage.trim() || !hides(passage)) return passage;
  let from = 0;
  const pieces = sentences(passage).flatMap((sentence) => {
    const start = passage.indexOf(sentence, from);
    const gap = passage.slice(from, start);
    from = start + sentence.length;
    return [gap, hides(sentence) ? blank(sentence) : sentence];
  });
  const rest = pieces.join("") + passage.slice(from);
  return hides(rest) ? blank(passage) : rest;
}

/** Replaces each hidden sentence with "[forgotten]". */
export function scrubText(text: string, hides: Hides): string {
  if (!hides(text)) return text;
  const scrub = (line: string): string =>
    OWN_LINE.test(line)
      ? line.replace(GIVEN_NAME, (name) => (hides(name) || hides(name.replaceAll("_", " ")) ? FORGOTTEN : name))
      : split(line)
          .map(({ start, end }) => scrubPassage(line.slice(start, end), hides))
          .join("");
  return text.split("\n").map(scrub).join("\n");
}

/** For what a job that began at `startedAt` has to show. */
export const scrubSince = (forgotten: Forgotten, startedAt: number, text: string): string =>
  scrubText(text, (part) => forgotten.hidesSince(startedAt, part));

/** For a quote of unknown age that nobody chose to show the model. It must not bring back what was forgotten. */
export const scrubQuoted = (forgotten: Forgotten, text: string): string =>
  scrubText(text, (part) => forgotten.hidesFrom(0, part));

function scrubBlock<Block extends Part | AssistantBlock>(block: Block, hides: Hides): Block {
  if (block.type === "call") {
    const revive = (_name: string, value: unknown) => (typeof value === "string" ? scrubText(value, hides) : value);
    return { ...block, input: JSON.parse(JSON.stringify(block.input), revive) };
  }
  if (block.type === "document" && hides(block.name)) return { ...block, name: FORGOTTEN };
  if (block.type !== "text") return block;
  const text = scrubText(block.text, hides);
  // `native` is the provider's copy of the old text, and would be sent instead of the scrubbed one.
  return text === block.text ? block : { ...block, text, native: undefined };
}

/** The readable strings in a provider's native block: a search's query, result titles, addresses and citations. */
function readableIn(data: unknown): string[] {
  if (typeof data === "string") return [data];
  if (typeof data !== "object" || !data) return [];
  return Object.entries(data).flatMap(([field, value]) =>
    /^encrypted|(?:^|_)id$|^type$/.test(field) ? [] : readableIn(value),
  );
}

/** A provider's search results are encrypted and cannot be edited, so a match removes the search and its citations. */
function withoutSearch(content: AssistantBlock[], hides: Hides): AssistantBlock[] {
  const holds = (block: AssistantBlock): boolean =>
    (block.type === "native" || block.type === "text") && readableIn(block.native?.data).some(hides);
  if (!content.some(holds)) return content;
  const rest = content.flatMap((block): AssistantBlock[] => {
    if (block.type === "native") return [];
    return [block.type === "text" ? { ...block, native: undefined } : block];
  });
  return rest.some(({ type }) => type !== "thinking") ? rest : [{ type: "text", text: FORGOTTEN }];
}

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

export async function planForgetting(
  { summary, items }: View,
  hides: (entry: Entry, text: string) => boolean,
): Promise<Replacement[]> {
  const yieldIfDue = yieldPeriodically();
  const replacements: Replacement[] = [];
  for (const item of summary ? [summary, ...items] : items) {
    const { seq, entry } = item;
    const isHidden = (text: string): boolean => hides(entry, text);
    if (item.kind === "assistant") {
      const content = withoutSearch(item.content, isHidden).map((block) => scrubBlock(block, isHidden));
      if (differ(content, item.content)) replacements.push({ seq, parts: [], content, how: "forgotten" });
    } else {
      const parts = item.parts.map((part) => scrubBlock(part, isHidden));
      const hidesSource = (item.kind === "result" && isHidden(item.entry.source ?? "")) || undefined;
      if (hidesSource || differ(parts, item.parts)) replacements.push({ seq, parts, hidesSource, how: "forgotten" });
    }
    await yieldIfDue();
  }
  return replacements;
}
