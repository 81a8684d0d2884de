import { attribute } from "../sheets/xml.js";
import { Parts } from "./parts.js";
import { scripted } from "./scripts.js";

const STYLE = /<style:style\s[^>]*(?<!\/)>.*?<\/style:style>/gs;
const OBJECT = /<draw:object\s([^>]*?)(?:\/>|>.*?<\/draw:object>)/gs;

const stylesWith = (xml: string, property: RegExp): Set<string | undefined> =>
  new Set(xml.match(STYLE)?.flatMap((style) => (property.test(style) ? attribute(style, "style:name=") : [])));

function withScripts(xml: string): string {
  const raised = stylesWith(xml, /style:text-position="(super|[1-9])/);
  const lowered = stylesWith(xml, /style:text-position="(sub|-)/);
  return xml.replace(/(<text:span text:style-name="([^"]*)">)([^<]+)/g, (span, start, style, text) =>
    raised.has(style) || lowered.has(style) ? start + scripted(text, raised.has(style)) : span,
  );
}

/** The conversion runs slides together. It puts titles first, so each slide's number is one. */
function withSlideNumbers(xml: string): string {
  const hidden = stylesWith(xml, /presentation:visibility="hidden"/);
  let number = 0;
  function numbered(_: string, tag = "", end = ""): string {
    const label = `Slide ${++number}${hidden.has(attribute(tag, "draw:style-name=")) ? " (hidden)" : ""}:`;
    const box = `<draw:frame presentation:class="title"><draw:text-box><text:p>${label}</text:p></draw:text-box></draw:frame>`;
    return `<draw:page${tag}>${box}${end && "</draw:page>"}`;
  }
  return xml.replace(/<draw:page(\s[^>]*?)?(\/?)>/g, numbered).replace(/(?<=<text:page-number>)&lt;[^<]*/g, "");
}

/** A chart is a document of its own, which ends with a table of its data. */
function withCharts(xml: string, parts: Parts): string {
  const isSlides = xml.includes("<office:presentation");
  return xml.replace(OBJECT, (object, tag) => {
    const part = parts.get(`${attribute(tag, "xlink:href=")?.replace(/^\.\/|\/$/g, "")}/content.xml`);
    const [, chart, table] = /<office:chart>(.*?)(<table:table\s.*<\/table:table>)/s.exec(part) ?? [];
    if (!chart || !table) return object;
    const titles = chart.match(/<text:p>.*?<\/text:p>/gs)?.join("") ?? "";
    const data = table.replace(/<draw:g>.*?<\/draw:g>/gs, "");
    // On a slide, a table in a text box would be converted twice.
    return isSlides
      ? `<draw:text-box>${titles}</draw:text-box>${data}`
      : `<draw:text-box>${titles}${data}</draw:text-box>`;
  });
}

/** For a text or a presentation. */
export function rewriteOpenDocument(zip: Uint8Array): Uint8Array {
  const parts = new Parts(zip);
  return parts.change(/^content\.xml$/, (xml) => withCharts(withSlideNumbers(withScripts(xml)), parts)).zipped();
}
