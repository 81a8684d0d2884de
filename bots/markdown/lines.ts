import type { StateBlock } from "markdown-it";

/** A line without its indent, and without the signs of the quotes and lists around it. */
export const lineAt = (state: StateBlock, line: number): string =>
  state.src.slice((state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0), state.eMarks[line]);
