import pLimit from "p-limit";
import { inSubprocess } from "../../common/subprocess.js";
import type { Part } from "../context/messages.js";
import { asUnreadable, checkSize, type StoreMedia, UnreadableError } from "./files.js";
import { importPdf, type PdfOptions } from "./pdf.js";
import type shrink from "./picture-shrink.js";

export const SIGNATURE_BYTES = 16;
/** JPEG, PNG, GIF, WebP, TIFF, AVIF and HEIC. SVG is left out: it is text, and can name other files. */
const PICTURE = /^(\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftyp(avi[fs]|hei[cx]|mif1))/s;
const PDF = /^(\xef\xbb\xbf)?\s*%PDF-/;

/** Decides by the file's first bytes, since names and declared types are often wrong. */
export function mediaKind(bytes: Buffer): "picture" | "pdf" | undefined {
  const start = bytes.toString("latin1", 0, SIGNATURE_BYTES);
  if (PICTURE.test(start)) return "picture";
  return PDF.test(start) ? "pdf" : undefined;
}

/**
 * Stores a picture or PDF in the form that every provider takes. A PDF that the model cannot look at gives its text,
 * and anything else undefined. One that is corrupt or too large throws an error whose message is fit to show.
 */
export async function importMedia(bytes: Buffer, options: PdfOptions): Promise<Part[] | undefined> {
  const kind = mediaKind(bytes);
  if (kind === undefined) return undefined;
  checkSize(bytes.length);
  if (kind === "picture") return storePicture(bytes, options.store, options.signal);
  const pdf = await importPdf(bytes, options);
  if (pdf.type === "document") return [pdf];
  const { text, obstacle } = pdf;
  if (!text) throw new UnreadableError(`It holds no text, so it may be a scan. ${obstacle}`);
  return [{ type: "text", text: `[The PDF's text only, without its pictures. ${obstacle}]\n${text}` }];
}

const SHRINK = new URL("./picture-shrink.js", import.meta.url);

/** Pictures are decoded one at a time, to limit memory use. */
const oneAtATime = pLimit(1);

/** The picture, and a note if it is only the first of several in the file. */
export async function storePicture(bytes: Buffer, store: StoreMedia, signal: AbortSignal): Promise<Part[]> {
  const job = () => inSubprocess<typeof shrink>(SHRINK, bytes, { what: "Reading the picture", signal });
  const { data, format, width, height, frames } = await oneAtATime(job).catch(asUnreadable(signal));
  const picture: Part = { type: "image", file: await store(data, format), mediaType: `image/${format}`, width, height };
  const text = `[Only the first of this picture's ${frames} frames or pages is shown. The others must be sent singly.]`;
  return frames > 1 ? [picture, { type: "text", text }] : [picture];
}
