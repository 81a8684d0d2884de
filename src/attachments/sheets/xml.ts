// What the scanners of sheets share. A workbook of 5 MB unpacks to as much as 200 MB of XML, which no XML parser for
// Node gets through in time.
import { DomUtils, parseDocument } from "htmlparser2";

const SLICE_BYTES = 64 * 1024;

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** The XML in short pieces, each of which ends with the end of a row. */
export function* slices(xml: Buffer, rowEnd: string): Generator<string> {
  for (let from = 0; from < xml.length; ) {
    const found = xml.indexOf(rowEnd, from + SLICE_BYTES);
    const to = found < 0 ? xml.length : found + rowEnd.length;
    yield xml.toString("utf8", from, to);
    from = to;
  }
}

export const unescaped = (xml: string): string =>
  /[&<]/.test(xml) ? DomUtils.textContent(parseDocument(xml, { xmlMode: true })) : xml;

/** One attribute's value, from the text of a start tag. `name` ends with its `=`. */
export function attribute(tag: string, name: string): string | undefined {
  const at = tag.indexOf(name);
  if (at < 0) return undefined;
  const from = at + name.length + 1;
  return unescaped(tag.slice(from, tag.indexOf(tag.charAt(from - 1), from)));
}
