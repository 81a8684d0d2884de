import type { Part } from "../model/port.js";
import { UnreadableError } from "./errors.js";
import { checkSize } from "./files.js";
import { openPdf, storeDocument, whyNoDocument } from "./pdf.js";
import { storePicture } from "./picture.js";

export const SIGNATURE_BYTES = 16;
/** JPEG, PNG, GIF, WebP, TIFF, AVIF and HEIC. SVG is left out: it is text, and can name other files. */
const PICTURE = /^(\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftyp(avi[fs]|hei[cx]|mif1))/s;
const PDF = /^(\xef\xbb\xbf)?\s*%PDF-/;

/** Goes by a file's first bytes, since names and declared types are often wrong. */
export function mediaKind(bytes: Buffer): "picture" | "pdf" | undefined {
  const start = bytes.toString("latin1", 0, SIGNATURE_BYTES);
  if (PICTURE.test(start)) return "picture";
  return PDF.test(start) ? "pdf" : undefined;
}

/**
 * Stores a picture or PDF in the form that every provider takes. Anything else gives undefined.
 * One that is corrupt or too large throws an error whose message is the reason, fit to show.
 */
export async function importMedia(bytes: Buffer, mediaFolder: string, name = "download"): Promise<Part | undefined> {
  const kind = mediaKind(bytes);
  if (kind === undefined) return undefined;
  checkSize(bytes.length);
  if (kind === "picture") return storePicture(bytes, mediaFolder);
  const pdf = await openPdf(bytes);
  const reason = whyNoDocument(pdf);
  if (reason !== undefined) throw new UnreadableError(reason);
  return storeDocument(pdf, name, mediaFolder);
}
