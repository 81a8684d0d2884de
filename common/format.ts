export const formatCount = (count: number): string => Math.round(count).toLocaleString("en-US");

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`;

/** Rows in columns. The last is not padded, so wide characters there skew nothing. An empty row is an empty line. */
export function table(rows: (string | number)[][], pad: "padEnd" | "padStart" = "padEnd"): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.slice(0, -1).entries())
      widths[column] = Math.max(widths[column] ?? 0, String(cell).length);
  const line = (row: (string | number)[]) =>
    row.map((cell, column) => String(cell)[pad](widths[column] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
