// Writes a sheet as a table, with row numbers and column letters, so that formulas can be followed.
import { sum } from "../../../common/compute.js";
import { formatCount } from "../../../common/format.js";

/** A column's formula is the same all the way down, as a rule, so only its first few are shown. */
const FORMULAS_PER_COLUMN = 20;
/** Joining lines copies them, and so frees the XML that they were cut from. */
const LINES_PER_BLOCK = 1000;

export type Cell = { text: string; formula?: string; link?: string; comment?: string };

/** Columns count from 0. */
export const columnName = (column: number): string =>
  (column < 26 ? "" : columnName(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

const marked = (label: string | number, isHidden: boolean): string => (isHidden ? `${label} (hidden)` : `${label}`);

export class SheetWriter {
  readonly hiddenColumns = new Set<number>();
  /** Ranges such as A1:B2 */
  readonly merges: string[] = [];
  readonly #formulas: number[] = [];
  readonly #blocks: string[] = [];
  readonly #lines: string[] = [];
  #width = 0;

  constructor(
    private readonly name: string,
    private readonly isHidden: boolean,
  ) {}

  /** Rows count from 0, and `cells` may have holes. */
  addRow(row: number, cells: Cell[], isHidden: boolean): void {
    const texts: string[] = [];
    cells.forEach((cell, column) => {
      const text = this.#cell(cell, column);
      if (text) texts[column] = text;
    });
    if (texts.length === 0) return;
    this.#width = Math.max(this.#width, texts.length);
    if (this.#lines.length >= LINES_PER_BLOCK) this.#blocks.push(this.#lines.splice(0).join("\n"));
    this.#lines.push(`${marked(row + 1, isHidden)}|${texts.join("|")}`);
  }

  /** To be joined by line breaks. */
  lines(): string[] {
    const heading = `## Sheet: ${marked(this.name, this.isHidden)}`;
    if (this.#width === 0) return [heading, "[Its cells are empty.]"];
    const letters = Array.from({ length: this.#width }, (_, at) => marked(columnName(at), this.hiddenColumns.has(at)));
    const unshown = sum(this.#formulas, (count) => Math.max(0, count - FORMULAS_PER_COLUMN));
    return [
      heading,
      `row|${letters.join("|")}`,
      ...this.#blocks,
      ...this.#lines,
      this.merges.length > 0 ? `[Merged: ${this.merges.join(", ")}]` : "",
      unshown > 0 ? `[${formatCount(unshown)} more formulas are shown only by their values.]` : "",
    ].filter(Boolean);
  }

  #cell({ text: value, formula, link, comment }: Cell, column: number): string {
    let text = value;
    if (formula) {
      const count = (this.#formulas[column] ?? 0) + Number(text !== "");
      this.#formulas[column] = count;
      // A program that writes a workbook often leaves the values to Excel.
      if (!text || count <= FORMULAS_PER_COLUMN) text = `${text} {=${formula}}`.trimStart();
    }
    if (link && link !== value) text += ` (${link})`;
    if (comment) text = `${text} [Comment: ${comment}]`.trimStart();
    return /[|\r\n]/.test(text) ? text.replaceAll("|", "\\|").replace(/\r\n?|\n/g, "<br>") : text;
  }
}
