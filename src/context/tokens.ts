// Uncalibrated estimates. `size.ts` corrects them with what the provider reports.

import { memoized } from "../../common/compute.js";
import { head, tail } from "../../common/text.js";
import type { AssistantBlock, ImagePart, Part } from "./messages.js";

const BLOCK_OVERHEAD = 3;
const CALL_OVERHEAD = 20;
export const PDF_PAGE_TOKENS = 2500;
const IMAGE_PATCH_PX = 28;
const MAX_IMAGE_TOKENS = 4784;

/** Hundredths of a token for each UTF-16 unit. Later rows win. */
const WEIGHT_RANGES: [first: number, last: number, weight: number][] = [
  [0x0000, 0xffff, 110], // Chinese, Japanese, Korean, symbols, and scripts that tokenizers know little
  [0x0000, 0x007f, 55], // punctuation, which is what makes code and JSON dense
  [0x0030, 0x0039, 45],
  [0x0041, 0x005a, 35],
  [0x0061, 0x007a, 25],
  [0x0020, 0x0020, 20],
  [0x0080, 0x07ff, 65], // accented Latin, Greek, Cyrillic, Hebrew, Arabic
  [0xd800, 0xdfff, 125], // each half of an emoji
];
const WEIGHTS = new Uint8Array(0x10000);
for (const [first, last, weight] of WEIGHT_RANGES) WEIGHTS.fill(weight, first, last + 1);

export function textTokens(text: string): number {
  let weight = 0;
  for (let index = 0; index < text.length; index++) weight += WEIGHTS[text.charCodeAt(index)] as number;
  return Math.ceil(weight / 100);
}

/** How many UTF-16 units, from the start or from the end, stay within `tokens`. */
function unitsWithin(text: string, tokens: number, from: "start" | "end"): number {
  let room = Math.floor(tokens) * 100;
  for (let count = 0; count < text.length; count++) {
    room -= WEIGHTS[text.charCodeAt(from === "start" ? count : text.length - 1 - count)] as number;
    if (room < 0) return count;
  }
  return text.length;
}

export const headTokens = (text: string, tokens: number): string => head(text, unitsWithin(text, tokens, "start"));

/** The text that replaces what was cut. A function is given the offset at which the cut begins. */
type Gap = string | ((offset: number) => string);

/** The text itself if it is within both bounds, else its head and tail around `gap`. */
export function abridge(text: string, tokens: number, gap: Gap = "\n[…]\n", chars = Number.POSITIVE_INFINITY): string {
  if (text.length <= chars && unitsWithin(text, tokens, "start") === text.length) return text;
  const gapAt = typeof gap === "string" ? () => gap : gap;
  const longest = gapAt(text.length);
  const half = (from: "start" | "end") =>
    Math.min(unitsWithin(text, (tokens - textTokens(longest)) / 2, from), Math.floor((chars - longest.length) / 2));
  const start = head(text, half("start"));
  return start + gapAt(start.length) + tail(text, half("end"));
}

const imageTokens = ({ width, height }: ImagePart): number =>
  Math.min(MAX_IMAGE_TOKENS, Math.ceil(width / IMAGE_PATCH_PX) * Math.ceil(height / IMAGE_PATCH_PX));

function measure(block: Part | AssistantBlock): number {
  switch (block.type) {
    case "text":
      return textTokens(block.text);
    case "image":
      return imageTokens(block);
    case "document":
      return block.pages * PDF_PAGE_TOKENS;
    case "call":
      return CALL_OVERHEAD + textTokens(block.name + JSON.stringify(block.input));
    case "thinking":
      return block.tokens;
    case "native":
      return textTokens(JSON.stringify(block.native.data));
  }
}

export const blockTokens = memoized((block: Part | AssistantBlock) => BLOCK_OVERHEAD + measure(block));
