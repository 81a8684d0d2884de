// Looks into a zipped document for what its conversion to Markdown leaves out.
import { strFromU8, unzipSync } from "fflate";
import { Parser } from "htmlparser2";
import { oneLine } from "../../common/text.js";
import { CHARTS } from "./rewrites/charts.js";

const COMMENTS = "Comments";
const MARGINS = "Headers and footers";
const INSERTED = "Tracked insertions (included above)";
const DELETED = "Tracked deletions (not included above)";

/** The elements of Office and OpenDocument that hold such text, with the heading that it is listed under. */
const HEADINGS = new Map([
  ["w:comment", COMMENTS],
  ["p:cm", COMMENTS],
  ["p188:cm", COMMENTS],
  ["office:annotation", COMMENTS],
  ["w:hdr", MARGINS],
  ["w:ftr", MARGINS],
  ["style:header", MARGINS],
  ["style:footer", MARGINS],
  ["w:ins", INSERTED],
  ["w:del", DELETED],
  ["text:deletion", DELETED],
  ["xdr:txBody", "Text boxes"],
]);
const PARTS = /^(word\/(document|comments|header|footer)\d*|(ppt\/comments|xl\/drawings)\/[^/]+|content|styles)\.xml$/;
/** What an older program is to show instead, such as a notice that it is too old. */
const FALLBACK = /<mc:Fallback\b[^>]*(?<!\/)>.*?<\/mc:Fallback>/gs;
const OPENS_ONE = new RegExp(`<(${[...HEADINGS.keys()].join("|")})[ >]`);
const SEPARATES_WORDS = /^(w:(p|tab|br)|a:(p|br)|text:(p|s|tab|line-break)|dc:\w+)$/;
/** A field's code, such as PAGE, and the position of a drawing. */
const NOT_TEXT = /^(w:(instrText|delInstrText)|wp(14)?:\w+)$/;

/** Undefined if the archive is damaged. It unpacks nothing. */
export function partNames(zip: Uint8Array): string[] | undefined {
  const names: string[] = [];
  try {
    unzipSync(zip, { filter: ({ name }) => names.push(name) < 0 });
    return names;
  } catch {
    return undefined;
  }
}

const textsOf = (zip: Uint8Array, names: RegExp): string[] =>
  Object.values(unzipSync(zip, { filter: ({ name }) => names.test(name) })).map((part) => strFromU8(part));

/** Damage is left for the conversion to find. */
function says(zip: Uint8Array, names: RegExp, pattern: RegExp): boolean {
  try {
    return textsOf(zip, names).some((xml) => pattern.test(xml));
  } catch {
    return false;
  }
}

/** An OpenDocument file lists its encrypted parts. */
export const isEncrypted = (zip: Uint8Array): boolean =>
  says(zip, /^META-INF\/manifest\.xml$/, /<manifest:encryption-data/);

/** So does an e-book. One that is free to read may list its fonts. */
export const isCopyProtected = (zip: Uint8Array): boolean =>
  says(zip, /^META-INF\/encryption\.xml$/, /URI=["'][^"']*\.(x?html?|xml)["']/i);

function findAsides(xml: string, onFound: (heading: string, text: string) => void): void {
  let open: { tag: string; heading: string; author?: string; text: string } | undefined;
  let isText = true;
  const parser = new Parser(
    {
      onopentag(tag, attributes) {
        const heading = HEADINGS.get(tag);
        if (heading) open ??= { tag, heading, author: attributes["w:author"], text: "" };
        isText = !NOT_TEXT.test(tag);
      },
      ontext(text) {
        if (open && isText) open.text += text;
      },
      onclosetag(tag) {
        if (open && SEPARATES_WORDS.test(tag)) open.text += " ";
        if (tag !== open?.tag) return;
        const text = oneLine(open.text);
        if (text) onFound(open.heading, open.author ? `${open.author}: ${text}` : text);
        open = undefined;
      },
    },
    { xmlMode: true },
  );
  parser.end(xml.replace(FALLBACK, ""));
}

/** A Markdown section for each kind that the document has: comments, headers, tracked changes and so on. */
export function asidesOf(zip: Uint8Array): string[] {
  const found = new Map<string, Set<string>>();
  for (const xml of textsOf(zip, PARTS)) {
    if (!OPENS_ONE.test(xml)) continue;
    findAsides(xml, (heading, text) => found.set(heading, (found.get(heading) ?? new Set<string>()).add(text)));
  }
  return [...found].map(([heading, texts]) => `[${heading}]\n- ${[...texts].join("\n- ")}`);
}

/** The conversion makes a table of a chart's data, unless it is a scatter or bubble chart, or of a newer kind. */
export const hasUnreadCharts = (zip: Uint8Array): boolean => says(zip, CHARTS, /<(c:yVal|cx:chart)\b/);
