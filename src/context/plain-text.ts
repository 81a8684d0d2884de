// The history as plain text, in chunks that fit a summariser's window.

import { sum } from "../../common/compute.js";
import { enclose, escapeTags } from "./frames.js";
import { standsForImage } from "./media.js";
import { callsOf, type Part, textOf } from "./messages.js";
import { abridge, headTokens, textTokens } from "./tokens.js";
import type { Item, SummaryItem } from "./view.js";

const IMAGE_OMITTED = "[image data omitted from summary input]";
const MARKED_MESSAGES = 8;
const MARKERS_PER_MESSAGE = 2;
/** Room in every chunk for those markers, and for the sentence that counts the rest. */
const MARKER_TOKENS = 260;
const TOOL_TEXT_TOKENS = 3000;

type Line = { text: string; images: number };
/** Lines that stay in one chunk. */
type Unit = Line[];

const sizeOf = (unit: Unit): number => sum(unit, ({ text }) => textTokens(text) + 1);
const imagesIn = (parts: Part[]): number => parts.filter(standsForImage).length;
const wordsOf = (parts: Part[]): string =>
  textOf(
    parts
      .filter((part) => !standsForImage(part))
      .map((part) => (part.type === "document" ? { type: "text", text: escapeTags(`[PDF: ${part.name}]`) } : part)),
  );

/** What people and the assistant said is never shortened: a text too long for one chunk goes on in the next. */
function spoken(text: string, images: number, room: number): Unit[] {
  const units: Unit[] = [];
  for (let rest = text; rest || (images && !units.length); ) {
    const piece = headTokens(rest, room - 1);
    units.push([{ text: piece, images: units.length ? 0 : images }]);
    rest = rest.slice(piece.length);
  }
  return units;
}

function toUnits(items: readonly (Item | SummaryItem)[], room: number): Unit[] {
  const units: Unit[] = [];
  let step: Unit = [];
  let share = TOOL_TEXT_TOKENS;
  const tool = (label: string, text: string, images = 0) =>
    step.push({ text: abridge(`[${label}]: ${escapeTags(text)}`, share), images });
  for (const item of items) {
    switch (item.kind) {
      case "result": {
        const label = `${item.entry.isError ? "Error from" : "Result of"} ${item.entry.tool}`;
        tool(label, wordsOf(item.parts), imagesIn(item.parts));
        break;
      }
      case "user":
      case "aside":
      case "compaction":
        units.push(...spoken(wordsOf(item.parts), imagesIn(item.parts), room));
        break;
      case "assistant": {
        const said = textOf(item.content);
        const calls = callsOf(item.content);
        if (said) units.push(...spoken(`[Assistant]: ${escapeTags(said)}`, 0, room));
        if (!calls.length) continue;
        step = [];
        units.push(step);
        share = Math.min(TOOL_TEXT_TOKENS, Math.floor(room / (2 * calls.length)) - 1);
        for (const { name, input } of calls) tool(`Call to ${name}`, JSON.stringify(input));
        break;
      }
      default:
        item satisfies never;
    }
  }
  return units;
}

function render(lines: Line[]): string {
  let marked = 0;
  let unmarked = 0;
  const texts = lines.map(({ text, images }) => {
    const markers = images && marked++ < MARKED_MESSAGES ? Math.min(images, MARKERS_PER_MESSAGE) : 0;
    unmarked += images - markers;
    return text + `\n${IMAGE_OMITTED}`.repeat(markers);
  });
  if (unmarked) texts.push(`Images omitted without a marker: ${unmarked}.`);
  return enclose("conversation", texts.join("\n"));
}

/** Each chunk is at most `tokens`, by the uncalibrated estimate. A call and its result share a chunk. */
export function toChunks(items: readonly (Item | SummaryItem)[], tokens: number): string[] {
  const room = Math.max(100, Math.floor(tokens) - MARKER_TOKENS);
  const chunks: Line[][] = [];
  let free = 0;
  for (const unit of toUnits(items, room)) {
    const size = sizeOf(unit);
    if (size > free) {
      chunks.push([]);
      free = room;
    }
    chunks.at(-1)?.push(...unit);
    free -= size;
  }
  return chunks.map(render);
}
