// The one reader of files: for attachments, `read`, `web_fetch` and MCP results.

import { collectGarbageAfter } from "../../common/garbage.js";
import { type Part, textPart } from "../context/messages.js";
import { type Decoding, decodeText, isBinary } from "../workspace/text.js";
import { type Content, checkSize, UnreadableError } from "./files.js";
import { formatOf } from "./formats.js";
import { readOffice } from "./office.js";
import { type PdfOptions, readPdf } from "./pdf.js";
import { readPicture } from "./picture.js";
import type { Transcribe } from "./transcribe.js";

export type ContentOptions = PdfOptions & { transcribe: Transcribe; decoding?: Decoding };

export const BINARY =
  "It is a binary file, and no picture, document or recording in a known format. UTF-16 text needs its `encoding`.";

/** The note for text that was decoded by a wrong encoding. The right one is for the model to find: nothing guesses. */
export const garbledNote = (text: string): string | undefined =>
  text.includes("\ufffd")
    ? "\ufffd stands for bytes that could not be decoded. Read the file again with its `encoding`, such as " +
      "windows-1252, windows-1251, shift_jis, euc-kr or gbk."
    : undefined;

async function readRecording(bytes: Buffer, extension: string, options: ContentOptions): Promise<Content> {
  // An MP4 file names the type of each of its tracks.
  if (extension === "mp4" && !bytes.includes("soun")) {
    throw new UnreadableError("It is a video without sound, and videos cannot be watched.");
  }
  const text = await options.transcribe({ bytes, extension }, options.signal);
  const mayBeVideo = ["mp4", "webm"].includes(extension);
  return { text, media: [], note: `A transcript of the recording.${mayBeVideo ? " Videos cannot be watched." : ""}` };
}

async function readText(bytes: Buffer, decoding?: Decoding): Promise<Content> {
  const text = await decodeText(bytes, decoding);
  if (isBinary(text)) throw new UnreadableError(BINARY);
  return { text, media: [], note: garbledNote(text), isPlainText: true };
}

/** What the model is shown of a file. Throws an `UnreadableError` with the cause if that is nothing. */
export async function readContent(bytes: Buffer, options: ContentOptions): Promise<Content> {
  const { store, seesPictures, signal } = options;
  checkSize(bytes.length);
  collectGarbageAfter(bytes.length);
  const format = formatOf(bytes);
  switch (format?.kind) {
    case "picture":
      if (seesPictures === false) throw new UnreadableError("This chat's model cannot see pictures.");
      return readPicture(bytes, store, signal);
    case "pdf":
      return readPdf(bytes, options);
    case "office":
      return readOffice(bytes, signal);
    case "recording":
      return readRecording(bytes, format.extension, options);
    case undefined:
      return readText(bytes, options.decoding);
  }
}

export const notedText = ({ note, text }: Pick<Content, "note" | "text">): string =>
  [note && `[${note}]`, text].filter(Boolean).join("\n");

export function partsOf(content: Content): Part[] {
  const text = notedText(content);
  return text ? [textPart(text), ...content.media] : content.media;
}
