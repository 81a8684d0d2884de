// Runs in a thread, since a page may take seconds.
import { Readability } from "@mozilla/readability";
// The same library as one file, which loads in a third of the time.
import { parseHTML } from "linkedom/worker";
import TurndownService from "turndown";
import { oneLine } from "../../context/text.js";

type PageElement = ReturnType<typeof parseHTML>["document"]["body"];

const NOT_TEXT = "script, style, template, svg, iframe, title, pre button, pre noscript, pre textarea";
const MAY_BE_HIDDEN = "[hidden], [aria-hidden], [style]";

function absolute(href: string | null | undefined, base: string): string | undefined {
  const url = href && !href.startsWith("#") && URL.canParse(href, base) ? new URL(href, base).href : "";
  return /^(https?|mailto):/.test(url) ? url : undefined;
}

function toMarkdown(html: string, base: string): string {
  const turndown = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A model reads this, and escapes would alter the names and numbers that it quotes.
  turndown.escape = (text) => text;
  return turndown
    .addRule("picture", { filter: "img", replacement: (_, picture) => picture.getAttribute("alt") ?? "" })
    .addRule("cell", { filter: ["td", "th"], replacement: (cell) => ` ${cell.trim()} |` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .addRule("link", {
      filter: "a",
      replacement(text, link) {
        const url = absolute(link.getAttribute("href"), base);
        return url && text.trim() ? `[${oneLine(text)}](${url})` : text;
      },
    })
    .turndown(html);
}

/** Only a `pre` that is one `code` becomes a fenced block, and that keeps no line break that was made by a tag. */
function tidyCode(pre: PageElement): void {
  for (const lineBreak of pre.querySelectorAll("br")) lineBreak.replaceWith("\n");
  for (const line of pre.querySelectorAll("div, code:has(+ code)")) {
    if (!line.textContent.endsWith("\n") && !line.nextSibling?.textContent?.startsWith("\n")) line.append("\n");
  }
  const code = pre.ownerDocument.createElement("code");
  // Colouring makes an element of each word, and Readability's time goes by their number.
  if (!pre.querySelector(MAY_BE_HIDDEN)) code.append(pre.textContent.trimEnd());
  else for (const node of [...pre.childNodes]) code.append(node);
  pre.replaceChildren(code);
}

/** A page's title and main text, as Markdown. */
export default function extract({ html, url }: { html: string; url: string }): string {
  // linkedom adds none of the outer tags that a page may leave out.
  const { document } = parseHTML(
    `<html><body>${html.replace(/<\/?(!doctype|html|head|body)(\s[^<>]*)?>/gi, "")}</body></html>`,
  );
  const title = oneLine(document.querySelector("title")?.textContent ?? "");
  const base = absolute(document.querySelector("base")?.getAttribute("href"), url) ?? url;
  for (const element of document.querySelectorAll(NOT_TEXT)) element.remove();
  for (const pre of document.querySelectorAll("pre:has(> code)")) tidyCode(pre);
  const text = toMarkdown(new Readability(document).parse()?.content ?? "", base);
  return [title && `# ${title}`, text || "The page has no readable text. It may need JavaScript."].join("\n\n").trim();
}
