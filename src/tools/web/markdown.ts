// Writes a parsed page as Markdown for a model. Nothing is escaped, since escapes would alter the names and numbers
// that the model quotes.

import { type AnyNode, type Element, isTag, isText, type ParentNode } from "domhandler";
import { oneLine } from "../../../common/text.js";
import { absolute, isNotText } from "./dom.js";

/** What may stand between two pieces, from the narrowest. Where two gaps meet, the wider one stays. */
const GAPS = ["", " ", "\n", "\n\n"];
const [NONE, SPACE, LINE, PARAGRAPH] = [0, 1, 2, 3];
const MAX_COLUMN_SPAN = 50;

type Piece = { before: number; text: string; after: number };

const piece = (text: string, gap = NONE): Piece => ({ before: gap, text, after: gap });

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
  ["code", ["`"]],
  ["sup", ["^", ""]],
]);

function ofText(data: string): Piece {
  const text = data.trim().replace(/\s{2,}|[\t\r\n]/g, " ");
  if (!text) return piece("", data ? SPACE : NONE);
  return { before: data[0] === text[0] ? NONE : SPACE, text, after: data.at(-1) === text.at(-1) ? NONE : SPACE };
}

function joined(pieces: Piece[]): Piece {
  const all = piece("");
  for (const { before, text, after } of pieces) {
    const gap = Math.max(all.after, before);
    if (!all.text) all.before = gap;
    if (text) all.text += all.text ? GAPS[gap] + text : text;
    all.after = text ? after : gap;
  }
  return all;
}

const spanOf = ({ attribs }: Element, name: string): number => Math.floor(Number(attribs[name])) || 1;

export class MarkdownWriter {
  /** For each column of the current table, how many more rows a merged cell covers. */
  #coveredRows: number[] = [];
  /** The number of the next item, in a numbered list. */
  #itemNumber: number | undefined;

  constructor(
    private readonly base: string,
    private readonly omitted: ReadonlySet<Element>,
    /** These are marked as hidden. */
    private readonly labelled: ReadonlySet<Element>,
  ) {}

  write(root: ParentNode): string {
    return this.#inside(root).text;
  }

  #inside(parent: ParentNode): Piece {
    const inner = joined(parent.children.map((child) => this.#node(child)));
    return isTag(parent) && this.labelled.has(parent) ? { ...inner, text: `(hidden) ${inner.text}` } : inner;
  }

  #node(node: AnyNode): Piece {
    if (isText(node)) return ofText(node.data);
    return isTag(node) && !isNotText(node) && !this.omitted.has(node) ? this.#element(node) : piece("");
  }

  #element(element: Element): Piece {
    const { name, attribs } = element;
    switch (name) {
      case "br":
        return piece("", LINE);
      case "hr":
        return piece("* * *", PARAGRAPH);
      case "img":
        return ofText(attribs.alt ?? "");
      case "iframe": {
        const url = absolute(attribs.src, this.base);
        return url ? piece(`[Embedded page: ${url}]`, LINE) : piece("");
      }
      case "pre":
        return this.#codeBlock(element);
      case "table":
        return this.#table(element);
      case "tr":
        return this.#row(element);
      case "ul":
      case "ol":
        return this.#list(element);
      case "li": {
        const marker = this.#itemNumber === undefined ? "- " : `${this.#itemNumber++}. `;
        const { text } = this.#inside(element);
        return piece(text && marker + text.replace(/\n(?!\n)/g, `\n${" ".repeat(marker.length)}`), LINE);
      }
      default:
        return this.#wrapped(element, this.#inside(element));
    }
  }

  #wrapped(element: Element, inner: Piece): Piece {
    const { name } = element;
    const { text } = inner;
    if (BLOCKS.has(name)) return piece(text, PARAGRAPH);
    if (!text) return inner;
    if (name === "a") return { ...inner, text: this.#link(element, text) };
    const [open, close = open] = MARKS.get(name) ?? [];
    if (open) return { ...inner, text: open + text + close };
    if (CONTROLS.has(name)) return piece(text, LINE);
    if (name === "blockquote") return piece(text.replace(/^/gm, "> "), PARAGRAPH);
    return /^h[1-6]$/.test(name) ? piece(`${"#".repeat(Number(name[1]))} ${text}`, PARAGRAPH) : inner;
  }

  #link({ attribs }: Element, text: string): string {
    const url = absolute(attribs.href, this.base);
    return url && text.trim() ? `[${oneLine(text)}](${url})` : text;
  }

  #list(list: Element): Piece {
    const outer = this.#itemNumber;
    this.#itemNumber = list.name === "ol" ? spanOf(list, "start") : undefined;
    const { text } = this.#inside(list);
    this.#itemNumber = outer;
    return piece(text, list.parent && isTag(list.parent) && list.parent.name === "li" ? LINE : PARAGRAPH);
  }

  #table(table: Element): Piece {
    const outer = this.#coveredRows;
    this.#coveredRows = [];
    const { text } = this.#inside(table);
    this.#coveredRows = outer;
    return piece(text, PARAGRAPH);
  }

  /** Markdown has no merged cells, so arrows keep each value under its own column's heading. */
  #row(row: Element): Piece {
    const covered = this.#coveredRows;
    const cells: string[] = [];
    for (const cell of row.children) {
      const { text } = this.#node(cell);
      if (!text && !(isTag(cell) && /^t[dh]$/.test(cell.name))) continue;
      while (covered[cells.length]) cells.push("↑");
      const [columns, rows] = isTag(cell) ? [spanOf(cell, "colspan"), spanOf(cell, "rowspan")] : [1, 1];
      for (let at = 0; at < Math.min(MAX_COLUMN_SPAN, Math.max(1, columns)); at++) {
        covered[cells.length] = rows;
        cells.push(at === 0 ? text : "←");
      }
    }
    while (covered[cells.length]) cells.push("↑");
    this.#coveredRows = covered.map((rows) => Math.max(0, rows - 1));
    const label = this.labelled.has(row) ? "(hidden) " : "";
    return piece(cells.some(Boolean) ? `| ${label}${cells.join(" | ")} |` : "", LINE);
  }

  #codeBlock(pre: Element): Piece {
    const code = this.#verbatim(pre, false)
      .replace(/^\r?\n/, "")
      .trimEnd();
    const fence = code.includes("```") ? "````" : "```";
    return piece(code && `${fence}\n${code}\n${fence}`, PARAGRAPH);
  }

  /** Links are kept outside `code`, as in a server's listing of a folder. */
  #verbatim(node: AnyNode, isCode: boolean): string {
    if (isText(node)) return node.data;
    if (!isTag(node) || isNotText(node) || this.omitted.has(node)) return "";
    const { name, next } = node;
    if (name === "br") return "\n";
    if (CONTROLS.has(name) || name === "noscript") return "";
    const text = node.children.map((child) => this.#verbatim(child, isCode || name === "code")).join("");
    if (name === "a" && !isCode) return this.#link(node, text);
    // Highlighters often put each line in an element of its own, with no line break between them.
    const isLine = name === "div" || (name === "code" && next !== null && isTag(next) && next.name === "code");
    const isEnded = text.endsWith("\n") || (next !== null && isText(next) && next.data.startsWith("\n"));
    return isLine && !isEnded ? `${text}\n` : text;
  }
}
