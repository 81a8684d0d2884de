// Which passages are worth bringing up unasked. What is attached is paid for on every later request, so in doubt, none.
import { head, tail } from "../../../common/text.js";
import { ASKING } from "../text/lexicon.js";
import { isChatter, openingOf, type Word } from "../text/words.js";
import type { ChatIndex } from "./chat-index.js";
import { type Allows, best, type Match, namedIn, occurrences, queryWords, rarestFirst } from "./match.js";
import { affordable, clausesOf } from "./rank.js";
import type { TermIndex } from "./term-index.js";

const RANKING = { limit: 20, floor: 0.4 };
const JUDGED = 5;
const SHORT_CHARS = 300;
/** Bounds the work, whatever the size of the chat. */
const MAX_POSTINGS = 3000;
/** A word is common in a chat if more than this share of the passages hold it. */
const COMMON_SHARE = 0.15;

const formsOf = ({ stem, roots }: Word): string[] => [stem, ...roots, openingOf(stem)];

/** How unlikely it is, in nats, that one of the passages holds the word by chance. 0 if none does. */
function surprise(terms: TermIndex<unknown>, ids: number[], word: Word): number {
  const held = formsOf(word).find((form) => ids.some((id) => terms.holds(id, form)));
  return held ? Math.log((terms.size + 1) / terms.frequency(held)) : 0;
}

/** Nothing, unless one of the best passages shares more with the text than chance would give. */
export function strongMatches(index: ChatIndex, text: string, allows: Allows, skip: Set<number>): Match[] {
  const { terms } = index;
  const all = queryWords(text);
  const { speakers, isName } = namedIn(index, all);
  const unnamed = all.filter((word) => !isName(word));
  const topical = unnamed.filter((word) => !isChatter(word));
  const common = Math.max(4, terms.size * COMMON_SHARE);
  const telling = topical.filter(
    (word) => occurrences(terms, word) <= MAX_POSTINGS && terms.frequency(word.stem) <= common,
  );
  if (telling.length === 0) return [];

  // One word is enough only for a short question, or if it is a code. Otherwise, the more words a message has, the
  // more of them meet in some passage by accident.
  const asks = ASKING.test(`${head(text, 300)} ${tail(text, 300)}`);
  const isCode = ({ stem }: Word): boolean => /\d{3}/.test(stem) && terms.postings(stem).length > 0;
  const isPointed = topical.length <= 2 && (asks || telling.some(isCode));
  const needed = isPointed ? 1 : Math.min(4, Math.max(2, Math.ceil(topical.length / 6)));
  const chance = Math.log(Math.min(terms.size, 2000) / 30);
  const isOnTopic = (id: number): boolean => telling.flatMap(formsOf).some((form) => terms.holds(id, form));
  const isStrong = ({ id, passage }: Match): boolean => {
    const near = [id, terms.previous[id] ?? -1, terms.next[id] ?? -1];
    const shared = telling.map((word) => surprise(terms, near, word)).filter((nats) => nats > 0);
    if (shared.length === 0 || shared.reduce((sum, nats) => sum + nats) < chance) return false;
    if (shared.length + Number(speakers.has(passage.speaker)) < needed) return false;
    // An echo of the message tells nothing, unless it is the same question, with its answer beside it.
    const addsWords = (terms.lengths[id] ?? 0) >= shared.length + 2 && isOnTopic(id);
    return addsWords || (asks && shared.length > 1);
  };

  const clauses = affordable(
    terms,
    MAX_POSTINGS,
    rarestFirst(terms, unnamed).flatMap((word) => clausesOf(terms, word)),
  );
  // What was attached before still sets the bar, or each return to a topic would bring in weaker matches.
  const ranked = best(index, text, clauses, speakers, { ...RANKING, allows });
  const isNew = ({ passage }: Match): boolean => !skip.has(passage.seq);
  if (!ranked.slice(0, JUDGED).filter(isNew).some(isStrong)) return [];
  // A mere neighbour comes along if it is short, or the assistant's answer to a match.
  const isWorthIt = ({ id, passage: { start, end, speaker } }: Match): boolean =>
    end - start <= SHORT_CHARS || isOnTopic(id) || (speaker.by === "assistant" && isOnTopic(terms.previous[id] ?? -1));
  return ranked.filter(isNew).filter(isWorthIt);
}
