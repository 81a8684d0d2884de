// No platform draws LaTeX, so a formula is shown as written. Nothing inside one is Markdown.
import type { StateBlock, StateInline } from "markdown-it";

const MOST_LINES = 60;

/** Each form gives up at the next opener of its kind, which keeps the work linear. */
export const FORMULA = new RegExp(
  [
    /\\\((?:[^\\]|\\[^()]){1,2000}\\\)/,
    // The lookahead excludes escaped brackets around a link.
    /\\\[(?!\[[^[\]]*\]\(http)(?:[^\\]|\\[^[\]]){1,2000}\\\]/,
    /\$\$(?![\s*,]*\$)[^$`]+(?<!\*\*)\$\$/,
    // It must not match from one price or shell variable to the next.
    /(?<![\\\w])\$(?![\s\d])(?:[^$`*\n]|\*(?!\*)){1,500}(?<!\s)\$(?![\w{(])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "y",
);

export function inlineFormula(state: StateInline, silent: boolean): boolean {
  if (!"\\$".includes(state.src.charAt(state.pos))) return false;
  FORMULA.lastIndex = state.pos;
  const formula = FORMULA.exec(state.src)?.[0];
  if (!formula || state.pos + formula.length > state.posMax) return false;
  if (!silent) state.pending += formula;
  state.pos += formula.length;
  return true;
}

/** A formula over several lines, which may well start with `-`, `+` or `>`. */
export function displayFormula(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const line = lineAt(state, first);
  const opener = /^(?:\$\$(?!\$)|\\\[|\\begin\{[\w*]+\})/.exec(line)?.[0];
  if (!opener) return false;
  const closer = opener.replace("[", "]").replace("begin", "end");
  if (line.includes(closer, opener.length)) return false;
  for (let last = first + 1; last < Math.min(end, first + MOST_LINES) && !state.isEmpty(last); last++) {
    const text = lineAt(state, last);
    if (text.includes(closer)) {
      if (silent) return true;
      state.push("formula", "", 0).content = state.getLines(first, last + 1, state.blkIndent, false);
      state.line = last + 1;
      return true;
    }
    if (text.startsWith(opener)) break;
  }
  return false;
}

/** A line without its indent, and without the signs of the quotes and lists around it. */
export const lineAt = (state: StateBlock, line: number): string =>
  state.src.slice((state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0), state.eMarks[line]);
