import { CHARTS, withDates } from "./charts.js";
import { Parts } from "./parts.js";
import { scripted } from "./scripts.js";

const TEXT_PARTS = /^word\/(document|footnotes|endnotes|comments|header|footer)\d*\.xml$/;
const SCRIPT =
  /(<w:vertAlign w:val="(super|sub)script"(?:(?!<\/w:rPr>).)*<\/w:rPr>\s*(?:<w:lastRenderedPageBreak\/>)?<w:t(?: [^>]*)?>)([^<]*)/gs;
const CHECK_BOX = /<w:fldChar [^>]*>\s*<w:ffData>(?:(?!<\/w:ffData>).)*?<w:checkBox>(.*?)<\/w:checkBox>/gs;

/** For each font of signs: the characters that stand for them, and the signs. */
const SIGNS: Record<string, [string, string] | undefined> = {
  Symbol: [
    "ABCDEFGHIKLMNOPQRSTUWXYZabcdefghijklmnopqrstuwxyz-£³°±´¸¹»¥®¬·¢Ö",
    "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖαβχδεφγηιϕκλμνοπθρστυωξψζ−≤≥°±×÷≠≈∞→←•′√",
  ],
  Wingdings: ["üûýþ¨oqàèßçJL", "✓✗☒☑☐☐☐→→←←☺☹"],
};

const text = (content: string): string => `<w:t>${content}</w:t>`;

function signOf(tag: string): string {
  const [codes = "", signs = ""] = SIGNS[/w:font="([^"]*)/.exec(tag)?.[1] ?? ""] ?? [];
  const code = Number(`0x${/w:char="\w*(\w\w)"/.exec(tag)?.[1]}`);
  return signs[codes.indexOf(String.fromCharCode(code))] ?? "(symbol)";
}

/** A box that nobody has clicked has only its default. */
function isChecked(box: string): boolean {
  const [state] = /<w:checked\b[^>]*>/.exec(box) ?? /<w:default\b[^>]*>/.exec(box) ?? [];
  return state !== undefined && !/"(0|false|off)"/.test(state);
}

/** Otherwise 2020‑21 would read as 202021, and 5 μg as 5 g. */
const withSigns = (xml: string): string =>
  xml
    .replace(SCRIPT, (_, start, place, content) => start + scripted(content, place === "super"))
    .replace(/<w:noBreakHyphen\s*\/>/g, text("-"))
    .replace(/<w:sym [^>]*\/>/g, (tag) => text(signOf(tag)))
    .replace(CHECK_BOX, (field, box) => text(isChecked(box) ? "☒" : "☐") + field);

export const rewriteWord = (docx: Uint8Array): Uint8Array =>
  new Parts(docx).change(TEXT_PARTS, withSigns).change(CHARTS, withDates).zipped();
