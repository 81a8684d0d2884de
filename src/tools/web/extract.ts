// Turns a page into Markdown. It runs in a subprocess, since a page may take seconds. It does not look for the main
// article, because prices, opening hours and comments lie outside it. The result says how much was left out.

import { sum } from "../../../common/compute.js";
import { counted } from "../../../common/format.js";
import { oneLine } from "../../../common/text.js";
import { absolute, closest, type Element, isNotText, parsePage, textIn, walk } from "./dom.js";
import { MarkdownWriter } from "./markdown.js";

/** A menu this short costs less than a second fetch for it would. */
const KEPT_MENU_LINKS = 20;

const isMain = ({ name, attribs }: Element): boolean => name === "main" || attribs.role === "main";
const isMenu = ({ name, attribs }: Element): boolean => name === "nav" || attribs.role === "navigation";

/** `until-found` only folds a section, and a picture that screen readers skip is in sight, such as that of a formula. */
const isHidden = ({ name, attribs }: Element): boolean =>
  (attribs.hidden !== undefined && attribs.hidden !== "until-found") ||
  (attribs["aria-hidden"] === "true" && name !== "img") ||
  (attribs.style !== undefined && /display:\s*none|visibility:\s*hidden/i.test(attribs.style));

/** Hidden text may be a stale "Sold out". Hidden icons and line numbers are not worth a mention. */
const matters = (hidden: Element): boolean =>
  /[\p{L}\p{N}]/u.test(textIn(hidden)) && !closest(hidden, ({ name }) => name === "pre");

/** Only the links, since a menu may also hold text such as opening hours. */
function longMenuLinks(anchors: Element[], hasMain: boolean): Element[] {
  function isListedAside(link: Element): boolean {
    const item = hasMain && !closest(link, isMain) ? closest(link, ({ name }) => name === "li") : undefined;
    return item !== undefined && textIn(item).trim() === textIn(link).trim();
  }
  const links = anchors
    .filter(({ attribs: { href } }) => href !== undefined && !/^(tel|mailto):/i.test(href))
    .filter((link) => closest(link, isMenu) || isListedAside(link));
  return links.length > KEPT_MENU_LINKS ? links : [];
}

/** `full` keeps long menus, and labels hidden text instead of leaving it out. */
export type Page = { html: string; url: string; full?: boolean };

export default function extract({ html, url, full = false }: Page): string {
  const root = parsePage(html);
  const hidden: Element[] = [];
  const anchors: Element[] = [];
  let hasMain = false;
  let title: string | undefined;
  let baseHref: string | undefined;
  walk(root, (element) => {
    const { name } = element;
    if (name === "title" && !closest(element, (outer) => outer.name === "svg")) title ??= oneLine(textIn(element));
    if (isNotText(element)) return false;
    // Many pages hide their whole body until a script has run.
    if (isHidden(element) && name !== "body" && name !== "html") {
      hidden.push(element);
      if (!full) return false;
    }
    if (name === "a") anchors.push(element);
    if (name === "base") baseHref ??= element.attribs.href;
    hasMain ||= isMain(element);
    return true;
  });
  const base = absolute(baseHref, url) ?? url;

  const hiddenTexts = hidden.filter(matters);
  const labelled = new Set(full ? hiddenTexts : []);
  const links = full ? [] : longMenuLinks(anchors, hasMain);
  const omitted = new Set([...hidden.filter((element) => !labelled.has(element)), ...links]);
  const characters = full ? 0 : sum(hiddenTexts, (element) => oneLine(textIn(element)).length);
  const leftOut = [
    links.length > 0 && counted(links.length, "menu link"),
    characters > 0 && `${counted(characters, "character")} of hidden text`,
  ].filter(Boolean);

  const text = new MarkdownWriter(base, omitted, labelled).write(root);
  const notice =
    leftOut.length > 0
      ? `[Left out: ${leftOut.join(" and ")}. To get them, fetch again with "full": true.]`
      : !text && "The page has no readable text. It may need JavaScript.";
  return [title && `# ${title}`, text, notice].filter(Boolean).join("\n\n");
}
