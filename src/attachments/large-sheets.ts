// SheetJS takes seconds over a million cells, so those of a large sheet are taken out of the file first and scanned
// here. SheetJS still reads all the rest, and the whole of a sheet that is not written in the usual way.
import type { CellObject, WorkBook, WorkSheet } from "@e965/xlsx";
import { unzipSync, zipSync } from "fflate";
import { DomUtils, parseDocument } from "htmlparser2";

const LARGE_BYTES = 2 ** 20;
const CELL =
  /<c r="([A-Z]+)(\d+)"(?: s="(\d+)")?(?: t="(\w+)")?(?:\/>|>(?:<f\b[^>]*?(?:\/>|>([^<]*)<\/f>))?(?:<v>([^<]*)<\/v>|<v ?\/>|<is><t\b[^>]*>([^<]*)<\/t><\/is>)?<\/c>)|<c[ >]/g;

/** What SheetJS adds to a workbook when it is asked for `bookFiles`. */
type Tables = { Strings?: { t: string }[]; Styles?: { CellXf?: { numFmtId?: number }[] }; SSF?: string[] };
/** The XML of each large sheet's rows, by the number that its cell A1 holds in their place. */
export type LargeSheets = string[];

const PLACEHOLDER = /^besom-large-sheet-(\d+)$/;

function isUsual(rows: string): boolean {
  for (const [, column] of rows.matchAll(CELL)) if (!column) return false;
  return true;
}

export function takeOutLargeSheets(zip: Uint8Array): { rest: Uint8Array; large: LargeSheets } {
  const parts = unzipSync(zip, { filter: ({ name }) => !name.startsWith("xl/media/") && name !== "xl/calcChain.xml" });
  const large: LargeSheets = [];
  for (const [name, part] of Object.entries(parts)) {
    if (!/^xl\/worksheets\/[^/]+\.xml$/.test(name) || part.length < LARGE_BYTES) continue;
    const xml = Buffer.from(part.buffer, part.byteOffset, part.length);
    const [start, end] = [xml.indexOf("<sheetData>"), xml.lastIndexOf("</sheetData>")];
    const rows = start < 0 || end < 0 ? undefined : xml.toString("utf8", start, end);
    if (rows === undefined || !isUsual(rows)) continue;
    const cell = `<c r="A1" t="str"><v>besom-large-sheet-${large.push(rows) - 1}</v></c>`;
    const placeholder = Buffer.from(`<sheetData><row r="1">${cell}</row>`);
    parts[name] = Buffer.concat([xml.subarray(0, start), placeholder, xml.subarray(end)]);
  }
  return { rest: large.length > 0 ? zipSync(parts, { level: 0 }) : zip, large };
}

function unescaped(xml: string): string {
  const text = xml.includes("&") ? DomUtils.textContent(parseDocument(xml, { xmlMode: true })) : xml;
  // Excel's own escape, for control characters
  return text.includes("_x")
    ? text.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number(`0x${code}`)))
    : text;
}

function cellOf(type: string | undefined, value: string | undefined, { Strings }: Tables): CellObject {
  if (!value) return { t: "z" };
  if (type === undefined || type === "n") return { t: "n", v: Number(value) };
  if (type === "b") return { t: "b", v: value === "1" || value === "true" };
  return { t: "s", v: type === "s" ? Strings?.[Number(value)]?.t : unescaped(value) };
}

function columnOf(letters: string): number {
  let column = 0;
  for (let at = 0; at < letters.length; at++) column = column * 26 + letters.charCodeAt(at) - 64;
  return column - 1;
}

/** Puts the cells back, if this is one of the sheets that they were taken from. */
export function restoreCells(sheet: WorkSheet, large: LargeSheets, workbook: WorkBook & Tables): void {
  const data: CellObject[][] = sheet["!data"] ?? [];
  const first = data[0]?.[0];
  const rows = large[Number(PLACEHOLDER.exec(String(first?.v))?.[1])];
  if (!first || rows === undefined) return;
  first.t = "z";
  const formats = workbook.Styles?.CellXf?.map(({ numFmtId = 0 }) => workbook.SSF?.[numFmtId]) ?? [];
  for (const [, letters = "", number, style = 0, type, formula, value, inline] of rows.matchAll(CELL)) {
    const cell = cellOf(type, value ?? inline, workbook);
    if (cell.t === "z" && !formula) continue;
    cell.z = formats[Number(style)];
    if (formula) cell.f = unescaped(formula);
    const row = data[Number(number) - 1] ?? [];
    data[Number(number) - 1] = row;
    const column = columnOf(letters);
    // A cell that is there already holds a comment or a link.
    row[column] = row[column] ? { ...row[column], ...cell } : cell;
  }
}
