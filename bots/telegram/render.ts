// Renders replies as Telegram's HTML.
import { CODE, hasMark, type Mark, type Markup, type Run, textOf, writeRuns } from "../markdown/document.js";
import { renderer } from "../markdown/split.js";

const MAX_TEXT = 4096;
/** Telegram ignores the entities after the hundredth, and refuses a message if they take more than about 9,500 bytes. */
const MAX_ENTITIES = 100;
const MAX_ENTITY_BYTES = 9000;
const BYTES_PER_ENTITY = 32;

/** Telegram notifies whoever these name, anywhere but in code. A name may continue in the next run. */
const PING = /((?<![\p{L}\p{N}_])@(?:\w+|$)|\btg:\/\/\S*)/iu;
const TAGS = { bold: "b", heading: "b", italic: "i", strike: "s", code: "code", quote: "blockquote" };

const escapeHtml = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
/** Where code cannot be used, an invisible word joiner separates the @ from the name. */
const withoutPings = (text: string) => text.replace(/(?<![\p{L}\p{N}_])@(?=\w)/gu, "@\u2060");

function pingsAsCode(run: Run): Run[] {
  if (!/[@/]/.test(run.text) || hasMark(run.marks, "code", "block")) return [run];
  if (hasMark(run.marks, "link", "mention")) return [{ ...run, text: withoutPings(run.text) }];
  const code = [...run.marks.filter((mark) => mark.kind === "quote"), CODE];
  const parts = run.text.split(PING).map((text, index) => ({ text, marks: index % 2 ? code : run.marks }));
  return parts.filter((part) => part.text);
}

function tagged(mark: Exclude<Mark, { kind: "marker" }>, inner: string): string {
  if (mark.kind === "link") return `<a href="${escapeHtml(mark.href)}">${inner}</a>`;
  if (mark.kind === "mention") return `<a href="tg://user?id=${escapeHtml(mark.userId)}">${inner}</a>`;
  if (mark.kind !== "block") return `<${TAGS[mark.kind]}>${inner}</${TAGS[mark.kind]}>`;
  return mark.language ? `<pre><code class="language-${mark.language}">${inner}</code></pre>` : `<pre>${inner}</pre>`;
}

/** A heading is written as bold, which can hold neither code nor more bold. */
function headingAsBold(run: Run): Run {
  if (!hasMark(run.marks, "heading")) return run;
  const dropped = hasMark(run.marks, "code") ? "heading" : "bold";
  return { ...run, marks: run.marks.filter(({ kind }) => kind !== dropped) };
}

/** Without markup, a link's address has to be written out. */
const unmarked: Markup = {
  escape: (run) => run.text,
  wrap: (mark, inner) => (mark.kind === "link" && !URL.canParse(inner) ? `${inner} (${mark.href})` : inner),
};

/** `formatted` is for `parse_mode: "HTML"`, whatever the format. */
export const renderTelegram = renderer({
  limit: MAX_TEXT,
  write(given) {
    const runs = given.map(headingAsBold).flatMap(pingsAsCode);
    let entities = 0;
    let entityBytes = 0;
    const html: Markup = {
      escape: (run) => escapeHtml(run.text),
      wrap(mark, inner) {
        if (mark.kind === "marker") return inner;
        entities++;
        entityBytes += BYTES_PER_ENTITY + (mark.kind === "link" ? mark.href.length : 0);
        return tagged(mark, inner);
      },
    };
    const piece = { formatted: writeRuns(runs, html), plain: withoutPings(writeRuns(given, unmarked)) };
    const length = Math.max(piece.plain.length, textOf(runs).length);
    return { piece, load: Math.max(length / MAX_TEXT, entities / MAX_ENTITIES, entityBytes / MAX_ENTITY_BYTES) };
  },
});
