// Tells whether a message calls the bot by one of its names: as a whole word, in any case and script.
import { folded, head, tail } from "../../../common/text.js";

const WORD = /[\p{L}\p{M}\p{N}_]/u;
/** Scripts that put no space between words. */
const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const PARTICLES =
  `아 야 여 은 는 이 가 을 를 의 도 만 요 나 랑 과 와 하고 에 에게 에게서 한테 한테서 께 께서 로 으로 보고 더러 보다 처럼
  부터 까지 라고 라면`.split(/\s+/);
/** Korean writes titles and particles onto a name, as in 두부야 or 두부님한테도. */
const KOREAN_ENDING = new RegExp(`^이?(?:님|씨)?(?:${PARTICLES.join("|")}){0,2}(?![\\p{L}\\p{M}\\p{N}_])`, "u");
/** Web and mail addresses. The bounds keep the search linear. */
const ADDRESS = /\b(?:[a-z]{2,10}:\/\/|www\.)[!-~]+|[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]+/g;
/** How much text on each side is enough to find where a word ends. */
const CONTEXT = 20;
/** A long paste is searched only this far from each end, since finding words can be slow. */
const SEARCHED = 4096;
let words: Intl.Segmenter | undefined;

/** Going through upper case makes ß equal to ss, and Turkish's ı and İ equal to i. */
const caseless = (text: string): string => folded(text.toUpperCase()).replaceAll("i\u0307", "i");

export function callsByName(message: string, names: readonly string[]): boolean {
  if (names.length === 0) return false;
  const ends = message.length > 2 * SEARCHED ? `${head(message, SEARCHED)} ${tail(message, SEARCHED)}` : message;
  const text = caseless(ends).replace(ADDRESS, " ");
  return names.some((given) => {
    const name = caseless(given).replace(/^@+/, "");
    for (let start = text.indexOf(name); name && start >= 0; start = text.indexOf(name, start + 1)) {
      const end = start + name.length;
      const endsWord = () => isWordBoundary(text, end) || KOREAN_ENDING.test(text.slice(end, end + CONTEXT));
      if (isWordBoundary(text, start) && endsWord()) return true;
    }
    return false;
  });
}

function isWordBoundary(text: string, at: number): boolean {
  const before = text.slice(Math.max(0, at - CONTEXT), at);
  const after = text.slice(at, at + CONTEXT);
  const [last = "", next = ""] = [[...before].at(-1), [...after][0]];
  if (!WORD.test(last) || !WORD.test(next)) return true;
  if (!UNSPACED.test(last) || !UNSPACED.test(next)) return UNSPACED.test(last) || UNSPACED.test(next);
  words ??= new Intl.Segmenter(undefined, { granularity: "word" });
  return words.segment(before + after).containing(before.length)?.index === before.length;
}
