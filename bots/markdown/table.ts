// Chat platforms have no tables. A narrow one becomes a monospace grid, and a wide one a record or a line for each row.
import { BOLD, hasMark, type Run, textOf } from "./document.js";
import { withMark } from "./inline.js";

export type Cell = Run[];

/** A wider grid wraps on a phone, and can no longer be read. */
const MAX_GRID_WIDTH = 56;
const MAX_LABEL = 40;
/** Records repeat every label, which would turn a larger table into dozens of messages. */
const MAX_RECORD_CELLS = 500;
const GAP = "  ";
const WIDE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu;

const widthOf = (text: string): number =>
  /[^ -~]/.test(text) ? [...text.replace(/\p{M}/gu, "").replace(WIDE, "..")].length : text.length;
const hasLink = (cell: Cell): boolean => cell.some((run) => hasMark(run.marks, "link"));
const bare = (text: string): Run => ({ text, marks: [] });
const bold = (cell: Cell): Cell => cell.map(({ text, marks }) => ({ text, marks: boldened(marks) }));
const boldened = (marks: Run["marks"]) => (hasMark(marks, "code") ? marks : withMark(marks, BOLD));

export function tableRuns(rows: Cell[][]): Run[] {
  const [header = [], ...body] = rows;
  const grid = gridOf(rows);
  if (grid) return [{ text: grid, marks: [{ kind: "block", language: "" }] }];

  const labels = header.map(textOf);
  const allLabelsUsed = body.some((row) => row.length >= header.length);
  const isLarge = header.length * body.length > MAX_RECORD_CELLS;
  if (isLarge || !allLabelsUsed || labels.some((label) => label.length > MAX_LABEL)) {
    const lines = [bold(joined(header, " | ")), ...body.map((row) => joined(row, " | "))];
    return joined(lines, "\n");
  }
  const leads = header.map((cell, column) => (labels[column] ? [...bold(cell), bare(": ")] : []));
  const field = (cell: Cell, column: number): Run[] => (leads[column] ?? []).concat(cell);
  const records = body.map((row) => joined(row.map(field), "\n"));
  return joined(records, "\n\n");
}

/** Adjacent runs without marks are merged, since all later work costs time for each run. */
function joined(parts: Run[][], separator: string): Run[] {
  const runs: Run[] = [];
  function add(run: Run): void {
    const last = runs.at(-1);
    if (last?.marks.length === 0 && run.marks.length === 0) last.text += run.text;
    else runs.push({ ...run });
  }
  for (const [index, part] of parts.entries()) {
    if (index > 0) add(bare(separator));
    for (const run of part) add(run);
  }
  return runs;
}

/** Undefined if the grid would be too wide, or would hide a link's address. */
function gridOf(rows: Cell[][]): string | undefined {
  if (rows.some((row) => row.length > MAX_GRID_WIDTH || row.some(hasLink))) return undefined;
  const texts = rows.map((row) => row.map(textOf));
  const widths: number[] = [];
  for (const row of texts) {
    for (const [column, text] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(text));
  }
  if (widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) > MAX_GRID_WIDTH) return undefined;

  const padded = (text: string, column: number) => text + " ".repeat((widths[column] ?? 0) - widthOf(text));
  const [header, ...body] = texts.map((row) => row.map(padded).join(GAP).trimEnd());
  return [header, widths.map((width) => "-".repeat(width)).join(GAP), ...body].join("\n");
}
