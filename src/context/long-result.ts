// How a tool's result is shown when it is over its room. Each cut names a call that gives what is missing.
import { isRecord } from "../../common/json.js";
import { abridge, headTokens, textTokens } from "./tokens.js";

/** What `read` gives at once, and a line on how to read on. */
const MAX_RESULT_CHARS = 50_500;
/** Recall gives more than this only as a page of one long text. */
const MAX_HITS_CHARS = 6000;

export const readOn = (ref: string, offset: number): string => `call recall with ${JSON.stringify({ ref, offset })}`;

/** Its head and tail. `wayOn` says how to get the text from an offset on, or why that cannot be done. */
export const shortenResult = (whole: string, tokens: number, wayOn: (offset: number) => string): string =>
  abridge(whole, tokens, (at) => `\n[… shortened from ${whole.length} characters; ${wayOn(at)} …]\n`, MAX_RESULT_CHARS);

/** A page of recall keeps only its start: its own last line would send the model past all that was cut. */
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
