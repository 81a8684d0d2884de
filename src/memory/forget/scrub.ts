// Taking what was forgotten out of the model's view. The transcript stays as it is.

import { pacer } from "../../common/pace.js";
import type { Entry, Replacement } from "../../context/entries.js";
import { HEADINGS } from "../../context/headings.js";
import type { View } from "../../context/view.js";
import type { AssistantBlock, Part } from "../../model/port.js";
import { FORGOTTEN, split } from "../passages.js";
import { sentences } from "./text.js";

type Hides = (text: string) => boolean;

/** Frames and a summary's headings are besom's own, and stay. */
const OWN_LINE = new RegExp(`^</?besom-|^## (?:${HEADINGS.join("|")})$`);

const blank = (text: string): string => text.replace(/\S(?:.*\S)?/s, FORGOTTEN);

/** Only the sentences that give it away, unless the rest of them together still do. */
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

/** Puts a mark in place of each sentence that is hidden. */
export function scrubText(text: string, hides: Hides): string {
  if (!hides(text)) return text;
  const scrub = (line: string): string =>
    OWN_LINE.test(line)
      ? line
      : split(line)
          .map(({ start, end }) => scrubPassage(line.slice(start, end), hides))
          .join("");
  return text.split("\n").map(scrub).join("\n");
}

function scrubBlock<Block extends Part | AssistantBlock>(block: Block, hides: Hides): Block {
  if (block.type === "call") {
    const revive = (_name: string, value: unknown) => (typeof value === "string" ? scrubText(value, hides) : value);
    return { ...block, input: JSON.parse(JSON.stringify(block.input), revive) };
  }
  if (block.type !== "text") return block;
  const text = scrubText(block.text, hides);
  // A provider's own copy of the text would be sent in its place.
  return text === block.text ? block : { ...block, text, native: undefined };
}

export async function planForgetting(
  { summary, items }: View,
  hides: (entry: Entry, text: string) => boolean,
): Promise<Replacement[]> {
  const pace = pacer();
  const replacements: Replacement[] = [];
  for (const item of summary ? [summary, ...items] : items) {
    const { seq, entry } = item;
    const scrubbed = <Block extends Part | AssistantBlock>(blocks: Block[]): Block[] | undefined => {
      const after = blocks.map((block) => scrubBlock(block, (text) => hides(entry, text)));
      return JSON.stringify(after) === JSON.stringify(blocks) ? undefined : after;
    };
    const content = item.kind === "assistant" ? scrubbed(item.content) : undefined;
    const parts = item.kind === "assistant" ? content && [] : scrubbed(item.parts);
    if (parts) replacements.push({ seq, parts, content, how: "forgotten" });
    await pace();
  }
  return replacements;
}
