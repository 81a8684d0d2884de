import { Parts } from "./parts.js";
import { scripted } from "./scripts.js";

const DAMAGED_CHAPTER =
  '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>(A chapter is damaged, and was not read.)</p></body></html>';

/** The conversion skips a damaged chapter without a word. UTF-16 puts a NUL beside each letter. */
const rewriteChapter = (html: string): string =>
  /<\/html\s*>/i.test(html.replaceAll("\0", ""))
    ? html.replace(/(<(sup|sub)\b[^>]*>)([^<]+)/g, (_, start, tag, text) => start + scripted(text, tag === "sup"))
    : DAMAGED_CHAPTER;

export const rewriteEpub = (epub: Uint8Array): Uint8Array =>
  new Parts(epub).change(/\.x?html?$/i, rewriteChapter).zipped();
