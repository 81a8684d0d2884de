// Groups any number of model calls into the chart's columns.
import type { CallEvent, EditEvent, TimelineEvent } from "./timeline.js";

export const MAX_COLUMNS = 120;

export type Column = Pick<CallEvent, "billed" | "read" | "written"> & {
  first: CallEvent;
  last: CallEvent;
  calls: number;
  /** The largest context among them. */
  tokens: number;
  dollars: number;
};

/**
 * `edits[n]` are drawn between columns n - 1 and n. An edit among a column's calls is drawn after that column, because
 * the column shows the largest context, which is the one before the edit.
 */
export function columnsOf(events: readonly TimelineEvent[]): { columns: Column[]; edits: EditEvent[][] } {
  const callsEach = Math.ceil(events.filter(({ kind }) => kind === "call").length / MAX_COLUMNS);
  const columns: Column[] = [];
  const edits: EditEvent[][] = [[]];
  let calls = 0;
  for (const event of events) {
    if (event.kind !== "call") {
      edits.at(-1)?.push(event);
      continue;
    }
    const index = Math.floor(calls++ / callsEach);
    edits[index + 1] ??= [];
    columns[index] ??= { first: event, last: event, calls: 0, tokens: 0, billed: 0, read: 0, written: 0, dollars: 0 };
    const column = columns[index];
    column.last = event;
    column.calls++;
    column.tokens = Math.max(column.tokens, event.tokens);
    column.billed += event.billed;
    column.read += event.read;
    column.written += event.written;
    column.dollars += event.dollars ?? 0;
  }
  return { columns, edits };
}

/** Axis ticks: round values from 0 to at least `largest`, in at most `steps` steps. */
export function ticksTo(largest: number, steps: number): number[] {
  const power = 10 ** Math.floor(Math.log10(largest / steps));
  const step = power * ([1, 2, 5].find((each) => each * power * steps >= largest) ?? 10);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, index) => index * step);
}
