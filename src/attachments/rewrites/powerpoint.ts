import { DomUtils, parseDocument } from "htmlparser2";
import { CHARTS, withDates } from "./charts.js";
import { Parts } from "./parts.js";
import { scripted } from "./scripts.js";

const SCRIPT = /(<a:r>\s*<a:rPr\b[^>]*\sbaseline="(-?)[1-9](?:(?!<\/a:r>).)*?<a:t>)([^<]*)/gs;
const SCHEMAS = "http://schemas.openxmlformats.org";
const EMPTY_SLIDE = `<p:sld xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:a="${SCHEMAS}/drawingml/2006/main">
  <p:cSld><p:spTree></p:spTree></p:cSld></p:sld>`;

/** The parts that hold the slides, in the order in which they are shown. */
function slideParts(parts: Parts): (string | undefined)[] {
  const tagsIn = (part: string, name: string) =>
    DomUtils.getElementsByTagName(name, parseDocument(parts.get(part), { xmlMode: true }));
  const links = tagsIn("ppt/_rels/presentation.xml.rels", "Relationship");
  const targets = new Map(links.map(({ attribs }) => [attribs.Id, attribs.Target?.replace(/^(\/ppt\/)?/, "ppt/")]));
  return tagsIn("ppt/presentation.xml", "p:sldId").map(({ attribs }) => targets.get(attribs["r:id"]));
}

/** The conversion runs slides together and skips damaged ones, so each gets a first text box with its number. */
function numbered(slide: string, number: number): string {
  const isWhole = /<\/(\w+:)?sld>/.test(slide);
  const state = !isWhole ? " (damaged, not read)" : /<p:sld [^>]*\bshow="(0|false)"/.test(slide) ? " (hidden)" : "";
  const box = `<p:sp><p:txBody><a:p><a:r><a:t>Slide ${number}${state}:</a:t></a:r></a:p></p:txBody></p:sp>`;
  return (isWhole ? slide : EMPTY_SLIDE).replace("<p:spTree>", `$&${box}`);
}

/** Undefined if it has no slides, as with a template, which the conversion would take for damage. */
export function rewritePowerPoint(pptx: Uint8Array): Uint8Array | undefined {
  const parts = new Parts(pptx);
  const slides = slideParts(parts);
  if (slides.length === 0 && parts.get("ppt/presentation.xml").includes("</p:presentation>")) return undefined;
  for (const [index, name] of slides.entries()) if (name) parts.set(name, numbered(parts.get(name), index + 1));
  return parts
    .change(/^ppt\/(slides|notesSlides)\/[^/]+\.xml$/, (xml) =>
      xml.replace(SCRIPT, (_, start, minus, text) => start + scripted(text, !minus)),
    )
    .change(CHARTS, withDates)
    .zipped();
}
