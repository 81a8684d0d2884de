// Finds the values that a sentence assigns to the words ("the door code is 7315"), ignoring others that stand nearby.
import { z } from "zod";
import { MONTH_NAMES } from "../text/lexicon.js";
import { fold, isChatter, tokens, wordOf } from "../text/words.js";
import { isCommon, type Literal, literalsIn } from "./literals.js";
import type { Phrase } from "./phrase.js";
import { isQuestion, normalized, sentences } from "./text.js";

/** A common value, such as 12 or a date, gives nothing away apart from the words. */
export const valueSchema = z.object({ text: z.string(), isCommon: z.boolean() });
export type Value = z.output<typeof valueSchema>;

/** How far from the words their value may stand. */
const REACH_CHARS = 400;
/** Limits the work on a pasted text that repeats the words many times. */
const MAX = { sentences: 200, clauses: 20, occurrences: 6 };

const PASSWORD =
  /pass(?:word|phrase|code|wort)|contrasena|mot de passe|sandi|парол|비밀번호|비번|암호|パスワード|密[码碼]/i;
const CODE = new RegExp(
  `\\b(?:[ck]odes?|pins?|cvv|combination|numbers?|nomor|phone|id|reference|account|iban|passport)\\b|код|номер|번호|番号|号码|${PASSWORD.source}`,
  "i",
);
const CLAUSE_END = /[;、，；]|,(?!\d)|\b(?:and|but|so|because|while|then|dan|tapi|und|aber)\b|(?<=[이였했])고 | [иа] /;
const ASIDE = /\([^()\d]*\)|, (?:which|who|by the way)[^,\d]*,/g;
const MONTH = new RegExp(`^ (?:${MONTH_NAMES.join("|")})\\b`);
const CURRENCY = /\p{Sc} ?$/u;
const CHANGE = /\b(?:chang|set|reset|updat|switch|ganti|ubah)|바[꿨꾸뀌]|변경|変[え更]|改/;
/** Words that describe a password ("is wrong") and are not the password itself. */
const PREDICATE =
  /(?:ed|ing|ly|able)$|^(?:wrong|weak|strong|short|simple|secret|private|secure|different|(?:in)?correct|(?:in)?valid|empty|blank|unknown|written|broken|stolen|forgotten|below|above|inside|somewhere|salah|falsch)$/;

/**
 * Each token between the words and a value becomes one letter, so that the patterns below can match the sequence. I:
 * "is". F: filler. D: determiner. A, P, T: prepositions.
 */
const TOKEN_CLASSES = Object.entries({
  I: "is are was were be been became reads remains adalah ialah yaitu es est ist это هو هي คือ 은 는 이 가 は が 是 就是 为 為 : = - — – |",
  F: "now only just still actually currently always these days will would should must has it its s that number no sekarang 을 를 이제 지금 を 今 现在",
  D: "the a an my our your new old",
  A: "at on",
  P: "for of in untuk de от の 的 의",
  T: "to from jadi menjadi 成",
  ",": ", 、",
}).flatMap(([name, all]) => all.split(" ").map((token): [string, string] => [token, name]));
const CLASS_OF = new Map(TOKEN_CLASSES);

/** "code is", "phone number is now", "code for the back door:", "code, it's". N is any word with a meaning. */
const STATED = /^F*N{0,2}(?:[PAT][NFDPA]{1,7})?F*I[IFDA]*$|^,F[IF]+$/;
/** "code to", "code was changed from". */
const CHANGED = /^(?:[PA][NFD]{1,5})?[NFI]{0,4}T$/;
/** Nothing, or one word, as in a language whose "is" is not listed. */
const BESIDE = /^[FA]*N?$/;

function shapeOf(gap: string): string {
  const pieces = gap.replace(ASIDE, " ").split(/([:=,、;—–|]|-(?!>))/);
  return pieces
    .flatMap((piece, at) => (at % 2 ? piece : tokens(piece)))
    .map((token) => CLASS_OF.get(token) ?? (CLAUSE_END.test(token) || wordOf(token).isFunctionWord ? "x" : "N"))
    .join("");
}

const clauseOf = (text: string): string => text.split(CLAUSE_END, 1)[0] ?? "";

/** Whether the rest of the clause is only filler. If not, the number before it may count something else. */
const saysNoMore = (rest: string): boolean =>
  tokens(clauseOf(rest).replace(/^(?:번|이?[에예]요|이?야|입니다|이?고|으?로|だよ)+/, ""))
    .map(wordOf)
    .every((word) => word.isFunctionWord || isChatter(word) || word.stem === "है");

const asValue = (text: string): Value => ({ text, isCommon: isCommon(text) });

/** The first literal, with its street if it is a house number, and with any alternatives ("7315 or 9921"). */
function valuesFrom(text: string, [first, ...others]: Literal[], mayBeHouse = false): Value[] {
  if (!first) return [];
  const rest = text.slice(first.end);
  const name = mayBeHouse && /^\d{1,4}[a-z]?$/i.test(first.text) && /^ \p{Lu}\p{Ll}[\p{L}-]+/u.exec(rest)?.[0];
  if (name && !MONTH.test(fold(name)) && !/day$|^ (?:Euro|Dollar|Pound|Won|Yen)/.test(name) && !saysNoMore(name))
    return [{ text: first.text + name, isCommon: false }];
  const [next] = others;
  const isListed = next && /^,? ?(?:or|and|to|\/)(?: on| at)? $/.test(text.slice(first.end, next.start));
  return [asValue(first.text), ...(isListed && saysNoMore(text.slice(next.end)) ? valuesFrom(text, others) : [])];
}

/** Finds a password that has no digit, and so is not a literal. */
function passwordIn(rest: string, isPassphrase: boolean): Value[] {
  const [, gap = "", said = ""] =
    /^(.*?(?:\b(?:is|was|adalah|ist|es|est)\b(?: now)?|[:=は是—]|[은는] ))(.*)/su.exec(rest) ?? [];
  if (!STATED.test(shapeOf(gap))) return [];
  const quoted = /^[:\s]*["“'‘`「]([^"”'’`」]{4,80})["”'’`」]/u.exec(said)?.[1];
  if (quoted) return /\p{L}/u.test(quoted) && !/\d/.test(quoted) ? [{ text: quoted, isCommon: false }] : [];
  const text = clauseOf(said).replace(/^[\s:*]+|(?:이?야|이?[에예]요|입니다|です|だよ?)?[\s.!。*]*$/g, "");
  const isOneWord = /^(?:[\p{L}\p{M}_-]{5,64}|[^\P{L}\0-\u0dff]{3,4})$/u.test(text);
  const isWords = isPassphrase && /^\p{L}+(?: \p{L}+){2,9}$/u.test(text) && /^N+$/.test(shapeOf(text));
  return (isOneWord && !PREDICATE.test(text) && !saysNoMore(text)) || isWords ? [{ text, isCommon: false }] : [];
}

function valuesAfter(rest: string, clause: string): Value[] {
  // The word is part of a link or a file's name.
  if (/^(?:[-/.]|:\/\/)\S*[/.]\p{L}/u.test(rest)) return [];
  const password = PASSWORD.test(clause) ? passwordIn(rest, /passphrase/.test(clause)) : [];
  const literals = literalsIn(rest);
  const [first] = literals;
  if (password.length || !first) return password;
  const gap = rest.slice(0, first.start);
  const shape = shapeOf(gap);
  const isCode = CODE.test(clause);
  const isLast = saysNoMore(rest.slice(first.end));
  // "Paris 2417 people" and "Paris $1,249" are about something else. "code 7315 works" and "my PIN, 7315," are not.
  const isBeside = (isCode && /^F*$/.test(shape)) || (isLast && (BESIDE.test(shape) || (isCode && shape === ",")));
  const isStated = STATED.test(shape) || /^ of \p{Sc}?$/u.test(gap);
  const isChanged = CHANGED.test(shape) && CHANGE.test(clause);
  return isStated || isChanged || (isBeside && !CURRENCY.test(gap)) ? valuesFrom(rest, literals, !isCode) : [];
}

/** "7315 is my door code", "use 7315 as the door code". */
function valuesBefore(lead: string, clause: string): Value[] {
  const last = literalsIn(lead).at(-1);
  if (!last) return [];
  const gap = lead.slice(last.end);
  const isStated = /^\W*(?:is|was|as|for|adalah|[이가] |が|是)(?:\s*(?:the|my|our|your|new|old|내|我的))*\s*$/.test(
    gap,
  );
  const isPaid = /\bfor\b/.test(gap) && (!CODE.test(clause) || /\p{Sc}/u.test(lead));
  return isStated && !isPaid ? [asValue(last.text)] : [];
}

function valuesInSentence(sentence: string, phrase: Phrase): Value[] {
  const lower = sentence.toLowerCase();
  const values: Value[] = [];
  let [from, named] = [0, 0];
  for (const clause of CLAUSE_END.test(phrase.text) ? [lower] : lower.split(CLAUSE_END)) {
    const offset = lower.indexOf(clause, from);
    from = offset + clause.length;
    if (!phrase.isIn(clause)) continue;
    if (++named > MAX.clauses) break;
    const spans = phrase.words.flatMap((find) => find(clause)).sort((a, b) => a.start - b.start);
    const start = spans[0]?.start ?? 0;
    const lead = clause.slice(Math.max(0, start - REACH_CHARS), start);
    // "The hotel in Paris was $1,249" gives the hotel's value. "The code for the gate is 7315" does give the gate's.
    if (/\b(?:in|at|to|from|near|on|with|for) (?:the |my |our )?$/.test(lead) && !CODE.test(clause)) continue;
    values.push(...valuesBefore(sentence.slice(offset + start - lead.length, offset + start), clause));
    for (const { end } of spans.slice(0, MAX.occurrences))
      values.push(...valuesAfter(sentence.slice(offset + end, offset + end + REACH_CHARS), clause));
  }
  return values;
}

/** "7315", "It's 7315 now." */
function answerIn(sentence: string): Value[] {
  const literals = literalsIn(sentence);
  const [first] = literals;
  if (!first || isQuestion(sentence)) return [];
  const lead = sentence.slice(0, first.start);
  const isAlone = saysNoMore(lead.replaceAll(",", " ")) && !/[xNAPT][FD]*$/.test(shapeOf(lead));
  return isAlone && saysNoMore(sentence.slice(first.end)) ? valuesFrom(sentence, literals) : [];
}

/** `isOpen` means that the text ends in a question or heading with the words, so the next text may give the value. */
export function valuesOf(text: string, phrase: Phrase, isAnswer = false): { values: Value[]; isOpen: boolean } {
  const values: Value[] = [];
  const all = normalized(text);
  let awaits: "answer" | "code" | undefined = isAnswer ? "answer" : undefined;
  if (!isAnswer && !phrase.isIn(all.toLowerCase())) return { values, isOpen: false };
  let named = 0;
  for (const sentence of sentences(all)) {
    const isNamed = phrase.isIn(sentence.toLowerCase());
    if (isNamed && ++named > MAX.sentences) break;
    const own = isNamed ? valuesInSentence(sentence, phrase) : awaits ? answerIn(sentence) : [];
    values.push(...own, ...(isNamed ? phrase.literals.map(asValue) : []));
    if (!isNamed || own.length) awaits = undefined;
    else if (isQuestion(sentence) || /^#|:[\s*]*$/.test(sentence)) awaits = "answer";
    // "I changed the gate code. It's 7315 now."
    else awaits = CODE.test(sentence) ? "code" : undefined;
  }
  return { values, isOpen: awaits === "answer" };
}
