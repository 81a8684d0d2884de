import type { Token } from "markdown-it";
import { BOLD, isBlank, type Mark, type Run } from "./document.js";
import { inlineRuns, withMark } from "./inline.js";
import { blockTokens, inlineTokens } from "./parser.js";
import { type Cell, tableRuns } from "./table.js";

const MARKER: Mark = { kind: "marker" };
const LANGUAGE = /^[\w+#.-]{1,32}$/;
const INDENT = "  ";

export function parseReply(text: string, format: "markdown" | "plain"): Run[] {
  const clean = text.toWellFormed();
  const runs = format === "markdown" ? new Layout().of(blockTokens(clean)) : [];
  // Markup with nothing in it, such as a lone `#`, is shown as it was written.
  return runs.some((run) => !isBlank(run.text) && !run.marks.includes(MARKER)) ? runs : [{ text: clean, marks: [] }];
}

/** Lays blocks out as lines of text. */
class Layout {
  readonly #runs: Run[] = [];
  /** Holds the quote that is open, if one is. */
  #outer: readonly Mark[] = [];
  readonly #enclosing: (readonly Mark[])[] = [];
  /** How many items each open list has had. */
  readonly #lists: number[] = [];
  /** In a reply that has `+` items, a `-` item is a minus sign and not a bullet. */
  #hasPlusItems = false;
  #heading: Mark | undefined;
  #rows: Cell[][] | undefined;
  /** The text that separates the next block from the last. It is empty right after a list marker. */
  #gap = "";

  of(tokens: readonly Token[]): Run[] {
    this.#hasPlusItems = tokens.some(({ type, markup }) => type === "bullet_list_open" && markup === "+");
    for (const [index, token] of tokens.entries()) this.#take(token, tokens[index + 1]);
    return this.#runs;
  }

  #take(token: Token, next: Token | undefined): void {
    switch (token.type) {
      case "inline":
        if (this.#rows) this.#rows.at(-1)?.push(inlineRuns(inlineTokens(token), [], " "));
        else this.#paragraph(inlineTokens(token));
        break;
      case "heading_open":
        this.#heading = this.#lists.length > 0 ? BOLD : { kind: "heading", level: Number(token.tag.slice(1)) };
        break;
      case "heading_close":
        this.#heading = undefined;
        break;
      case "blockquote_open":
        this.#gap ||= "\n";
        this.#enclosing.push(this.#outer);
        this.#outer = withMark(this.#outer, { kind: "quote" });
        break;
      case "blockquote_close":
        this.#outer = this.#enclosing.pop() ?? [];
        break;
      case "bullet_list_open":
      case "ordered_list_open":
        this.#lists.push(0);
        break;
      case "bullet_list_close":
      case "ordered_list_close":
        this.#lists.pop();
        if (this.#lists.length === 0) this.#gap = "\n\n";
        break;
      case "list_item_open":
        this.#item(token, next?.type === "list_item_close");
        break;
      case "list_item_close":
        this.#gap ||= "\n";
        break;
      case "formula":
        this.#paragraph([token]);
        break;
      case "fence":
      case "code_block":
        this.#code(token.info.trim(), token.content.trimEnd());
        break;
      case "hr":
        this.#ownLines([{ text: "———", marks: [] }]);
        break;
      case "table_open":
        this.#rows = [];
        break;
      case "row":
        this.#rows?.push([]);
        break;
      case "plain_cell":
        this.#rows?.at(-1)?.push(token.content ? [{ text: token.content, marks: [] }] : []);
        break;
      case "table_close":
        this.#ownLines(tableRuns(this.#rows ?? []));
        this.#rows = undefined;
        break;
    }
  }

  /** A platform may redraw a marker, so only a plain bullet or a number that counts up from 1 becomes one. */
  #item({ info: number, markup: sign }: Token, isEmpty: boolean): void {
    const position = (this.#lists.pop() ?? 0) + 1;
    this.#lists.push(position);
    // Several items can start on one line: the date `2027. 3. 15.` parses as three nested lists.
    const sharesLine = this.#runs.length > 0 && !this.#gap;
    const isSigned = this.#hasPlusItems && sign !== "*";
    const isMarker = !sharesLine && !isEmpty && (number ? number === String(position) : !isSigned);
    const indent = sharesLine ? "" : INDENT.repeat(this.#lists.length - 1);
    this.#add([{ text: `${indent}${isMarker && !number ? "•" : number + sign} `, marks: isMarker ? [MARKER] : [] }]);
    this.#gap = "";
  }

  #paragraph(tokens: readonly Token[]): void {
    const indent = INDENT.repeat(this.#lists.length);
    if (this.#gap) this.#gap += indent;
    const runs = this.#heading ? inlineRuns(tokens, [this.#heading], " ") : inlineRuns(tokens, [], `\n${indent}`);
    this.#add(runs);
  }

  #code(info: string, code: string): void {
    const language = code && LANGUAGE.test(info) ? info : "";
    if (info && !language) this.#ownLines([{ text: info, marks: [] }]);
    if (code) this.#ownLines([{ text: code, marks: [{ kind: "block", language }] }]);
  }

  #ownLines(runs: readonly Run[]): void {
    this.#gap ||= "\n";
    this.#add(runs);
  }

  #add(runs: readonly Run[]): void {
    const outer = this.#outer;
    const last = this.#runs.at(-1);
    if (last && this.#gap) this.#runs.push({ text: this.#gap, marks: last.marks[0] === outer[0] ? outer : [] });
    for (const run of runs)
      this.#runs.push(outer.length > 0 ? { text: run.text, marks: [...outer, ...run.marks] } : run);
    this.#gap = this.#lists.length > 0 ? "\n" : "\n\n";
  }
}
