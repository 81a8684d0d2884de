// Turns a page into Markdown. It runs in a subprocess, since a page may take seconds. It does not look for the main
// article, because prices, opening hours and comments lie outside it. The result says how much was left out.

import { type Document, type Element, isTag } from "domhandler";
import { parseDocument } from "htmlparser2";
import { sum } from "../../../common/compute.js";
import { counted, formatCount } from "../../../common/format.js";
import { oneLine } from "../../../common/text.js";
import { absolute, closest, descendants, isNotText, textIn } from "./dom.js";
import { MarkdownWriter } from "./markdown.js";

/** A menu this short costs less than a second fetch for it would. */
const KEPT_MENU_LINKS = 20;

const isMain = ({ name, attribs }: Element): boolean => name === "main" || attribs.role === "main";
const isMenu = ({ name, attribs }: Element): boolean => name === "nav" || attribs.role === "navigation";

const isHidden = ({ attribs }: Element): boolean =>
  attribs.hidden !== undefined ||
  attribs["aria-hidden"] === "true" ||
  (attribs.style !== undefined && /display:\s*none|visibility:\s*hidden/i.test(attribs.style));

/** Hidden text may be a stale "Sold out". Hidden icons and line numbers are not worth a mention. */
const matters = (hidden: Element): boolean =>
  /[\p{L}\p{N}]/u.test(textIn(hidden)) && !closest(hidden, ({ name }) => name === "pre");

/** Only the links, since a menu may also hold text such as opening hours. */
function longMenuLinks(elements: Element[]): Element[] {
  const hasMain = elements.some(isMain);
  function isListedAside(link: Element): boolean {
    const item = hasMain && !closest(link, isMain) ? closest(link, ({ name }) => name === "li") : undefined;
    return item !== undefined && textIn(item).trim() === textIn(link).trim();
  }
  const links = elements
    .filter(({ name, attribs: { href } }) => name === "a" && href !== undefined && !/^(tel|mailto):/i.test(href))
    .filter((link) => closest(link, isMenu) || isListedAside(link));
  return links.length > KEPT_MENU_LINKS ? links : [];
}

/** Thousands of tags that are never closed nest deeper than the stack. Such a page gives its bare text. */
function textOf(document: Document, writer: MarkdownWriter): string {
  try {
    return writer.write(document);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return oneLine(textIn(document, " "));
  }
}

/** `full` keeps long menus, and labels hidden text instead of leaving it out. */
export type Page = { html: string; url: string; full?: boolean };

export default function extract({ html, url, full = false }: Page): string {
  const document = parseDocument(html);
  const hidden: Element[] = [];
  let title: string | undefined;
  const elements = descendants(document, (element) => {
    if (element.name === "title") title ??= oneLine(textIn(element));
    if (isNotText(element)) return true;
    // Many pages hide their whole body until a script has run.
    if (!isHidden(element) || element.name === "body" || element.name === "html") return false;
    hidden.push(element);
    return !full;
  }).filter(isTag);
  const base = absolute(elements.find(({ name }) => name === "base")?.attribs.href, url) ?? url;

  const hiddenTexts = hidden.filter(matters);
  const labelled = new Set(full ? hiddenTexts : []);
  const links = full ? [] : longMenuLinks(elements);
  const omitted = new Set([...hidden.filter((element) => !labelled.has(element)), ...links]);
  const characters = full ? 0 : sum(hiddenTexts, (element) => oneLine(textIn(element)).length);
  const leftOut = [
    links.length > 0 && counted(links.length, "menu link"),
    characters > 0 && `${formatCount(characters)} characters of hidden text`,
  ].filter(Boolean);

  const text = textOf(document, new MarkdownWriter(base, omitted, labelled));
  const notice =
    leftOut.length > 0
      ? `[Left out: ${leftOut.join(" and ")}. To get them, fetch again with "full": true.]`
      : !text && "The page has no readable text. It may need JavaScript.";
  return [title && `# ${title}`, text, notice].filter(Boolean).join("\n\n");
}
