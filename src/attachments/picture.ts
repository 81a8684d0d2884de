import type { ImagePart } from "../context/messages.js";
import { type Content, parser, type StoreMedia } from "./files.js";
import type shrink from "./picture-shrink.js";

const shrinkPicture = parser<typeof shrink>(new URL("./picture-shrink.js", import.meta.url), "Reading the picture");

/** Stores the picture in a form that every provider takes. */
export async function readPicture(bytes: Buffer, store: StoreMedia, signal: AbortSignal): Promise<Content> {
  const { data, format, width, height, frames } = await shrinkPicture(bytes, signal);
  const file = await store(data, format);
  const picture: ImagePart = { type: "image", file, mediaType: `image/${format}`, width, height };
  const note = `Only the first of this picture's ${frames} frames or pages is shown. The others must be sent singly.`;
  return { text: "", media: [picture], note: frames > 1 ? note : undefined };
}
