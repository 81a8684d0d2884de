// Writes a parsed page as Markdown for a model. Nothing is escaped, since escapes would alter the names and numbers
// that the model quotes.

import { oneLine } from "../../../common/text.js";
import { absolute, type Element, isElement, isNotText, type Node } from "./dom.js";
import { formulaText, grouped } from "./math.js";

/** What may stand between two pieces, from the narrowest. Where two gaps meet, the wider one stays. */
const GAPS = ["", " ", "\n", "\n\n"];
const [NONE, SPACE, LINE, PARAGRAPH] = [0, 1, 2, 3];
const MAX_COLUMN_SPAN = 50;

type Piece = { before: number; text: string; after: number };

const piece = (text: string, gap = NONE): Piece => ({ before: gap, text, after: gap });

const NOTHING: Readonly<Piece> = piece("");

const BLOCKS = new Set(
  `address article aside caption center dd details dialog div dl dt fieldset figcaption figure footer form header hgroup
  legend main menu nav noscript p section td th`.split(/\s+/),
);
const CONTROLS = new Set(["button", "option", "summary", "textarea"]);
/** What stands before and after the text of an inline element. */
const MARKS = new Map<string, [string, string?]>([
  ["b", ["**"]],
  ["strong", ["**"]],
  ["i", ["_"]],
  ["em", ["_"]],
  ["s", ["~~"]],
  ["del", ["~~"]],
  ["strike", ["~~"]],
  ["code", ["`"]],
  ["q", ["“", "”"]],
  ["rt", ["(", ")"]],
]);
/** Highlighters often put each line of code in an element of its own, with no line break between them. */
const CODE_LINES = new Set(["div", "p", "li", "tr"]);
/** A cell with a heading, a table or a code block lays out the page, and keeps its lines. */
const LAYOUT = /^(#+ |\| |```)/m;

function ofText(data: string): Piece {
  const text = data.trim().replace(/\s{2,}|[\t\r\n]/g, " ");
  if (!text) return piece("", data ? SPACE : NONE);
  return { before: data[0] === text[0] ? NONE : SPACE, text, after: data.at(-1) === text.at(-1) ? NONE : SPACE };
}

function numberOf({ attribs }: Element, name: string, otherwise = 1): number {
  const value = Number.parseInt(attribs[name] ?? "", 10);
  return Number.isNaN(value) ? otherwise : value;
}

/** A text may refer to an item of its list as "(b)". */
const lettered = (number: number, type?: string): string | number =>
  (type === "a" || type === "A") && number >= 1 && number <= 26
    ? String.fromCharCode(type.charCodeAt(0) + number - 1)
    : number;

const cellText = (text: string): string =>
  /[|\n]/.test(text) && !LAYOUT.test(text) ? text.replaceAll("|", "\\|").replace(/\n+/g, "<br>") : text;

/** Older pages wrap a row's cells in a form. */
const cellsOf = ({ children }: Element): Node[] =>
  children.flatMap((child) => (isElement(child) && child.name === "form" ? child.children : child));

function inputText({ attribs: { type = "", value, checked } }: Element): string {
  if (/^(checkbox|radio)$/i.test(type)) return checked === undefined ? "" : "[x]";
  return value && !/^(hidden|password)$/i.test(type) ? `[${oneLine(value)}]` : "";
}

export class MarkdownWriter {
  /** For each column of the current table, how many more rows a merged cell covers. */
  #coveredRows: number[] = [];
  /** Set in a numbered list. */
  #numbering: { next: number; step: number } | undefined;

  constructor(
    private readonly base: string,
    private readonly omitted: ReadonlySet<Element>,
    /** These are marked as hidden. */
    private readonly labelled: ReadonlySet<Element>,
  ) {}

  write(root: Element): string {
    return this.#inside(root).text;
  }

  #inside(parent: Element): Piece {
    const all = piece("");
    for (const child of parent.children) {
      const { before, text, after } = this.#node(child);
      const gap = Math.max(all.after, before);
      if (!all.text) all.before = gap;
      if (text) all.text += all.text ? GAPS[gap] + text : text;
      all.after = text ? after : gap;
    }
    if (this.labelled.has(parent)) all.text = `(hidden) ${all.text}`;
    return all;
  }

  #isShown(element: Element): boolean {
    return !isNotText(element) && !this.omitted.has(element);
  }

  #node(node: Node): Piece {
    if (!isElement(node)) return ofText(node);
    return this.#isShown(node) ? this.#element(node) : NOTHING;
  }

  #element(element: Element): Piece {
    const { name, attribs } = element;
    switch (name) {
      case "br":
        return piece("", LINE);
      case "hr":
        return piece("* * *", PARAGRAPH);
      case "img":
        return attribs.alt ? piece(oneLine(attribs.alt), SPACE) : NOTHING;
      case "input":
        return piece(inputText(element), SPACE);
      case "math":
        return piece(formulaText(element), SPACE);
      case "frame":
      case "iframe":
        return this.#pointer("Embedded page", attribs.src);
      case "meta": {
        const isRefresh = attribs["http-equiv"]?.toLowerCase() === "refresh";
        return isRefresh
          ? this.#pointer("Redirect", /url\s*=\s*['"]?([^'"]+)/i.exec(attribs.content ?? "")?.[1])
          : NOTHING;
      }
      case "pre":
        return this.#codeBlock(element);
      case "table":
        return piece(this.#rowGroup(element), PARAGRAPH);
      case "thead":
      case "tbody":
      case "tfoot":
        return piece(this.#rowGroup(element), LINE);
      case "tr":
        return this.#row(element);
      case "ul":
      case "ol":
        return this.#list(element);
      case "li":
        return this.#item(element);
      default:
        return this.#wrapped(element, this.#inside(element));
    }
  }

  #wrapped(element: Element, inner: Piece): Piece {
    const { name, attribs } = element;
    const { before, text, after } = inner;
    if (name === "a") return { before, text: this.#link(element, text), after };
    if (BLOCKS.has(name)) return piece(text, PARAGRAPH);
    if (/^h[1-6]$/.test(name)) return piece(text && `${"#".repeat(Number(name[1]))} ${text}`, PARAGRAPH);
    if (!text) return inner;
    const [open, close = open] = MARKS.get(name) ?? [];
    if (open) return { before, text: open + text + close, after };
    if (name === "sup" || name === "sub") return { before, text: (name === "sup" ? "^" : "_") + grouped(text), after };
    if (CONTROLS.has(name)) return piece(attribs.selected === undefined ? text : `[x] ${text}`, LINE);
    // A label in an SVG drawing
    if (name === "text") return piece(text, SPACE);
    return name === "blockquote" ? piece(text.replace(/^/gm, "> "), PARAGRAPH) : inner;
  }

  #link({ attribs }: Element, text: string): string {
    const label = text.trim() || attribs["aria-label"];
    const url = label && absolute(attribs.href, this.base);
    return url ? `[${oneLine(label)}](${url})` : text;
  }

  #pointer(label: string, href: string | undefined): Piece {
    const url = absolute(href, this.base);
    return url ? piece(`[${label}: ${url}]`, LINE) : NOTHING;
  }

  #list(list: Element): Piece {
    const outer = this.#numbering;
    const step = list.attribs.reversed === undefined ? 1 : -1;
    const first = step > 0 ? 1 : list.children.filter(isElement).length;
    this.#numbering = list.name === "ol" ? { next: numberOf(list, "start", first), step } : undefined;
    const { text } = this.#inside(list);
    this.#numbering = outer;
    return piece(text, list.parent?.name === "li" ? LINE : PARAGRAPH);
  }

  #item(item: Element): Piece {
    const numbering = this.#numbering;
    let marker = "- ";
    if (numbering) {
      const number = numberOf(item, "value", numbering.next);
      numbering.next = number + numbering.step;
      marker = `${lettered(number, item.parent?.attribs.type)}. `;
    }
    const { text } = this.#inside(item);
    return piece(text && marker + text.replace(/\n(?!\n)/g, `\n${" ".repeat(marker.length)}`), LINE);
  }

  /** A merged cell ends with its group of rows. */
  #rowGroup(group: Element): string {
    const outer = this.#coveredRows;
    this.#coveredRows = [];
    const { text } = this.#inside(group);
    this.#coveredRows = outer;
    return text;
  }

  /** Markdown has no merged cells, so arrows keep each value under its own column's heading. */
  #row(row: Element): Piece {
    const covered = this.#coveredRows;
    const cells: string[] = [];
    for (const cell of cellsOf(row)) {
      // A cell that is not displayed takes no column.
      if (isElement(cell) && this.omitted.has(cell) && !cell.attribs["aria-hidden"]) continue;
      const { text } = this.#node(cell);
      if (!text && !(isElement(cell) && /^t[dh]$/.test(cell.name))) continue;
      while (covered[cells.length]) cells.push("↑");
      const [columns, rows] = isElement(cell) ? [numberOf(cell, "colspan"), numberOf(cell, "rowspan")] : [1, 1];
      for (let at = 0; at < Math.min(MAX_COLUMN_SPAN, Math.max(1, columns)); at++) {
        // A span of 0 reaches the last row.
        covered[cells.length] = rows || Number.POSITIVE_INFINITY;
        cells.push(at === 0 ? cellText(text) : "←");
      }
    }
    const width = covered.findLastIndex(Boolean) + 1;
    while (cells.length < width) cells.push(covered[cells.length] ? "↑" : "");
    this.#coveredRows = covered.map((rows) => Math.max(0, rows - 1));
    const label = this.labelled.has(row) ? "(hidden) " : "";
    return piece(cells.some(Boolean) ? `| ${label}${cells.join(" | ")} |` : "", LINE);
  }

  #codeBlock(pre: Element): Piece {
    const code = this.#verbatim(pre, false)
      .replace(/^\r?\n/, "")
      .trimEnd();
    const fence = (code.match(/`{3,}/g) ?? []).reduce((longest, run) => (run < longest ? longest : `${run}\``), "```");
    return piece(code && `${fence}\n${code}\n${fence}`, PARAGRAPH);
  }

  /** Links are kept outside `code`, as in a server's listing of a folder. */
  #verbatim(node: Node, isCode: boolean, next?: Node): string {
    if (!isElement(node)) return node;
    const { name, children } = node;
    if (name === "br") return "\n";
    if (!this.#isShown(node) || CONTROLS.has(name) || name === "noscript") return "";
    let text = "";
    for (const [at, child] of children.entries())
      text += this.#verbatim(child, isCode || name === "code", children[at + 1]);
    if (name === "a" && !isCode) return this.#link(node, text);
    if (name === "td" && next) return `${text} `;
    const isLine = CODE_LINES.has(name) || (name === "code" && typeof next === "object" && next.name === "code");
    if (!isLine || text.endsWith("\n") || (typeof next === "string" && next.startsWith("\n"))) return text;
    return `${text}\n`;
  }
}
