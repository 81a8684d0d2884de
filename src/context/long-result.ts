// Shortens a tool result that is over its budget. Each cut tells the model which call returns the missing part.
import { isRecord } from "../../common/json.js";
import { abridge, headTokens, textTokens } from "./tokens.js";

/** What `read` gives at once, and a line on how to read on. */
const MAX_RESULT_CHARS = 50_500;
/** Recall gives more than this only as a page of one long text. */
const MAX_HITS_CHARS = 6000;

export const readOn = (ref: string, offset: number): string => `call recall with ${JSON.stringify({ ref, offset })}`;

/** Keeps the head and tail. `wayOn` tells the model how to read on from an offset, or why it cannot. */
export const shortenResult = (whole: string, tokens: number, wayOn: (offset: number) => string): string =>
  abridge(whole, tokens, (at) => `\n[… shortened from ${whole.length} characters; ${wayOn(at)} …]\n`, MAX_RESULT_CHARS);

/** Keeps only the start. A page's last line gives the next page's offset, which would skip the text that was cut. */
export function shortenRecalled(whole: string, tokens: number, input: unknown): string {
  if (textTokens(whole) <= tokens) return whole;
  const { ref, offset } = isRecord(input) ? input : {};
  const from = Math.floor(Number(offset)) || 0;
  const isPage = ref && (from > 0 || whole.length > MAX_HITS_CHARS);
  const end = (at: number) =>
    `\n[No room for more: ${isPage ? readOn(String(ref), from + at) : "ask again in a step of its own, or more narrowly"}]`;
  const start = headTokens(whole, tokens - textTokens(end(whole.length)));
  return start + end(start.length);
}
