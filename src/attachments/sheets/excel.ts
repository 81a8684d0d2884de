// Reads an Excel workbook, new or old.
import type { CellObject } from "@e965/xlsx";
import { numberWriter } from "./excel-numbers.js";
import { rowsOf, takeOutLargeSheets } from "./excel-rows.js";
import { read, utils } from "./sheetjs.js";
import { exact } from "./values.js";
import { type Cell, SheetWriter } from "./writer.js";

function cellReader(isMac: boolean): (cell: CellObject) => Cell {
  const numberWriters = new Map<string, (value: number) => string>();
  function textOf({ t: type, v: value, z: format }: CellObject): string {
    if (type === "z" || value === undefined) return "";
    if (type === "e") return utils.format_cell({ t: type, v: value });
    if (type === "b") return value ? "TRUE" : "FALSE";
    if (typeof value !== "number") return String(value);
    if (Number.isNaN(value)) return "";
    if (typeof format !== "string" || format === "General") return exact(value);
    const write = numberWriters.get(format) ?? numberWriter(format, isMac);
    numberWriters.set(format, write);
    return write(value);
  }
  return (cell) => ({
    text: textOf(cell),
    formula: cell.f,
    link: cell.l?.Target,
    comment: cell.c?.map(({ t }) => t).join(" / "),
  });
}

/** The lines of each sheet. */
export function excelSheets(bytes: Buffer, isZip: boolean): string[][] {
  const { rest, large } = isZip ? takeOutLargeSheets(bytes) : { rest: bytes, large: [] };
  const workbook = read(rest, {
    bookFiles: large.length > 0,
    dense: true,
    cellNF: true,
    cellText: false,
    cellHTML: false,
    sheetStubs: true,
    // Which rows and columns are hidden is read with the styles.
    cellStyles: true,
  });
  const { SheetNames, Sheets, Workbook } = workbook;
  const cellOf = cellReader(Boolean(Workbook?.WBProps?.date1904));
  return SheetNames.map((name, at) => {
    const sheet = Sheets[name];
    if (!sheet) return [`## Sheet: ${name}`, "[It is damaged, and could not be read.]"];
    const writer = new SheetWriter(name, Boolean(Workbook?.Sheets?.[at]?.Hidden));
    for (const [column, style] of sheet["!cols"]?.entries() ?? []) if (style?.hidden) writer.hiddenColumns.add(column);
    for (const range of sheet["!merges"] ?? []) writer.merges.push(utils.encode_range(range));
    for (const { index, cells, isHidden } of rowsOf(sheet, large, workbook)) {
      writer.addRow(index, cells.map(cellOf), isHidden);
    }
    return writer.lines();
  });
}
