// Folds any number of calls into a chart's few columns.
import type { Call, Edit, Moment } from "./timeline.js";

export const MAX_COLUMNS = 120;

export type Column = Pick<Call, "billed" | "read" | "written"> & {
  first: Call;
  last: Call;
  calls: number;
  /** The largest context among them. */
  tokens: number;
  dollars: number;
};

/** `edits[n]` are drawn between columns n - 1 and n. One inside a column goes after it, which shows the size before. */
export function columnsOf(moments: readonly Moment[]): { columns: Column[]; edits: Edit[][] } {
  const callsEach = Math.ceil(moments.filter(({ kind }) => kind === "call").length / MAX_COLUMNS);
  const columns: Column[] = [];
  const edits: Edit[][] = [[]];
  let calls = 0;
  for (const moment of moments) {
    if (moment.kind !== "call") {
      edits.at(-1)?.push(moment);
      continue;
    }
    const index = Math.floor(calls++ / callsEach);
    edits[index + 1] ??= [];
    columns[index] ??= { first: moment, last: moment, calls: 0, tokens: 0, billed: 0, read: 0, written: 0, dollars: 0 };
    const column = columns[index];
    column.last = moment;
    column.calls++;
    column.tokens = Math.max(column.tokens, moment.tokens);
    column.billed += moment.billed;
    column.read += moment.read;
    column.written += moment.written;
    column.dollars += moment.dollars ?? 0;
  }
  return { columns, edits };
}

/** Round values from 0 up to the first that holds `largest`, in at most `steps` steps. */
export function ticksTo(largest: number, steps: number): number[] {
  const power = 10 ** Math.floor(Math.log10(largest / steps));
  const step = power * ([1, 2, 5].find((each) => each * power * steps >= largest) ?? 10);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, index) => index * step);
}
