import pLimit from "p-limit";
import { inSubprocess } from "../../common/subprocess.js";
import type { Part } from "../context/messages.js";
import { asUnreadable } from "./errors.js";
import type { StoreMedia } from "./files.js";
import type shrink from "./picture-shrink.js";

const SHRINK = new URL("./picture-shrink.js", import.meta.url);

/** One at a time, so that the memory that decoding takes never adds up. */
const inTurn = pLimit(1);

/** The picture, and a note if it is only the first of several in the file. */
export async function storePicture(bytes: Buffer, store: StoreMedia, signal: AbortSignal): Promise<Part[]> {
  const { data, format, width, height, frames } = await inTurn(() =>
    inSubprocess<typeof shrink>(SHRINK, bytes, { what: "Reading the picture", signal }),
  ).catch(asUnreadable(signal));
  const picture: Part = { type: "image", file: await store(data, format), mediaType: `image/${format}`, width, height };
  const text = `[Only the first of this picture's ${frames} frames or pages is shown. The others must be sent singly.]`;
  return frames > 1 ? [picture, { type: "text", text }] : [picture];
}
