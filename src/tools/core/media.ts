// What tools store in a chat's media folder: pictures and PDFs, copies of sent files, and long outputs.
import { utimes } from "node:fs/promises";
import { join } from "node:path";
import bytes from "bytes";
import { DAY_MS } from "../../../common/dates.js";
import { ifMissing, writeDurably } from "../../../common/files.js";
import { contentName } from "../../attachments/files.js";
import { importMedia } from "../../attachments/media.js";
import type { Part } from "../../context/messages.js";
import { RollingQuota } from "../../workspace/quota.js";
import type { ToolContext } from "./port.js";

export type ToolFile = `${"read" | "sent" | "output"}-${string}`;
type Place = Pick<ToolContext, "mediaFolder" | "mediaQuota">;

/**
 * Tools get half, so that they never crowd out attachments, which are the only copies and are never deleted.
 * A file of the last day may still be in the model's view, or on its way to the chat.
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
export async function claimRoom({ mediaFolder, mediaQuota }: Place, size: number): Promise<void> {
  if (await mediaQuota.claim(mediaFolder, size)) return;
  throw new MediaFullError(
    `There is no room to store it: this chat's tools may store ${bytes(mediaQuota.maxBytes)} a day ` +
      "(half of media.maxChatBytes).",
  );
}

/** For a file whose name stands for its content. If it is there, it only counts as new again. */
export async function storeOnce(
  place: Place,
  { file, size }: { file: ToolFile; size: number },
  write: (path: string) => Promise<void>,
): Promise<string> {
  const path = join(place.mediaFolder, file);
  const now = new Date(Date.now());
  if (await utimes(path, now, now).then(() => true, ifMissing(false))) return file;
  await claimRoom(place, size);
  await write(path);
  return file;
}

/** A picture or PDF that a tool came by, as the model is shown it. Anything else gives undefined. */
export function mediaParts(content: Buffer, context: ToolContext, name?: string): Promise<Part[] | undefined> {
  const store = (data: Uint8Array, extension: string) =>
    storeOnce(context, { file: `read-${contentName(data, extension)}`, size: data.length }, (path) =>
      writeDurably(path, data),
    );
  return importMedia(content, { ...context, store, name });
}
