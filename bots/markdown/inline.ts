import type { Token } from "markdown-it";
import { CODE, hasMark, isBlank, type Mark, type Run } from "./document.js";
import { delimiterOf } from "./emphasis.js";

/** No platform nests a mark inside another of its kind. */
export const withMark = (marks: readonly Mark[], mark: Mark): readonly Mark[] =>
  hasMark(marks, mark.kind) ? marks : [...marks, mark];

/** The runs of one paragraph, heading or cell. `newline` stands for each of its line breaks. */
export function inlineRuns(tokens: readonly Token[], outer: readonly Mark[], newline: string): Run[] {
  const runs: Run[] = [];
  const enclosing: (readonly Mark[])[] = [];
  let marks = outer;
  let link: { token: Token; from: number } | undefined;

  function add(text: string, under = marks): void {
    const last = runs.at(-1);
    if (last?.marks === under) last.text += text;
    else if (text) runs.push({ text, marks: under });
  }
  function open(mark: Mark): void {
    enclosing.push(marks);
    marks = withMark(marks, mark);
  }
  function close(): void {
    marks = enclosing.pop() ?? outer;
  }
  function closeLink(token: Token, href: string, unlabelled: boolean): void {
    if (unlabelled) add(href);
    close();
    const title = token.attrGet("title");
    if (title) add(` (${title})`);
  }

  for (const token of tokens) {
    const delimiter = delimiterOf(token);
    if (delimiter) {
      for (let count = delimiter.closes; count > 0; count--) close();
      add(token.content);
      for (const mark of delimiter.opens) open(mark);
    }
    // Code can lie inside neither a link nor a style.
    else if (token.type === "code_inline") add(token.content, link ? marks : [...outer, CODE]);
    else if (token.type === "link_open") {
      link = { token, from: runs.length };
      open({ kind: "link", href: String(token.attrGet("href")) });
    } else if (token.type === "link_close") {
      const unlabelled = link !== undefined && runs.slice(link.from).every((run) => isBlank(run.text));
      closeLink(link?.token ?? token, String(link?.token.attrGet("href")), unlabelled);
      link = undefined;
    } else if (token.type === "image") {
      const href = String(token.attrGet("src"));
      open({ kind: "link", href });
      add(link ? `${token.content} ${href}`.trim() : token.content);
      closeLink(token, href, !link && isBlank(token.content));
    } else add(newline === "\n" ? token.content : token.content.replaceAll("\n", newline));
  }
  return runs;
}
