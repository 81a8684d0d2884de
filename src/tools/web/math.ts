// Writes MathML on one line. Its bare text would run together, so that a half would read as 12.
import { oneLine } from "../../../common/text.js";
import { type Element, isElement, textIn, walk } from "./dom.js";

/** Brackets an exponent or a fraction's part, unless it is one word or number, or has brackets of its own. */
export const grouped = (text: string): string => (/^[\p{L}\p{N}.]*$|^\[.*[\])]$/u.test(text) ? text : `(${text})`);

function linear(element: Element): string {
  const parts = element.children.filter(isElement).map(linear);
  const [first = "", second = "", third = ""] = parts.map(grouped);
  switch (element.name) {
    case "mfrac":
      return `${first}/${second}`;
    case "msup":
    case "mover":
      return `${first}^${second}`;
    case "msub":
    case "munder":
      return `${first}_${second}`;
    case "msubsup":
    case "munderover":
      return `${first}_${second}^${third}`;
    case "msqrt":
      return `√${grouped(parts.join(" "))}`;
    case "mroot":
      return `${first}^(1/${second})`;
    case "mfenced": {
      const { open = "(", close = ")", separators = "," } = element.attribs;
      return open + parts.join(`${separators.trim().charAt(0)} `) + close;
    }
    case "mtable":
      return parts.join("; ");
    case "semantics":
      return parts[0] ?? "";
    default:
      return parts.length > 0 ? parts.join(" ") : textIn(element);
  }
}

/** The TeX that the formula was made from, if the page gives it. */
export function formulaText(math: Element): string {
  let tex = math.attribs.alttext;
  walk(math, (element) => {
    if (element.name === "annotation" && element.attribs.encoding === "application/x-tex") tex = textIn(element);
    return true;
  });
  return oneLine(tex ? `$${tex}$` : linear(math));
}
