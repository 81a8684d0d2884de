// Cutting and framing text, always between characters.

const isLowSurrogate = (text: string, index: number): boolean => (text.charCodeAt(index) & 0xfc00) === 0xdc00;

/** At most `length` UTF-16 units from the start. */
export const head = (text: string, length: number): string =>
  text.slice(0, isLowSurrogate(text, length) ? length - 1 : length);

/** At most `length` UTF-16 units from the end. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(isLowSurrogate(text, start) ? start + 1 : start);
}

/** At most `length` units, ending in an ellipsis if anything was left out. */
export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${head(text, Math.max(0, length - 1))}…`;

export function sharedStart(text: string, other: string): string {
  let length = 0;
  while (length < text.length && text[length] === other[length]) length++;
  return head(text, length);
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

/** For comparing a name with what someone has typed. */
export const folded = (text: string): string => oneLine(text).normalize("NFKC").toLowerCase();

export const escapeXml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");

/** Disarms besom's own tags in other people's text. The rest is left as typed, so code stays readable. */
export const defuse = (text: string): string =>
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
  enclose(name, defuse(text), attributes);

/** The `<besom-name>` frames in a text that code has put together. */
export const framesIn = (text: string, name: string): { whole: string; attributes: string; body: string }[] =>
  [...text.matchAll(new RegExp(`<besom-${name}( [^>]*)?>\n(.*?)\n</besom-${name}>`, "gs"))].map(
    ([whole, attributes = "", body = ""]) => ({ whole, attributes, body }),
  );

/** For showing framed text to a person. */
export const withoutTags = (text: string): string => text.replace(/<\/?besom-[^>\n]{0,600}>/g, "").trim();
