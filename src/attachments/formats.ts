// Tells a file's format by its first bytes, since names and declared types are often wrong.

import type { FileHandle } from "node:fs/promises";

const SIGNATURE_BYTES = 16;

/** A recording's `extension` is the one by which a transcription service knows its container. */
export type Format = { kind: "picture" | "pdf" | "office" } | { kind: "recording"; extension: string };

const recording = (extension: string): Format => ({ kind: "recording", extension });

/** The first match wins. SVG is no picture here: it is text, and can name other files. */
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: signatures are bytes
const SIGNATURES: [RegExp, Format][] = [
  [/^(\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*)/s, { kind: "picture" }],
  [/^\0.{3}ftyp(avi[fs]|he[iv][cxms]|m[is]f1)/s, { kind: "picture" }],
  [/^(\xef\xbb\xbf)?\s*%PDF-/, { kind: "pdf" }],
  // A ZIP archive, the container of Office 97 to 2003, and RTF. Only their content tells what they hold.
  [/^(PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf\d)/, { kind: "office" }],
  [/^OggS\0/, recording("ogg")],
  [/^(ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/, recording("mp3")],
  [/^RIFF.{4}WAVE/s, recording("wav")],
  [/^fLaC[\0\x80]/, recording("flac")],
  [/^\0.{3}ftypM4[AB]/s, recording("m4a")],
  [/^\0.{3}ftyp/s, recording("mp4")],
  [/^\x1a\x45\xdf\xa3/, recording("webm")],
  [/^\xff[\xf1\xf9]/, recording("aac")],
  [/^#!AMR(-WB)?\n/, recording("amr")],
  [/^FORM.{4}AIF[FC]/s, recording("aiff")],
  [/^caff\0/, recording("caf")],
];
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: signatures are bytes

/** Undefined for plain text, and for a format that nothing here reads. */
export function formatOf(bytes: Buffer): Format | undefined {
  const start = bytes.toString("latin1", 0, SIGNATURE_BYTES);
  return SIGNATURES.find(([signature]) => signature.test(start))?.[1];
}

export async function formatOfFile(file: FileHandle): Promise<Format | undefined> {
  return formatOf((await file.read({ buffer: Buffer.alloc(SIGNATURE_BYTES), position: 0 })).buffer);
}
