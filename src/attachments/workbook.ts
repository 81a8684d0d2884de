// Writes a workbook as one table for each sheet, with row numbers and column letters, so that formulas can be followed.
import { createRequire } from "node:module";
import type { CellObject, WorkSheet } from "@e965/xlsx";
import { formatCount } from "../../common/format.js";
import { restoreCells, takeOutLargeSheets } from "./large-sheets.js";

// The CommonJS build brings the code pages that old files need.
const { read, utils, SSF }: typeof import("@e965/xlsx") = createRequire(import.meta.url)("@e965/xlsx");

/** A column's formula is the same all the way down, as a rule, so only its first few are shown. */
const FORMULAS_PER_COLUMN = 20;
/** Which rows and columns are hidden is read with the styles, and those take long in a large file. */
const SMALL_BYTES = 256 * 1024;
const DAY_SECONDS = 86_400;
/** Days from a workbook's day 0 to 1970. A workbook from an old Mac counts from 1904. */
const EPOCH_DAYS = { usual: 25_569, mac: 24_107 };

/** Excel keeps 15 digits, and hides the noise beyond them. */
function exact(value: number): string {
  const text = String(value);
  return text.length <= 15 || Number.isInteger(value) ? text : String(Number(value.toPrecision(15)));
}

function dateText(serial: number, epochDays: number): string {
  const date = new Date(Math.round((serial - epochDays) * DAY_SECONDS) * 1000);
  if (!(date.getUTCFullYear() <= 9999 && serial >= 0)) return exact(serial);
  const iso = date.toISOString();
  const time = iso.slice(11, iso.endsWith(":00.000Z") ? 16 : 19);
  if (serial < 1) return time;
  return time === "00:00" ? iso.slice(0, 10) : `${iso.slice(0, 10)} ${time}`;
}

/** Dates are written as ISO dates, and numbers unrounded and with their unit, so that no locale can mislead. */
function numberWriter(format: string, epochDays: number): (value: number) => string {
  // A duration, or a code with leading zeros
  if (/\[[hms]+\]|^0[0\\ -]+$/i.test(format)) return (value) => SSF.format(format, value);
  if (SSF.is_date(format)) return (value) => dateText(value, epochDays);
  const [positive = ""] = format.split(";");
  if (positive.replace(/"[^"]*"|[\\_]./g, "").includes("%")) return (value) => `${exact(value * 100)}%`;
  const unit = /\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|_.|(\p{Sc})/gu;
  const units = [...positive.matchAll(unit)].map(([, ...found]) => found.join("").trim()).filter(Boolean);
  const suffix = units.map((each) => ` ${each}`).join("");
  return (value) => exact(value) + suffix;
}

class SheetWriter {
  readonly #numberWriters = new Map<string, (value: number) => string>();
  readonly #formulas: number[] = [];

  constructor(
    private readonly sheet: WorkSheet,
    private readonly epochDays: number,
  ) {}

  lines(): string[] {
    const { "!data": data = [], "!rows": rowStyles, "!cols": columnStyles, "!merges": merges = [] } = this.sheet;
    const rows = data as (CellObject | undefined)[][];
    const mark = (label: string | number, style?: { hidden?: boolean }) =>
      style?.hidden ? `${label} (hidden)` : label;
    const lines: string[] = [];
    let width = 0;
    // `forEach` skips the holes, of which a sheet may have a million.
    rows.forEach((row, index) => {
      const cells: string[] = [];
      row.forEach((cell, column) => {
        const text = cell && this.#cell(cell, column);
        if (text) cells[column] = text;
      });
      width = Math.max(width, cells.length);
      if (cells.length > 0) lines.push(`${mark(index + 1, rowStyles?.[index])}|${cells.join("|")}`);
    });
    if (lines.length === 0) return ["[It is empty.]"];
    const letters = Array.from({ length: width }, (_, at) => mark(utils.encode_col(at), columnStyles?.[at]));
    const unshown = this.#formulas.reduce((total, count) => total + Math.max(0, count - FORMULAS_PER_COLUMN), 0);
    return [
      `row|${letters.join("|")}`,
      lines.join("\n"),
      merges.length > 0 ? `[Merged: ${merges.map((range) => utils.encode_range(range)).join(", ")}]` : "",
      unshown > 0 ? `[${formatCount(unshown)} more formulas are shown only by their values.]` : "",
    ].filter(Boolean);
  }

  #cell(cell: CellObject, column: number): string {
    const { f: formula, l: link, c: comments } = cell;
    let text = this.#value(cell);
    if (formula) {
      const count = (this.#formulas[column] ?? 0) + Number(text !== "");
      this.#formulas[column] = count;
      // A program that writes a workbook often leaves the values to Excel.
      if (!text || count <= FORMULAS_PER_COLUMN) text = `${text} {=${formula}}`.trimStart();
    }
    if (link?.Target && link.Target !== text) text += ` (${link.Target})`;
    if (comments) text += ` [Comment: ${comments.map(({ t }) => t).join(" / ")}]`;
    return /[|\r\n]/.test(text) ? text.replaceAll("|", "\\|").replace(/\r\n?|\n/g, "<br>") : text;
  }

  #value({ t: type, v: value, z: format }: CellObject): string {
    if (type === "z" || value === undefined) return "";
    if (type === "e") return utils.format_cell({ t: type, v: value });
    if (type === "b") return value ? "TRUE" : "FALSE";
    if (typeof value !== "number") return String(value);
    if (Number.isNaN(value)) return "";
    if (typeof format !== "string" || format === "General") return exact(value);
    const write = this.#numberWriters.get(format) ?? numberWriter(format, this.epochDays);
    this.#numberWriters.set(format, write);
    return write(value);
  }
}

export function workbookText(bytes: Buffer, isZip: boolean): string {
  const isSmall = bytes.length <= SMALL_BYTES;
  const { rest, large } = isZip && !isSmall ? takeOutLargeSheets(bytes) : { rest: bytes, large: [] };
  const workbook = read(Buffer.from(rest.buffer, rest.byteOffset, rest.length), {
    bookFiles: large.length > 0,
    dense: true,
    cellNF: true,
    cellText: false,
    cellHTML: false,
    sheetStubs: true,
    cellStyles: isSmall,
  });
  const { SheetNames, Sheets, Workbook } = workbook;
  const epochDays = Workbook?.WBProps?.date1904 ? EPOCH_DAYS.mac : EPOCH_DAYS.usual;
  const sheets = SheetNames.map((name, index) => {
    const sheet = Sheets[name];
    if (sheet) restoreCells(sheet, large, workbook);
    const lines = sheet ? new SheetWriter(sheet, epochDays).lines() : ["[It is damaged, and could not be read.]"];
    return [`## Sheet: ${name}${Workbook?.Sheets?.[index]?.Hidden ? " (hidden)" : ""}`, ...lines].join("\n");
  });
  return sheets.join("\n\n");
}
