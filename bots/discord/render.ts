// Renders replies as Discord's Markdown. Mentions are only escaped here: `allowed_mentions` stops the notifications.
import { hasMark, type Markup, textOf, writeRuns } from "../markdown/document.js";
import { renderer } from "../markdown/split.js";

const MAX_CONTENT = 2000;
const DEEPEST_HEADING = 3;
const ZERO_WIDTH_SPACE = "\u200b";
const SIGNS = { bold: "**", italic: "*", strike: "~~" };

/** Discord reads no markup in an address, and would show a backslash there. */
const ADDRESS = /(?:https?|steam):\/\/[^\s<>]+/;
/** A colon starts an emoji's name. */
const ANYWHERE = new RegExp(String.raw`(${ADDRESS.source})|[\\*_~\x60|[<]|:(?=[\w+-]+:)`, "g");
const AT_LINE_START = /^([^\S\n]*)(?:([>#-])|(\d+)\.)/gm;

function escapeText(text: string): string {
  return text
    .replace(ANYWHERE, (found, address: string | undefined, at: number) => {
      if (!address) return `\\${found}`;
      // Without brackets, Discord would read the escapes that follow as part of the URL.
      return /[<>]/.test(text.charAt(at + address.length)) ? `<${address}>` : address;
    })
    .replace(AT_LINE_START, (_all, indent, sign, number) => (sign ? `${indent}\\${sign}` : `${indent}${number}\\.`));
}

/** Discord ignores a delimiter that has white space on its inner side, so the white space is moved outside. */
function between(sign: string, inner: string): string {
  const core = inner.trim();
  if (!core) return inner;
  const before = inner.length - inner.trimStart().length;
  return `${inner.slice(0, before)}${sign}${core}${sign}${inner.slice(before + core.length)}`;
}

const markdown: Markup = {
  escape({ text, marks }) {
    if (hasMark(marks, "marker")) return text.replace("•", "-");
    // Code has no escapes, so backticks that would end it are kept apart.
    if (hasMark(marks, "block")) return text.replace(/``(?=`)/g, `\`\`${ZERO_WIDTH_SPACE}`);
    if (hasMark(marks, "code")) return text.replace(/`(?=`)/g, `\`${ZERO_WIDTH_SPACE}`);
    return hasMark(marks, "link") && !ADDRESS.test(text) ? escapeText(text).replaceAll("]", "\\]") : escapeText(text);
  },
  separator: (before, after) => (before.endsWith("*") && after.startsWith("*") ? ZERO_WIDTH_SPACE : ""),
  wrap(mark, inner, runs) {
    switch (mark.kind) {
      case "marker":
        return inner;
      case "quote":
        return `> ${inner.replaceAll("\n", "\n> ")}`;
      case "heading":
        return `${"#".repeat(Math.min(mark.level, DEEPEST_HEADING))} ${inner}`;
      case "block":
        return `\`\`\`${mark.language}\n${inner}\n\`\`\``;
      case "code":
        return inner.includes("`") ? `\`\`${inner.replace(/^`/, " `").replace(/`$/, "` ")}\`\`` : `\`${inner}\``;
      case "link":
        return link(textOf(runs), inner, mark.href);
      case "mention":
        return `<@${mark.userId}>`;
      case "bold":
      case "italic":
      case "strike":
        return between(SIGNS[mark.kind], inner);
    }
  },
};

/** Discord does not render a labelled link if the label contains a URL. */
function link(label: string, written: string, href: string): string {
  const address = ADDRESS.exec(label)?.[0];
  if (!address) return `[${written}](<${href}>)`;
  return address === label && sameAddress(label, href) ? `<${label}>` : `${written} (<${href}>)`;
}

const sameAddress = (label: string, href: string): boolean =>
  label === href || (URL.canParse(label) && URL.canParse(href) && new URL(label).href === new URL(href).href);

export const renderDiscord = renderer({
  limit: MAX_CONTENT,
  write(runs) {
    const notifies = runs.flatMap(({ marks: [mark] }) => (mark?.kind === "mention" ? mark.userId : []));
    const piece = { formatted: writeRuns(runs, markdown), plain: textOf(runs), ...(notifies.length && { notifies }) };
    return { piece, load: piece.formatted.length / MAX_CONTENT };
  },
});
