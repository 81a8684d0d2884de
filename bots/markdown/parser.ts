// Configures markdown-it to treat only unambiguous syntax as markup, and to drop nothing that was written.
import MarkdownIt, { type StateBlock, type StateInline, type Token } from "markdown-it";
import { delimiterRun, pairDelimiters } from "./emphasis.js";
import { displayFormula, FORMULA, inlineFormula, lineAt } from "./formulas.js";

const MAX_DEPTH = 20;
/** Leaves room for a label within Discord's 2,000 characters. A longer address is shown as text. */
const MAX_HREF = 1800;
const TABLE_RULER = /^:?-+:?$/;
/** Most cells hold no markup, and parsing each by itself would be most of a table's cost. */
const PLAIN_CELL = /^[\p{L}\p{N} .,%$+-]*$/u;
/** A cell's text, in which code and formulas may hold the `|` that parts cells. */
const WHOLE_CELL = new RegExp(String.raw`(?:\x60[^\x60]+\x60|${FORMULA.source}|\\\||[^|])+|(?<=\|)(?=\|)`, "g");
/** A backslash that keeps a line from being a heading, a quote or a list's item. */
const LINE_ESCAPE = /(?<=^ *)\\(?=(?:#+|[>*+-]) )|(?<=^ *\d{1,9})\\(?=\. )/my;

/** What a line must look like to start each of these blocks. CommonMark also takes `>5 mg`, `*****` and `~~~ hi ~~~`. */
const CLEAR_STARTS = {
  fence: /^(?:```|~~~[\w+#.-]*\s*$)/,
  blockquote: /^>{1,2}\s+\S/,
  hr: /^(?:-{3,}|([*_-])(?: ?\1){2})\s*$/,
  heading: /^#+\s+[^\s#]/,
};
/** The blocks that each of those may interrupt. */
const INTERRUPTS = ["paragraph", "blockquote", "list"];

// A list opens two levels at once, and markdown-it skips whatever lies past `maxNesting`.
const parser = new MarkdownIt({ html: false, linkify: true, maxNesting: MAX_DEPTH + 4 });
for (const [name, start] of Object.entries(CLEAR_STARTS)) {
  const { ruler } = parser.block;
  ruler.enableOnly(name);
  const [stock] = ruler.getRules("");
  const alt = name === "heading" ? INTERRUPTS.filter((block) => block !== "list") : INTERRUPTS;
  const startsClearly = (state: StateBlock, line: number) => start.test(lineAt(state, line));
  ruler.at(name, (state, line, ...rest) => startsClearly(state, line) && !!stock?.(state, line, ...rest), { alt });
}
// Link definitions and underlined headings stay off: they would swallow text, such as the line under a sum.
parser.block.ruler.enableOnly([...Object.keys(CLEAR_STARTS), "table", "code", "list", "paragraph"]);
// These are off so that `&lt;` and a line's indent are shown as written. emphasis.ts replaces the rest.
parser.disable(["entity", "newline", "emphasis", "strikethrough", "balance_pairs"]);
parser.inline.ruler.at("escape", lineEscape);
parser.inline.ruler.after("escape", "formula", inlineFormula);
parser.inline.ruler.after("formula", "delimiter", delimiterRun);
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.validateLink = (href) => href.length <= MAX_HREF && /^https?:\/\/[^/]/i.test(href);
parser.normalizeLinkText = (text) => text;
parser.block.ruler.at("table", table, { alt: ["paragraph"] });
parser.block.ruler.before("table", "too_deep", tooDeep);
parser.block.ruler.before("table", "formula", displayFormula, { alt: ["paragraph"] });

// In `**https://example.com**에서`, the address ends where the bold does.
const matchAddress = parser.linkify.matchAtStart.bind(parser.linkify);
parser.linkify.matchAtStart = (text) => {
  const match = matchAddress(text);
  if (match) match.url = match.url.replace(/(?<!\/)\*\*.*/, "");
  return match;
};

/** Blocks only. Each one's inline tokens are made when it is laid out, so a long reply never holds them all at once. */
export function blockTokens(markdown: string): Token[] {
  const tokens: Token[] = [];
  parser.block.parse(markdown.replace(/\r\n?/g, "\n").replaceAll("\0", "\ufffd"), parser, {}, tokens);
  return tokens;
}

export function inlineTokens({ content }: Token): Token[] {
  const tokens: Token[] = [];
  parser.inline.parse(content, parser, {}, tokens);
  pairDelimiters(content, tokens);
  return tokens;
}

function lineEscape(state: StateInline, silent: boolean): boolean {
  LINE_ESCAPE.lastIndex = state.pos;
  if (silent || state.src[state.pos] !== "\\" || !LINE_ESCAPE.test(state.src)) return false;
  state.pos++;
  return true;
}

function pushInline(state: StateBlock, content: string): void {
  Object.assign(state.push("inline", "", 0), { content, children: [] });
}

function tooDeep(state: StateBlock, line: number): boolean {
  if (state.level < MAX_DEPTH) return false;
  state.push("paragraph_open", "p", 1);
  pushInline(state, lineAt(state, line));
  state.push("paragraph_close", "p", -1);
  state.line = line + 1;
  return true;
}

function cellsOf(line: string, columns = Number.POSITIVE_INFINITY): string[] {
  let cells = line.trim().split(/(?<!\\)\|/);
  if (cells[0] === "") cells.shift();
  if (cells.at(-1) === "") cells.pop();
  if (cells.length > columns) cells = line.trim().match(WHOLE_CELL) ?? cells;
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** Replaces markdown-it's table rule, which drops cells past the header's and pads every short row. */
function table(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const isRow = (line: number) =>
    line < end && (state.sCount[line] ?? 0) >= state.blkIndent && lineAt(state, line).includes("|");
  if (!isRow(first) || !isRow(first + 1)) return false;
  const ruler = cellsOf(lineAt(state, first + 1));
  if (ruler.length === 0 || !ruler.every((cell) => TABLE_RULER.test(cell))) return false;
  if (ruler.length !== cellsOf(lineAt(state, first), ruler.length).length) return false;
  if (silent) return true;

  state.push("table_open", "table", 1);
  for (state.line = first; isRow(state.line); state.line++) {
    if (state.line === first + 1) continue;
    state.push("row", "tr", 0);
    for (const cell of cellsOf(lineAt(state, state.line), ruler.length)) {
      if (PLAIN_CELL.test(cell)) state.push("plain_cell", "td", 0).content = cell;
      else pushInline(state, cell);
    }
  }
  state.push("table_close", "table", -1);
  return true;
}
