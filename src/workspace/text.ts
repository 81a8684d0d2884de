// Turns a file's bytes into text. A byte-order mark decides the encoding, then the one that is given, then UTF-8.
import type { FileHandle } from "node:fs/promises";

const MARK_BYTES = 3;
const CHECKED_CHARACTERS = 64 * 1024;
const MAX_CONTROL_SHARE = 0.03;

/** A web page may declare its encoding in its first tags, or else its server may, as `charset`. */
export type Decoding = { encoding?: string; page?: { charset?: string } };

/** The web's name for an encoding where it has one, so that "latin1" means windows-1252, as it does in practice. */
function webName(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return label;
  }
}

let libraries: Promise<[typeof import("encoding-sniffer"), { default: typeof import("iconv-lite") }]> | undefined;

async function decoderFor(start: Buffer, { encoding, page }: Decoding) {
  libraries ??= Promise.all([import("encoding-sniffer"), import("iconv-lite")]);
  const [{ getEncoding }, { default: iconv }] = await libraries;
  const declared = page ? { transportLayerEncodingLabel: page.charset } : { maxBytes: MARK_BYTES };
  const isMarked = getEncoding(start, { maxBytes: MARK_BYTES, defaultEncoding: "latin1" }).startsWith("UTF");
  const name =
    encoding && !isMarked ? webName(encoding) : getEncoding(start, { ...declared, defaultEncoding: "utf-8" });
  if (!iconv.encodingExists(name)) {
    throw new Error(`The encoding ${name} is not known. Give a name such as windows-1252, shift_jis or utf-16le.`);
  }
  return iconv.getDecoder(name);
}

export async function decodeText(bytes: Buffer, decoding: Decoding = {}): Promise<string> {
  const decoder = await decoderFor(bytes, decoding);
  return decoder.write(bytes) + (decoder.end() ?? "");
}

/** Streams the file as text. */
export async function* textInPieces(file: FileHandle, encoding?: string): AsyncGenerator<string> {
  let decoder: Awaited<ReturnType<typeof decoderFor>> | undefined;
  for await (const chunk of file.createReadStream({ start: 0, autoClose: false })) {
    decoder ??= await decoderFor(chunk, { encoding });
    yield decoder.write(chunk);
  }
  yield decoder?.end() ?? "";
}

/** An export may leave a NUL here and there in its text. A binary file has many, or bytes that cannot be decoded. */
export function isBinary(text: string): boolean {
  const start = text.slice(0, CHECKED_CHARACTERS);
  if (!start.includes("\0")) return false;
  return start.replace(/[^\p{Cc}\ufffd]|\s/gu, "").length > start.length * MAX_CONTROL_SHARE;
}
