// Opaque ids are carried through compactions by code, since a model may garble or drop them.

import { tail } from "../../common/text.js";
import { type Entry, type Identifier, RECALL_TOOL } from "./entries.js";
import { withoutTags } from "./frames.js";
import { callsOf, textOf } from "./messages.js";
import { textTokens } from "./tokens.js";

const MAX_IDENTIFIERS = 400;
/** Tools' output is full of ids that nobody will ask about, and each one is paid for in every request. */
const MAX_FROM_TOOLS = 120;
/** People paste signed addresses and tokens. */
const MAX_LENGTH = { user: 1000, assistant: 300, tool: 300 };
/** A long text is searched in pieces of about this size, so that the caller can pause between them. */
const PIECE_CHARS = 50_000;
const LEAD_CHARS = 32;
const RANK = { tool: 0, assistant: 1, user: 2 };

const ADDRESS = /[a-zA-Z][a-zA-Z0-9+.-]{1,15}:\/\/[^\s<>"'`\u3000-\u303f\uff00-\uffef]+/.source;
/** A telephone, card or account number, as people space it. */
const GROUPED = /(?:\+\d{1,3}|[A-Z]{2}\d\d|\d{2,4})(?: \d{2,4}){2,8}(?![\w:-])/.source;
/** A run of the characters that ids are made of. */
const RUN = /[\w~#@+./\\:=%-]+/.source;
const CANDIDATE = new RegExp(`${ADDRESS}|${RUN}`, "g");
const TYPED_CANDIDATE = new RegExp(`${ADDRESS}|${GROUPED}|${RUN}`, "g");
const PLAIN_WORD = /^[A-Z]?[a-z]*[.:]?$/;
const SHAPES = [
  /^[a-z][a-z0-9+.-]*:\/\/./i,
  /^[\w.+%-]+@[\w-]+(\.[\w-]+)+$/, // an e-mail address
  /^(~|\.{1,2})?(\/[\w.@+-]+){2,}\/?$|^[a-z]:\\.|^[\w.-]+(\/[\w.@+-]+)+\.[a-z]\w{0,7}$/i, // a path
  /^[A-Z][A-Z0-9]*[-_]\d+[\w-]*$|^#\d{2,}$/, // a ticket
  /^v?\d+(\.\d+){2,}([:-][\w.]+)?$/, // a version or an IP address
  /^(?=.*\d.*\d)(?=.*[A-Z])[A-Z0-9]{5,}$/, // a booking code
  /^(?=.*\d)(?=.*[a-z])[\w+/=:.-]{7,}$/i, // a hash, key or UUID
  /^\+?\d[\d-]{5,}\d$/, // a long number
  /^[\da-f]{2}(:[\da-f]{2}){5}$/i, // a hardware address
];
/** What people type that is too common in tools' output to carry from there. */
const TYPED_SHAPES = [
  /^(?!(19|20)\d\d$)\d{4,}$/,
  /^[\w-]{2,}(\.[\w-]+)*\.[a-z]{2,5}$/i,
  /^@\w{3,}$/,
  /^[A-Z]+(_[A-Z0-9]+)+$/,
  new RegExp(`^${GROUPED}$`),
  // Keys that happen to have no digit.
  /^[A-Z0-9]{2,}(-[A-Z0-9]{2,})+$|^([\w-]*?[a-z][A-Z]){3}|[a-z][-_][a-zA-Z]{16}/,
];
/** Dates, times, amounts with a unit (which a short hash can look like), and what image clean-up takes out. */
const ORDINARY =
  /^\d{4}-\d\d-\d\d(T.*)?$|^\d{1,2}:\d\d(?!(:\w\w){4})|^(?![\da-f]{7,}$)[\d.]+-?[a-z]+(-[a-z]+)*$|^media:\/\/inbound\//;

function withoutPunctuation(candidate: string): string {
  let end = candidate.length;
  const isStray = (last: string) => ".,;:!?*_".includes(last) || (")]}".includes(last) && !/[([{]/.test(candidate));
  while (end > 0 && isStray(candidate.charAt(end - 1))) end--;
  return candidate.slice(0, end);
}

function leadOf(text: string, index: number): string | undefined {
  const before = tail(text.slice(Math.max(0, index - LEAD_CHARS - 1), index), LEAD_CHARS);
  const clause = before.split(/[.!?。]\s|\n/).at(-1) ?? "";
  const cutInWord = clause === before && index > LEAD_CHARS;
  return (cutInWord ? clause.replace(/^\S*\s/, "") : clause).trim() || undefined;
}

/** Yields the identifiers of each piece of the text, but no more of them than a summary could carry. */
function* search(text: string, from: Identifier["from"]): Generator<Identifier[]> {
  const isTyped = from === "user";
  const shapes = isTyped ? [...SHAPES, ...TYPED_SHAPES] : SHAPES;
  const found = new Map<string, number>();
  const handOver = (): Identifier[] => {
    const freshest = [...found].slice(isTyped ? -MAX_IDENTIFIERS : -MAX_FROM_TOOLS);
    found.clear();
    return freshest.map(([id, index]) => ({ text: id, from, lead: isTyped ? leadOf(text, index) : undefined }));
  };
  let pieceEnd = PIECE_CHARS;
  for (const { 0: candidate, index } of text.matchAll(isTyped ? TYPED_CANDIDATE : CANDIDATE)) {
    if (index > pieceEnd) {
      yield handOver();
      pieceEnd = index + PIECE_CHARS;
    }
    if (candidate.length < 3 || candidate.length > MAX_LENGTH[from] || PLAIN_WORD.test(candidate)) continue;
    const id = withoutPunctuation(candidate);
    if (ORDINARY.test(id) || !shapes.some((shape) => shape.test(id))) continue;
    const first = found.get(id) ?? index;
    found.delete(id);
    found.set(id, first);
  }
  yield handOver();
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

/** An entry's identifiers, a few at a time, from stalest to freshest. */
export function* identifiersOf(entry: Entry): Generator<Identifier[]> {
  switch (entry.kind) {
    case "user":
      // What is shown beside the words, such as a quote or an attached file, ranks as a tool's output.
      yield* search(withoutTags(textOf(entry.parts)), "tool");
      return yield* search(entry.text, "user");
    case "assistant": {
      const inputs = callsOf(entry.content).flatMap(({ input }) => stringsIn(input));
      yield* search(inputs.join("\n"), "tool");
      return yield* search(textOf(entry.content), "assistant");
    }
    // Recall only repeats the transcript, and would make old ids look fresh.
    case "result":
      if (entry.tool !== RECALL_TOOL) yield* search(textOf(entry.parts), "tool");
      return;
    case "aside":
      if (entry.topic === "overheard" || entry.topic === "job") yield* search(withoutTags(entry.text), "tool");
      return;
    case "prefix":
    case "compaction":
    case "undo":
    case "retraction":
    case "projection":
      return;
    default:
      entry satisfies never;
  }
}

export const identifierLine = ({ text, lead }: Identifier): string => (lead ? `${text} (after "${lead}")` : text);

/**
 * Picks the identifiers that fit `tokens`. `found` runs from oldest to newest. If room is short, the lead-in words are
 * dropped first, then the identifiers of tools, of the assistant and of users, each oldest first.
 */
export function carryIdentifiers(
  found: readonly Identifier[],
  tokens: number,
  isForgotten: (text: string) => boolean,
): Identifier[] {
  const merged = new Map<string, Identifier>();
  for (const identifier of found) {
    const known = merged.get(identifier.text);
    merged.delete(identifier.text);
    merged.set(identifier.text, known && RANK[known.from] >= RANK[identifier.from] ? known : identifier);
  }
  const freshestFirst = [...merged.values()].reverse();
  const from = (source: Identifier["from"], most: number) =>
    freshestFirst
      .filter((each) => each.from === source)
      .slice(0, most)
      .filter(({ text }) => !isForgotten(text))
      // If only its lead-in words were forgotten, the identifier is kept without them.
      .map((each) => (each.lead && isForgotten(`${each.lead} ${each.text}`) ? { ...each, lead: undefined } : each));
  const untyped = [...from("assistant", MAX_FROM_TOOLS), ...from("tool", MAX_FROM_TOOLS)].slice(0, MAX_FROM_TOOLS);
  const ranked = [...from("user", MAX_IDENTIFIERS), ...untyped].slice(0, MAX_IDENTIFIERS);

  let room = tokens;
  const fits = (text: string) => {
    room -= textTokens(text) + 1;
    return room >= 0;
  };
  return ranked
    .filter(({ text }) => textTokens(text) < tokens / 2 && fits(text))
    .map((each) => (each.lead && !fits(identifierLine({ ...each, text: "" })) ? { ...each, lead: undefined } : each))
    .reverse();
}
