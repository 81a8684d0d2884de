// How both APIs are given text and media.
import type { FittedBlock, FittedMedia } from "../history.js";

export const textOf = (blocks: FittedBlock[]): string =>
  blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");

export const dataUrl = (media: FittedMedia): string =>
  `data:${media.type === "image" ? media.mediaType : "application/pdf"};base64,${media.data}`;

/** Neither API has a flag for a result that is an error. */
export function resultText({ parts, isError }: Extract<FittedBlock, { type: "result" }>): string {
  const text = textOf(parts) || "(The result is attached below.)";
  return isError ? `Error: ${text}` : text;
}
