// What tools store in a chat's media folder: pictures and PDFs, copies of sent files, and long outputs.
import { utimes } from "node:fs/promises";
import { join } from "node:path";
import bytes from "bytes";
import { DAY_MS } from "../../../common/dates.js";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { type ContentOptions, readContent } from "../../attachments/content.js";
import { type Content, contentName } from "../../attachments/files.js";
import { RollingQuota } from "../../workspace/quota.js";
import type { ToolContext } from "./port.js";

type ToolFile = { file: `${"read" | "sent" | "output"}-${string}`; size: number; write(path: string): Promise<void> };
type MediaFolder = Pick<ToolContext, "mediaFolder" | "mediaQuota">;

/**
 * Tools get half of the chat's quota, so that they never crowd out attachments, which cannot be fetched again. A file
 * under a day old is kept, since it may still be in the model's view or waiting to be sent.
 */
export const toolMediaQuota = (maxChatBytes: number): RollingQuota =>
  new RollingQuota(maxChatBytes / 2, (name, ageMs) => {
    if (!/^(read|sent|output)-/.test(name)) return "uncounted";
    return ageMs > DAY_MS ? "old" : "kept";
  });

export class MediaFullError extends Error {
  override readonly name = "MediaFullError";
}

/** Claims room for a file that is about to be written. */
export async function claimRoom({ mediaFolder, mediaQuota }: MediaFolder, size: number): Promise<void> {
  if (await mediaQuota.claim(mediaFolder, size)) return;
  throw new MediaFullError(
    `There is no room to store it: this chat's tools may store ${bytes(mediaQuota.maxBytes)} a day ` +
      "(half of media.maxChatBytes).",
  );
}

/** Stores a file that is named after its content. If it exists already, only its timestamp is refreshed. */
export async function storeOnce(media: MediaFolder, { file, size, write }: ToolFile): Promise<string> {
  const path = join(media.mediaFolder, file);
  const now = new Date(Date.now());
  if (await utimes(path, now, now).then(() => true, ifMissing(false))) return file;
  await claimRoom(media, size);
  await write(path);
  return file;
}

/** Reads a file for a tool's result, and stores the pictures or the PDF that the model is to look at. */
export function contentOf(
  content: Buffer,
  context: ToolContext,
  options?: Pick<ContentOptions, "name" | "decoding" | "textOnly">,
): Promise<Content> {
  function store(data: Uint8Array, extension: string): Promise<string> {
    const write = (path: string) => writeDurably(path, data);
    return storeOnce(context, { file: `read-${contentName(data, extension)}`, size: data.length, write });
  }
  return readContent(content, { ...context, ...options, store });
}
