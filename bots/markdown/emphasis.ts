// Decides which runs of `*`, `_` and `~` are emphasis. CommonMark wrongly styles `3*4*5` and `__init__`, and misses
// `**注意：**明天`. Here a run counts only if it is placed as in prose and has a partner of the same length.
import type { StateInline, Token } from "markdown-it";
import { BOLD, ITALIC, type Mark, STRIKE } from "./document.js";

export type Delimiter = {
  /** Such as `*`, or `\*` in a run that is escaped. */
  sign: string;
  start: number;
  end: number;
  /** How many of its signs may still find a partner. */
  unpaired: number;
  /** How many marks end here. */
  closes: number;
  /** The marks that begin here, outermost first. */
  opens: Mark[];
};

const LONGEST_RUN = 3;
/** How many openers a closer looks back over. It keeps the work linear. */
const LOOK_BACK = 8;
/** A backslash before two signs ends a path, as in `**C:\temp\**`. */
const RUN = /\*+|_+|~+|(\\([*_~`]))(?!\2(?!\2))\1*/y;

const at = (pattern: string): RegExp => new RegExp(pattern, "uy");
/** Scripts in which a word or particle follows emphasis with no space. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{sc=Thai}\uff01-\uff60`;
/** The characters around `**` when it is a power, as in `x**2`. */
const OPERAND = String.raw`\p{sc=Latin}\p{sc=Greek}\d`;
const PROSE = String.raw`\p{L}\p{N}\p{M}\p{So}\p{Sc}\p{Emoji_Modifier}\p{Pi}\p{Pf}"'\x60…`;
const DOUBLE = String.raw`\*\*|__|~~`;

const WORD_STARTS = at(String.raw`(?<=^|[\s\p{Ps}\p{Pi}\p{So}\ufe0f"'—–、。，：；！？]|${DOUBLE})`);
const PROSE_FOLLOWS = at(String.raw`[${PROSE}\p{Ps}¿¡@#]|\.\.\.|${DOUBLE}|(?<=${DOUBLE})[*_]`);
const PROSE_PRECEDES = at(String.raw`(?<=[${PROSE}\p{Pe}.,!?:;%。！？]|${DOUBLE})|(?<=[*_])(?=${DOUBLE})`);
const WORD_ENDS = at(String.raw`$|[\s\p{Pe}\p{Pi}\p{Pf}\p{Pd}\p{So}"'…${UNSPACED}]|[.,;:!?](?![${OPERAND}])|${DOUBLE}`);

const AFTER_OPERAND = at(String.raw`(?<=[${OPERAND})\]])`);
const AFTER_SLASH = at(String.raw`(?<=[/\\])`);
const WORD_FOLLOWS = at(String.raw`[\p{L}\p{N}\p{Sc}]`);
const OPERAND_FOLLOWS = at(`[${OPERAND}]`);
const UNSPACED_FOLLOWS = at(`[${UNSPACED}]`);
const BOLD_MAY_START = at(String.raw`[^\s,;\p{Pe}]`);
/** Not as in `f(**a)` or `f(a,**b)`, nor between the slashes of a glob. */
const BOLD_MAY_END = at(String.raw`(?<!\s|[\p{Ps},=](?=\*+[\w/])|[/\\](?=\*+[/\\]))`);

/** As in `f(*args, **kwargs)`. */
const STARRED_ARGUMENT = at(String.raw`(?<=[({,] ?)\*+[a-z_]\w*(?:[)}]|, ?\*)`);
const IDENTIFIER = at(String.raw`__\w+__|_\w+_\.?[a-zA-Z\d]`);

function holds(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

/** Two asterisks are rare outside emphasis, so they may stand inside a word and beside any punctuation. */
const isBold = ({ sign, start, end }: Delimiter): boolean => sign === "*" && end - start > 1;

function mayOpen(text: string, run: Delimiter): boolean {
  const { start, end } = run;
  if (holds(STARRED_ARGUMENT, text, start)) return false;
  if (!isBold(run)) {
    return holds(WORD_STARTS, text, start) && holds(PROSE_FOLLOWS, text, end) && !holds(IDENTIFIER, text, start);
  }
  if (holds(AFTER_OPERAND, text, start)) return holds(UNSPACED_FOLLOWS, text, end) && holds(BOLD_MAY_START, text, end);
  return holds(holds(AFTER_SLASH, text, start) ? WORD_FOLLOWS : BOLD_MAY_START, text, end);
}

function mayClose(text: string, run: Delimiter): boolean {
  if (isBold(run)) return holds(BOLD_MAY_END, text, run.start);
  return holds(PROSE_PRECEDES, text, run.start) && holds(WORD_ENDS, text, run.end);
}

/** Whether two runs that could be partners belong to a glob or a power instead. */
function isCode(text: string, opener: Delimiter, closer: Delimiter): boolean {
  if (!isBold(closer)) return false;
  const inner = text.slice(opener.end, closer.start);
  if (inner.startsWith("/") && (inner.startsWith("/*") || inner.endsWith("/"))) return true;
  if (/^\d/.test(inner) && /\d/.test(text.charAt(closer.end))) return true;
  // Bold may end inside the word that it began, as in `**N**ational`.
  return holds(AFTER_OPERAND, text, closer.start) && holds(OPERAND_FOLLOWS, text, closer.end) && /\s/.test(inner);
}

/** An inline rule. `pairDelimiters` decides what its tokens mean. */
export function delimiterRun(state: StateInline, silent: boolean): boolean {
  const start = state.pos;
  if (!"*_~\\".includes(state.src.charAt(start))) return false;
  RUN.lastIndex = start;
  const match = RUN.exec(state.src);
  if (!match || RUN.lastIndex > state.posMax) return false;
  const [run, sign = run.charAt(0)] = match;
  state.pos += run.length;
  if (silent) return true;
  const unpaired = run.length / sign.length;
  if (sign === "~" ? unpaired !== 2 : unpaired > LONGEST_RUN) state.pending += run;
  else {
    const delimiter: Delimiter = { sign, start, end: state.pos, unpaired, closes: 0, opens: [] };
    Object.assign(state.push("delimiter", "", 0), { content: run, meta: delimiter });
  }
  return true;
}

export const delimiterOf = (token: Token): Delimiter | undefined =>
  token.type === "delimiter" ? (token.meta as Delimiter) : undefined;

/** A run of three may pair with a run of one and a run of two. */
const fits = (opener: Delimiter, closer: Delimiter): boolean =>
  opener.sign === closer.sign &&
  (opener.unpaired === closer.unpaired || Math.max(opener.unpaired, closer.unpaired) === LONGEST_RUN);

function marksOf(sign: string, count: number): Mark[] {
  if (sign === "~") return [STRIKE];
  return count === LONGEST_RUN ? [ITALIC, BOLD] : [count === 1 ? ITALIC : BOLD];
}

/** Gives the delimiters of one paragraph their marks, and leaves in each token the text that still shows. */
export function pairDelimiters(text: string, tokens: readonly Token[]): void {
  const outsideLink: Token[] = [];
  let openers = outsideLink;

  function close(token: Token, closer: Delimiter): boolean {
    const near = openers.slice(-LOOK_BACK);
    const partner = near.findLast((each) => fits(each.meta as Delimiter, closer));
    if (!partner) return false;
    const opener = partner.meta as Delimiter;
    openers.length = openers.lastIndexOf(partner);
    if (isCode(text, opener, closer)) {
      closer.unpaired = 0;
      return false;
    }
    const count = Math.min(opener.unpaired, closer.unpaired);
    // A backslash is removed only here, where it escapes a pair. Elsewhere it belongs to a path or a formula.
    const isEscaped = opener.sign.length > 1;
    const marks = isEscaped ? [] : marksOf(opener.sign, count);
    opener.opens.unshift(...marks);
    closer.closes += marks.length;
    opener.unpaired -= count;
    closer.unpaired -= count;
    for (const each of [partner, token]) {
      each.content = isEscaped ? each.content.replaceAll("\\", "") : each.content.slice(count);
    }
    if (opener.unpaired > 0) openers.push(partner);
    return closer.unpaired > 0;
  }

  for (const token of tokens) {
    if (token.type === "link_open") openers = [];
    else if (token.type === "link_close") openers = outsideLink;
    const run = delimiterOf(token);
    if (!run) continue;
    if (openers.length > 0 && mayClose(text, run)) while (close(token, run));
    if (run.unpaired > 0 && mayOpen(text, run)) openers.push(token);
  }
}
