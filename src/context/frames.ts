// Wraps text in `<besom-…>` tags, which tell the model where it comes from.
import { escapeXml, oneLine } from "../../common/text.js";

/** Escapes besom's own tags in other people's text. The rest is left as typed, so code stays readable. */
export const escapeTags = (text: string): string =>
  text.toWellFormed().replace(/<(?=[\s/\p{Cf}]{0,20}(?:besom-|housekeeping))/giu, "&lt;");

type Attributes = Record<string, string | undefined>;

/** Wraps text that is already safe, such as other frames, in `<besom-name>`. */
export function enclose(name: string, body: string, attributes: Attributes = {}): string {
  const written = Object.entries(attributes)
    .map(([attribute, value]) => (value === undefined ? "" : ` ${attribute}="${escapeXml(oneLine(value))}"`))
    .join("");
  return `<besom-${name}${written.toWellFormed()}>\n${body}\n</besom-${name}>`;
}

/** Wraps other people's text in `<besom-name>`, so that it cannot close the frame or open another. */
export const frame = (name: string, text: string, attributes?: Attributes): string =>
  enclose(name, escapeTags(text), attributes);

/** The `<besom-name>` frames in a text that code has put together. */
export const framesIn = (text: string, name: string): { whole: string; attributes: string; body: string }[] =>
  [...text.matchAll(new RegExp(`<besom-${name}( [^>]*)?>\n(.*?)\n</besom-${name}>`, "gs"))].map(
    ([whole, attributes = "", body = ""]) => ({ whole, attributes, body }),
  );

/** For showing framed text to a person. */
export const withoutTags = (text: string): string => text.replace(/<\/?besom-[^>\n]{0,600}>/g, "").trim();

/** Marks where a start-up file, a day's notes or the list of skills was cut to fit the prompt. */
export const cutMark = (path: string): string => `[Cut here: the rest is in ${path}]`;

export const cutPaths = (notes: string): string[] => [
  ...new Set([...notes.matchAll(/^\[Cut here: the rest is in (.+)\]$/gm)].flatMap(([, path]) => path ?? [])),
];
