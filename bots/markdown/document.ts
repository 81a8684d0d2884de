// A platform-neutral form of a reply: runs of visible text, each with the marks (styles) that apply to it.

export type Mark =
  | { kind: "bold" | "italic" | "strike" | "code" | "quote" }
  /** A list item's bullet or number. */
  | { kind: "marker" }
  | { kind: "heading"; level: number }
  | { kind: "link"; href: string }
  /** No Markdown is parsed to this, so a reply's text cannot notify anyone. */
  | { kind: "mention"; userId: string }
  | { kind: "block"; language: string };

export const BOLD: Mark = { kind: "bold" };
export const ITALIC: Mark = { kind: "italic" };
export const STRIKE: Mark = { kind: "strike" };
export const CODE: Mark = { kind: "code" };

/** `marks` lists the outermost first. Adjacent runs share one span of a mark if they hold the same object. */
export type Run = { text: string; marks: readonly Mark[] };

export const hasMark = (marks: readonly Mark[], ...kinds: Mark["kind"][]): boolean =>
  marks.some((mark) => kinds.includes(mark.kind));

export const textOf = (runs: readonly Run[]): string => runs.map((run) => run.text).join("");

/** The platforms refuse a message of nothing but white space and invisible characters. */
export const isBlank = (text: string): boolean => !/[^\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]/u.test(text);

export type Markup = {
  /** Writes a run's text so that the platform takes none of it for markup. */
  escape(run: Run): string;
  wrap(mark: Mark, inner: string, runs: readonly Run[]): string;
  /** Text to insert between two parts whose delimiters the platform would otherwise read as one. */
  separator?(before: string, after: string): string;
};

/** Writes runs in a platform's markup. Every mark that is opened is closed, wherever the runs were cut. */
export function writeRuns(runs: readonly Run[], markup: Markup, depth = 0): string {
  let written = "";
  let before = "";
  let from = 0;
  for (const [index, run] of runs.entries()) {
    const mark = run.marks[depth];
    if (mark && runs[index + 1]?.marks[depth] === mark) continue;
    const group = runs.slice(from, index + 1);
    const part = mark ? markup.wrap(mark, writeRuns(group, markup, depth + 1), group) : markup.escape(run);
    written += (markup.separator?.(before, part) ?? "") + part;
    before = part;
    from = index + 1;
  }
  return written;
}
