// Builds a page's tree from htmlparser2's events. Its own tree takes twice the memory, and misses the end of a cell or
// an item whose end tag was left out.
import { Parser } from "htmlparser2";

export type Element = { name: string; attribs: Record<string, string | undefined>; children: Node[]; parent?: Element };
export type Node = Element | string;

/** Tags that are never closed can nest deeper than the stack. Past this depth, text joins the deepest element. */
const MAX_DEPTH = 1000;

const CELL = { ends: ["td", "th"], within: ["tr", "table"] };
const TERM = { ends: ["dt", "dd"], within: ["dl", "table"] };
const ROW_GROUP = { ends: ["thead", "tbody", "tfoot", "caption"], within: ["table"] };
/** The open elements that a start tag ends, and those past which it does not look. */
const IMPLIED_ENDS = new Map([
  ...[CELL, TERM, ROW_GROUP].flatMap((rule) => rule.ends.map((name) => [name, rule] as const)),
  ["tr", { ends: ["tr", "caption"], within: ["table"] }],
  ["li", { ends: ["li"], within: ["ul", "ol", "menu", "table"] }],
]);

const NOT_TEXT = new Set(["script", "style", "template", "title", "rp"]);

export const isNotText = ({ name }: Element): boolean => NOT_TEXT.has(name);

export const isElement = (node: Node): node is Element => typeof node !== "string";

/** The element itself or its nearest ancestor that passes the test. */
export function closest(element: Element, test: (element: Element) => boolean): Element | undefined {
  for (let node: Element | undefined = element; node; node = node.parent) if (test(node)) return node;
  return undefined;
}

function parentFor(tag: string, current: Element): Element {
  const rule = IMPLIED_ENDS.get(tag);
  if (!rule) return current;
  const open = closest(current, ({ name }) => rule.ends.includes(name) || rule.within.includes(name));
  return open?.parent && rule.ends.includes(open.name) ? open.parent : current;
}

/** An array that grows by `push` reserves 17 places, and most elements have one child. */
function append(parent: Element, child: Node): void {
  if (parent.children.length === 0) parent.children = [child];
  else parent.children.push(child);
}

export function parsePage(html: string): Element {
  const root: Element = { name: "", attribs: {}, children: [], parent: undefined };
  /** What the parser takes to be open, which includes the elements that a start tag has ended. */
  const unclosed: Element[] = [];
  let current = root;
  let depth = 0;
  const parser = new Parser({
    onopentag(name, attribs) {
      const parent = parentFor(name, current);
      const element: Element = { name, attribs, children: [], parent };
      append(parent, element);
      unclosed.push(element);
      for (; current !== parent; current = current.parent ?? parent) depth--;
      if (depth >= MAX_DEPTH && !isNotText(element)) return;
      current = element;
      depth++;
    },
    ontext(text) {
      const { children } = current;
      // Each entity comes as a piece of its own.
      if (typeof children.at(-1) === "string") children[children.length - 1] += text;
      else append(current, text);
    },
    onclosetag() {
      if (unclosed.pop() !== current) return;
      current = current.parent ?? root;
      depth--;
    },
  });
  parser.end(html);
  return root;
}

/** In document order. It goes into an element only if `visit` returns true. */
export function walk(parent: Element, visit: (element: Element) => boolean): void {
  for (const child of parent.children) if (isElement(child) && visit(child)) walk(child, visit);
}

export const textIn = ({ children }: Element): string =>
  children.map((child) => (isElement(child) ? (isNotText(child) ? "" : textIn(child)) : child)).join("");

export function absolute(href: string | undefined, base: string): string | undefined {
  const url = href && !href.startsWith("#") ? URL.parse(href, base)?.href : undefined;
  return url && /^(https?|mailto|tel):/.test(url) ? url : undefined;
}
