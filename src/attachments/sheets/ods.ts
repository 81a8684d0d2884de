// Reads an OpenDocument spreadsheet. SheetJS runs out of memory on one of 3 MB, and misses what is hidden in it.
import { unzipSync } from "fflate";
import { DomUtils, Parser, parseDocument } from "htmlparser2";
import { dateText, exact, shownAs } from "./values.js";
import { type Cell, columnName, SheetWriter } from "./writer.js";
import { asBuffer, attribute, slices, unescaped } from "./xml.js";

const ATTRIBUTES = `([^>"'/]*(?:(?:"[^"]*"|'[^']*')[^>"'/]*)*)`;
/**
 * A cell, with its one plain paragraph or else all its content; the start tag of a sheet, a column or a row; or the
 * drawings that lie on a sheet.
 */
const TAG = new RegExp(
  `<table:(?:covered-)?table-cell${ATTRIBUTES}(?:/>|>(?:<text:p>([^<]*)</text:p>|(.*?))</table:(?:covered-)?table-cell>)` +
    `|<table:(table|table-column|table-row)(?=[\\s/>])${ATTRIBUTES}|<table:shapes>(.*?)</table:shapes>`,
  "gs",
);
const PLAIN_NUMBER = /^[\d\s.,'’()/+−#E-]*$/;
const SPACES = new Map([
  ["text:s", " "],
  ["text:tab", "\t"],
  ["text:line-break", "\n"],
]);

/** The styles that hide a sheet, and those that show a plain number as a date or a percentage, by their names. */
type Styles = Map<string | undefined, "hidden" | "date" | "percentage">;

function stylesIn(xml: string): Styles {
  const styles: Styles = new Map();
  const elements = DomUtils.findAll(() => true, parseDocument(xml, { xmlMode: true }).children);
  for (const { name, attribs } of elements) {
    if (name === "number:date-style") styles.set(attribs["style:name"], "date");
    if (name === "number:percentage-style") styles.set(attribs["style:name"], "percentage");
  }
  for (const { attribs, children } of elements.filter(({ name }) => name === "style:style")) {
    const isHidden = DomUtils.existsOne((child) => child.attribs["table:display"] === "false", children);
    const kind = isHidden ? "hidden" : styles.get(attribs["style:data-style-name"]);
    if (kind) styles.set(attribs["style:name"], kind);
  }
  return styles;
}

/** A comment, or a text box that is anchored in the cell. */
const isAside = (tag: string): boolean => tag === "office:annotation" || tag.startsWith("draw:");

function contentOf(xml: string): Cell {
  const [own, comments]: [string[], string[]] = [[], []];
  let asides = 0;
  let paragraph = "";
  let link: string | undefined;
  const handler = {
    onopentag(tag: string, attributes: Record<string, string>) {
      if (isAside(tag)) asides++;
      if (tag === "text:a") link ??= attributes["xlink:href"];
      if (tag === "text:p") paragraph = "";
      paragraph += SPACES.get(tag)?.repeat(Number(attributes["text:c"] ?? 1)) ?? "";
    },
    ontext(text: string) {
      paragraph += text;
    },
    onclosetag(tag: string) {
      if (isAside(tag)) asides--;
      if (tag === "text:p") (asides > 0 ? comments : own).push(paragraph);
    },
  };
  new Parser(handler, { xmlMode: true }).end(xml);
  return { text: own.join("\n"), link, comment: comments.filter(Boolean).join("\n") };
}

function numberText(value: number, shown: string, style?: string): string {
  if (style === "date") return dateText(value, false);
  if (style === "percentage") return `${exact(value * 100)}%`;
  // A code with leading zeros, or a number with its unit
  if (/^0\d[\d -]*$/.test(shown) || shown.startsWith(`${exact(value)} `)) return shown;
  return PLAIN_NUMBER.test(shown) ? exact(value) : shownAs(value, shown);
}

/** As in an Excel file: dates as ISO dates, and numbers unrounded. */
function valueText(tag: string, shown: string, styles: Styles): string {
  const number = () => Number(attribute(tag, "office:value="));
  switch (attribute(tag, "office:value-type=")) {
    case "float":
      return numberText(number(), shown, styles.get(attribute(tag, "table:style-name=")));
    case "percentage":
      return numberText(number(), shown, "percentage");
    case "currency":
      return `${exact(number())} ${attribute(tag, "office:currency=") ?? shown.replace(/[\d\s.,()-]/g, "")}`.trim();
    case "date":
      return (attribute(tag, "office:date-value=") ?? shown).replace(/(T00:00)?:00(\.0+)?Z?$/, "").replace("T", " ");
    case "time": {
      const [, sign, hours, minutes, seconds] =
        /^(-?)PT(\d+)H(\d\d)M([\d.]+)S$/.exec(attribute(tag, "office:time-value=") ?? "") ?? [];
      return hours ? `${sign}${hours}:${minutes}${Number(seconds) ? `:${seconds}` : ""}` : shown;
    }
    case "boolean":
      return attribute(tag, "office:boolean-value=")?.toUpperCase() ?? shown;
    default:
      return shown || (attribute(tag, "office:string-value=") ?? "");
  }
}

/** `of:=SUM([.A1:.A3])` becomes `SUM(A1:A3)`. */
const formulaOf = (tag: string): string | undefined =>
  attribute(tag, "table:formula=")
    ?.replace(/^(\w+:)?=/, "")
    .replace(/"[^"]*"|\[([^\]]*)\]/g, (whole, range?: string) => range?.replace(/(^|:)\./g, "$1") ?? whole);

const countOf = (tag: string, name: string): number => Number(attribute(tag, name) ?? 1);
const isCollapsed = (tag: string): boolean => /table:visibility=["'](collapse|filter)/.test(tag);

/** Takes one sheet's tags in their order. */
class SheetReader {
  #columns = 0;
  #textBoxes = "";
  #row = { index: 0, repeats: 0, isHidden: false, cells: [] as Cell[], column: 0 };

  constructor(
    private readonly writer: SheetWriter,
    private readonly styles: Styles,
  ) {}

  addColumn(tag: string): void {
    const end = this.#columns + countOf(tag, "table:number-columns-repeated=");
    if (isCollapsed(tag)) for (let at = this.#columns; at < end; at++) this.writer.hiddenColumns.add(at);
    this.#columns = end;
  }

  addShapes(xml: string): void {
    this.#textBoxes = contentOf(xml).comment ?? "";
  }

  startRow(tag: string): void {
    const { index, repeats, isHidden, cells } = this.#row;
    if (cells.length > 0) for (let at = 0; at < repeats; at++) this.writer.addRow(index + at, cells, isHidden);
    this.#row = {
      index: index + repeats,
      repeats: countOf(tag, "table:number-rows-repeated="),
      isHidden: isCollapsed(tag),
      cells: [],
      column: 0,
    };
  }

  addCell(tag: string, paragraph = "", content?: string): void {
    const { index, cells, column } = this.#row;
    const cell = content ? contentOf(content) : { text: unescaped(paragraph) };
    cell.text = valueText(tag, cell.text, this.styles);
    cell.formula = formulaOf(tag);
    this.#row.column += countOf(tag, "table:number-columns-repeated=");
    if (cell.text || cell.formula || cell.comment) for (let at = column; at < this.#row.column; at++) cells[at] = cell;
    if (!tag.includes("-spanned=")) return;
    const [columns, rows] = [countOf(tag, "table:number-columns-spanned="), countOf(tag, "table:number-rows-spanned=")];
    const range = `${columnName(column)}${index + 1}:${columnName(column + columns - 1)}${index + rows}`;
    if (columns * rows > 1) this.writer.merges.push(range);
  }

  lines(): string[] {
    this.startRow("");
    return [...this.writer.lines(), ...(this.#textBoxes ? [`[Text boxes]\n${this.#textBoxes}`] : [])];
  }
}

/** The lines of each sheet. */
export function odsSheets(zip: Buffer): string[][] {
  const [content] = Object.values(unzipSync(zip, { filter: ({ name }) => name === "content.xml" }));
  const xml = asBuffer(content ?? new Uint8Array());
  if (!xml.includes("</office:spreadsheet>")) throw new Error("The spreadsheet has no end.");
  const styles = stylesIn(xml.toString("utf8", 0, xml.indexOf("<office:body")));
  const sheets: SheetReader[] = [];
  for (const slice of slices(xml, "</table:table-row>")) {
    for (const [, cellTag, paragraph, cellContent, name, tag = "", shapes] of slice.matchAll(TAG)) {
      const sheet = sheets.at(-1);
      if (cellTag !== undefined) sheet?.addCell(cellTag, paragraph, cellContent);
      else if (shapes !== undefined) sheet?.addShapes(shapes);
      else if (name === "table-row") sheet?.startRow(tag);
      else if (name === "table-column") sheet?.addColumn(tag);
      else {
        const isHidden = styles.get(attribute(tag, "table:style-name=")) === "hidden";
        sheets.push(new SheetReader(new SheetWriter(attribute(tag, "table:name=") ?? "", isHidden), styles));
      }
    }
  }
  return sheets.map((sheet) => sheet.lines());
}
