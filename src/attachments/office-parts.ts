// Looks into a zipped document for what its conversion to Markdown leaves out.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { DomUtils, Parser, parseDocument } from "htmlparser2";
import { oneLine } from "../../common/text.js";

const COMMENTS = "Comments";
const MARGINS = "Headers and footers";
const INSERTED = "Tracked insertions (included above)";
const DELETED = "Tracked deletions (not included above)";

/** The elements of Word, PowerPoint and OpenDocument that hold such text, with the heading that it is listed under. */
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
]);
const PARTS = /^(word\/(document|comments|header|footer)\d*|ppt\/comments\/[^/]+|content|styles)\.xml$/;
const OPENS_ONE = new RegExp(`<(${[...HEADINGS.keys()].join("|")})[ >]`);
const SEPARATES_WORDS = /^(w:(p|tab|br)|a:p|text:(p|s|tab|line-break)|dc:\w+)$/;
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

/** An OpenDocument file lists its encrypted parts. Damage is left for the conversion to find. */
export function isEncrypted(zip: Uint8Array): boolean {
  try {
    const [manifest] = Object.values(unzipSync(zip, { filter: ({ name }) => name === "META-INF/manifest.xml" }));
    return manifest !== undefined && strFromU8(manifest).includes("<manifest:encryption-data");
  } catch {
    return false;
  }
}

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
  parser.end(xml);
}

/** A Markdown section for each kind that the document has: comments, headers and footers, and tracked changes. */
export function asidesOf(zip: Uint8Array): string[] {
  const found = new Map<string, Set<string>>();
  for (const part of Object.values(unzipSync(zip, { filter: ({ name }) => PARTS.test(name) }))) {
    const xml = strFromU8(part);
    if (!OPENS_ONE.test(xml)) continue;
    findAsides(xml, (heading, text) => found.set(heading, (found.get(heading) ?? new Set<string>()).add(text)));
  }
  return [...found].map(([heading, texts]) => `[${heading}]\n- ${[...texts].join("\n- ")}`);
}

/** The parts that hold a presentation's slides, in the order in which they are shown. */
function slideParts(parts: Record<string, Uint8Array>): (string | undefined)[] {
  const tagsIn = (part: string, name: string) =>
    DomUtils.getElementsByTagName(name, parseDocument(strFromU8(parts[part] ?? new Uint8Array()), { xmlMode: true }));
  const links = tagsIn("ppt/_rels/presentation.xml.rels", "Relationship");
  const targets = new Map(links.map(({ attribs }) => [attribs.Id, attribs.Target?.replace(/^(\/ppt\/)?/, "ppt/")]));
  return tagsIn("ppt/presentation.xml", "p:sldId").map(({ attribs }) => targets.get(attribs["r:id"]));
}

/** The conversion runs slides together, so each gets a first text box with its number. Pictures are left out. */
export function withSlideNumbers(pptx: Uint8Array): Uint8Array {
  const parts = unzipSync(pptx, { filter: ({ name }) => /\.(xml|rels)$/.test(name) });
  for (const [index, name = ""] of slideParts(parts).entries()) {
    const part = parts[name];
    if (!part) continue;
    const xml = strFromU8(part);
    const label = `Slide ${index + 1}${/<p:sld [^>]*\bshow="(0|false)"/.test(xml) ? " (hidden)" : ""}:`;
    const box = `<p:sp><p:txBody><a:p><a:r><a:t>${label}</a:t></a:r></a:p></p:txBody></p:sp>`;
    parts[name] = strToU8(xml.replace("<p:spTree>", `$&${box}`));
  }
  return zipSync(parts, { level: 0 });
}

/** The same for an OpenDocument presentation. Its titles are converted first, so the number is one. */
export function withPageNumbers(odp: Uint8Array): Uint8Array {
  const parts = unzipSync(odp, { filter: ({ name }) => /^mimetype$|\.xml$/.test(name) });
  let number = 0;
  const box = () =>
    `<draw:frame presentation:class="title"><draw:text-box><text:p>Slide ${++number}:</text:p></draw:text-box></draw:frame>`;
  const xml = strFromU8(parts["content.xml"] ?? new Uint8Array());
  parts["content.xml"] = strToU8(
    xml.replace(
      /<draw:page(\s[^>]*?)?(\/?)>/g,
      (_, tag = "", end) => `<draw:page${tag}>${box()}${end && "</draw:page>"}`,
    ),
  );
  return zipSync(parts, { level: 0 });
}
