import { type AnyNode, type Element, isTag, isText, type ParentNode } from "domhandler";

/** In document order. It does not recurse, since tags that are never closed can nest deeper than the stack. */
export function descendants(root: ParentNode, skip?: (element: Element) => boolean): AnyNode[] {
  const found: AnyNode[] = [];
  const waiting = root.children.toReversed();
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    if (isTag(node)) {
      if (skip?.(node)) continue;
      for (let child = node.lastChild; child; child = child.prev) waiting.push(child);
    }
    found.push(node);
  }
  return found;
}

const NOT_TEXT = new Set(["script", "style", "template", "title"]);

export const isNotText = ({ name }: Element): boolean => NOT_TEXT.has(name);

export const textIn = (root: ParentNode, separator = ""): string =>
  descendants(root, isNotText)
    .filter(isText)
    .map(({ data }) => data)
    .join(separator);

/** The element itself or its nearest ancestor that passes the test. */
export function closest(element: Element, test: (element: Element) => boolean): Element | undefined {
  for (let node: ParentNode | null = element; node && isTag(node); node = node.parent) if (test(node)) return node;
  return undefined;
}

export function absolute(href: string | undefined, base: string): string | undefined {
  const url = href && !href.startsWith("#") ? URL.parse(href, base)?.href : undefined;
  return url && /^(https?|mailto|tel):/.test(url) ? url : undefined;
}
