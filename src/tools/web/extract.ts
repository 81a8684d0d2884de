// Turns a page into Markdown. It runs in a subprocess, since a page may take seconds. It does not look for the main
// article, because prices, opening hours and comments lie outside it. The result says how much was left out.

// The same library as one file, which loads in a third of the time.
import { parseHTML } from "linkedom/worker";
// The build without a parser of its own, which loads in a third of the time too.
import TurndownService from "turndown/lib/turndown.browser.cjs.js";
import { counted, formatCount } from "../../../common/format.js";
import { oneLine } from "../../../common/text.js";

type PageElement = ReturnType<typeof parseHTML>["document"]["body"];

const NOT_TEXT = "script, style, template, title, meta, link, base, pre button, pre noscript, pre textarea";
const MAIN = "main, [role=main]";
const MENU = "nav, [role=navigation]";
/** A menu this short costs less than a second fetch for it would. */
const KEPT_MENU_LINKS = 20;
const MAX_COLUMN_SPAN = 50;

function absolute(href: string | null | undefined, base: string): string | undefined {
  const url = href && !href.startsWith("#") && URL.canParse(href, base) ? new URL(href, base).href : "";
  return /^(https?|mailto|tel):/.test(url) ? url : undefined;
}

const spanOf = (cell: PageElement, name: string): number => Math.floor(Number(cell.getAttribute(name))) || 1;

/** Markdown has no merged cells, so placeholders keep each value under its own column's heading. */
function unmergeCells(table: PageElement): void {
  const coveredRows: number[] = [];
  for (const row of table.querySelectorAll("tr")) {
    if (row.closest("table") !== table) continue;
    let column = 0;
    for (const cell of [...row.children]) {
      for (; coveredRows[column]; column++) cell.before(placeholder(table, "↑"));
      const columns = Math.min(MAX_COLUMN_SPAN, spanOf(cell, "colspan"));
      for (let at = 0; at < columns; at++) coveredRows[column++] = spanOf(cell, "rowspan");
      for (let at = 1; at < columns; at++) cell.after(placeholder(table, "←"));
    }
    for (; coveredRows[column]; column++) row.append(placeholder(table, "↑"));
    for (const [at, rows] of coveredRows.entries()) coveredRows[at] = Math.max(0, rows - 1);
  }
}

function placeholder(table: PageElement, arrow: string): PageElement {
  const cell = table.ownerDocument.createElement("td");
  cell.append(arrow);
  return cell;
}

function toMarkdown(body: PageElement, base: string): string {
  const turndown = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A model reads this, and escapes would alter the names and numbers that it quotes.
  turndown.escape = (text) => text;
  return turndown
    .addRule("picture", { filter: "img", replacement: (_, picture) => picture.getAttribute("alt") ?? "" })
    .addRule("cell", { filter: ["td", "th"], replacement: (cell) => ` ${cell.trim()} |` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .addRule("struck", { filter: ["del", "s"], replacement: (text) => `~~${text}~~` })
    .addRule("raised", { filter: "sup", replacement: (text) => `^${text}` })
    .addRule("control", { filter: ["option", "button", "summary"], replacement: (text) => `\n${text}\n` })
    .addRule("frame", {
      filter: "iframe",
      replacement(_, frame) {
        const url = absolute(frame.getAttribute("src"), base);
        return url ? `\n[Embedded page: ${url}]\n` : "";
      },
    })
    .addRule("link", {
      filter: "a",
      replacement(text, link) {
        const url = absolute(link.getAttribute("href"), base);
        return url && text.trim() ? `[${oneLine(text)}](${url})` : text;
      },
    })
    .turndown(body)
    .replace(/\n(?:[ \t]*\n){2,}/g, "\n\n");
}

/** Thousands of tags that are never closed nest deeper than the converter's stack. Such a page gives its bare text. */
function textOf(body: PageElement, base: string): string {
  try {
    return toMarkdown(body, base);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    // biome-ignore lint/performance/useDomNodeTextContent: it keeps the breaks between blocks
    return body.innerText.trim();
  }
}

/** Turndown fences a `pre` only if it holds a single `code`, and drops line breaks that were made by tags. */
function tidyCode(pre: PageElement): void {
  for (const lineBreak of pre.querySelectorAll("br")) lineBreak.replaceWith("\n");
  for (const line of pre.querySelectorAll("div, code:has(+ code)")) {
    if (!line.textContent.endsWith("\n") && !line.nextSibling?.textContent?.startsWith("\n")) line.append("\n");
  }
  const code = pre.ownerDocument.createElement("code");
  code.append(pre.textContent.trimEnd());
  pre.replaceChildren(code);
}

const isHidden = (element: PageElement): boolean =>
  element.hasAttribute("hidden") ||
  element.getAttribute("aria-hidden") === "true" ||
  /display:\s*none|visibility:\s*hidden/i.test(element.getAttribute("style") ?? "");

/** Removes hidden text, which may be a stale "Sold out", or labels it if `full`. Returns the length removed. */
function handleHidden(body: PageElement, full: boolean): number {
  let length = 0;
  for (const element of body.querySelectorAll("[hidden], [aria-hidden], [style]")) {
    if (!isHidden(element) || !body.contains(element)) continue;
    const text = oneLine(element.textContent);
    // Hidden icons and line numbers are removed without being reported.
    const matters = /[\p{L}\p{N}]/u.test(text) && !element.closest("pre");
    if (matters && full) {
      const marked = element.matches("table, thead, tbody, tr") ? element.querySelector("td, th") : element;
      marked?.prepend("(hidden) ");
    } else if (element.matches("td, th")) element.replaceChildren();
    else element.remove();
    if (matters && !full) length += text.length;
  }
  return length;
}

/** Removes only the links, since a menu may also hold text such as opening hours. Returns their number. */
function removeLongMenus(body: PageElement): number {
  const hasMain = Boolean(body.querySelector(MAIN));
  const isListedAside = (link: PageElement): boolean =>
    hasMain && !link.closest(MAIN) && link.closest("li")?.textContent.trim() === link.textContent.trim();
  const links = [...body.querySelectorAll("a[href]")].filter(
    (link) => !/^(tel|mailto):/i.test(link.getAttribute("href")) && (link.closest(MENU) || isListedAside(link)),
  );
  if (links.length <= KEPT_MENU_LINKS) return 0;
  for (const link of links) link.remove();
  return links.length;
}

/** `full` keeps long menus and hidden text. */
export type Page = { html: string; url: string; full?: boolean };

export default function extract({ html, url, full = false }: Page): string {
  // linkedom adds none of the outer tags that a page may leave out.
  const content = html.replace(/<\/?(!doctype|html|head|body)(\s[^<>]*)?>/gi, "");
  const { document } = parseHTML(`<html><body>${content}</body></html>`);
  const { body } = document;
  const title = oneLine(document.querySelector("title")?.textContent ?? "");
  const base = absolute(document.querySelector("base")?.getAttribute("href"), url) ?? url;
  for (const element of body.querySelectorAll(NOT_TEXT)) element.remove();
  const hidden = handleHidden(body, full);
  const links = full ? 0 : removeLongMenus(body);
  for (const pre of body.querySelectorAll("pre:has(> code)")) tidyCode(pre);
  for (const table of body.querySelectorAll("table")) unmergeCells(table);
  const text = textOf(body, base) || (hidden || links ? "" : "The page has no readable text. It may need JavaScript.");
  const leftOut = [links && counted(links, "menu link"), hidden && `${formatCount(hidden)} characters of hidden text`]
    .filter(Boolean)
    .join(" and ");
  const notice = leftOut && `[Left out: ${leftOut}. To get them, fetch again with "full": true.]`;
  return [title && `# ${title}`, text, notice].filter(Boolean).join("\n\n");
}
