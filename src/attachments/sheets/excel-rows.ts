// SheetJS takes seconds and gigabytes over a million cells, so those of a large sheet are taken out of the file first,
// and scanned here a row at a time. SheetJS still reads all the rest.
import type { CellObject, WorkBook, WorkSheet } from "@e965/xlsx";
import { unzipSync, zipSync } from "fflate";
import { asBuffer, slices, unescaped } from "./xml.js";

const LARGE_BYTES = 2 ** 20;
const SHEET_PART = /^xl\/worksheets\/[^/]+$/;
const SHEET_END = /<\/(\w+:)?worksheet\s*>|<(\w+:)?worksheet\b[^>]*\/>/;
/** A row's start tag, or a cell: its column, style and type in any order, and its bare value or else all its content. */
const ROW_OR_CELL =
  /<row\b([^>]*)>|<c\b(?=[^>]*?\sr=["']([A-Z]+)|)(?=[^>]*?\ss=["'](\d+)|)(?=[^>]*?\st=["'](\w+)|)[^>]*?(?:\/>|>(?:<v>([^<]*)<\/v>|(.*?))<\/c>)/gs;
/** A value or a run of text; or else a Japanese word's pronunciation, which is skipped. */
const TEXT = /<rPh\b.*?<\/rPh>|<([vt])(?:\s[^>]*)?(?<!\/)>(.*?)<\/\1>/gs;
const FORMULA = /<f\b[^>]*(?<!\/)>(.*?)<\/f>/s;
const PLACEHOLDER = /^besom-large-sheet-(\d+)$/;
const LONG_REFERENCE = /&#(\d{5,7}|x[\dA-F]{5,6});/gi;

/** What SheetJS adds to a workbook when it is asked for `bookFiles`. */
type Tables = { Strings?: { t: string }[]; Styles?: { CellXf?: { numFmtId?: number }[] }; SSF?: string[] };
/** The XML of each large sheet's rows, by the number that its cell A1 holds in their place. */
export type LargeSheets = Buffer[];
export type Row = { index: number; cells: CellObject[]; isHidden: boolean };

/** SheetJS cuts a character reference to 16 bits, which turns an emoji into another character. */
const withEmoji = (xml: Buffer): Buffer =>
  xml.includes("&#") ? Buffer.from(xml.toString().replace(LONG_REFERENCE, unescaped)) : xml;

export function takeOutLargeSheets(zip: Uint8Array): { rest: Buffer; large: LargeSheets } {
  const parts: Record<string, Uint8Array> = unzipSync(zip, {
    filter: ({ name }) => !name.startsWith("xl/media/") && name !== "xl/calcChain.xml",
  });
  const large: LargeSheets = [];
  for (const [name, part] of Object.entries(parts)) {
    if (!name.endsWith(".xml")) continue;
    let xml = asBuffer(part);
    // SheetJS would read a sheet that is cut short as an empty one.
    if (SHEET_PART.test(name) && !SHEET_END.test(xml.subarray(-4096).toString())) {
      delete parts[name];
      continue;
    }
    const [start, end] = [xml.indexOf("<sheetData>"), xml.lastIndexOf("</sheetData>")];
    if (start >= 0 && end - start > LARGE_BYTES) {
      const cell = `<c r="A1" t="str"><v>besom-large-sheet-${large.push(xml.subarray(start, end)) - 1}</v></c>`;
      xml = Buffer.concat([
        xml.subarray(0, start),
        Buffer.from(`<sheetData><row r="1">${cell}</row>`),
        xml.subarray(end),
      ]);
    }
    parts[name] = withEmoji(xml);
  }
  return { rest: asBuffer(zipSync(parts, { level: 0 })), large };
}

/** Excel has an escape of its own, for control characters. */
const textOf = (xml: string): string =>
  unescaped(xml).replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number(`0x${code}`)));

function cellOf(type: string | undefined, value: string | undefined, { Strings }: Tables): CellObject {
  if (!value) return { t: "z" };
  if (type === undefined || type === "n") return { t: "n", v: Number(value) };
  if (type === "b") return { t: "b", v: value === "1" || value === "true" };
  return { t: "s", v: type === "s" ? Strings?.[Number(value)]?.t : textOf(value) };
}

function valueIn(content: string): string {
  let value = "";
  for (const [, , text = ""] of content.matchAll(TEXT)) value += text;
  return value;
}

function columnOf(letters: string): number {
  let column = 0;
  for (let at = 0; at < letters.length; at++) column = column * 26 + letters.charCodeAt(at) - 64;
  return column - 1;
}

function* scan(xml: Buffer, workbook: WorkBook & Tables): Generator<Row> {
  const formats = workbook.Styles?.CellXf?.map(({ numFmtId = 0 }) => workbook.SSF?.[numFmtId]) ?? [];
  let row: Row = { index: -1, cells: [], isHidden: false };
  let column = -1;
  for (const slice of slices(xml, "</row>")) {
    for (const [, rowTag, letters, style = 0, type, value, content] of slice.matchAll(ROW_OR_CELL)) {
      if (rowTag !== undefined) {
        if (row.cells.length > 0) yield row;
        const index = Number(/\sr=["'](\d+)/.exec(rowTag)?.[1] ?? row.index + 2) - 1;
        row = { index, cells: [], isHidden: /\shidden=["'](1|true)/.test(rowTag) };
        column = -1;
        continue;
      }
      column = letters ? columnOf(letters) : column + 1;
      if (!value && !content) continue;
      const cell = cellOf(type, content ? valueIn(content) : value, workbook);
      const formula = content && FORMULA.exec(content)?.[1];
      cell.z = formats[Number(style)];
      if (formula) cell.f = textOf(formula);
      row.cells[column] = cell;
    }
  }
  yield row;
}

/** A sheet's rows in order, whether they were taken out of it or not. */
export function* rowsOf(sheet: WorkSheet, large: LargeSheets, workbook: WorkBook): Generator<Row> {
  const data: CellObject[][] = sheet["!data"] ?? [];
  const first = data[0]?.[0];
  const xml = large[Number(PLACEHOLDER.exec(String(first?.v))?.[1])];
  let next = 0;
  function* readBefore(end: number): Generator<Row> {
    for (; next < Math.min(end, data.length); next++) {
      const cells = data[next];
      if (cells) yield { index: next, cells, isHidden: Boolean(sheet["!rows"]?.[next]?.hidden) };
    }
  }
  if (first && xml) {
    first.t = "z";
    for (const row of scan(xml, workbook)) {
      yield* readBefore(row.index);
      // What SheetJS has of such a row is its comments and links.
      data[row.index]?.forEach((cell, column) => {
        row.cells[column] = { ...cell, ...row.cells[column] };
      });
      next = row.index + 1;
      yield row;
    }
  }
  yield* readBefore(data.length);
}
