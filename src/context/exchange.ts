// An exchange is what `/undo` and `/retry` act on: the messages that opened a turn, and all that followed from them.

import { mayShareTurn } from "../../queue/messages.js";
import type { Entry } from "./entries.js";
import { closesRequest, sectionsOf } from "./summary.js";
import { type Item, isRequest, type View } from "./view.js";

/** A message, a task that fell due, or the end of a job. */
export type Ask = Extract<Item, { kind: "user" | "aside" }>;

export type Exchange = {
  /** Its first entry. */
  from: number;
  /** The newest of the asks that opened it. */
  opener: Ask;
  /** Those that opened it, and those that joined it later. */
  asks: Ask[];
  items: Item[];
};

const isAsk = (item: Item): item is Ask => isRequest(item.entry);

const opensTurn = (item: Item): item is Ask => isAsk(item) && !item.entry.joined;

/** A message that was left unanswered is part of the next exchange, if their senders may share a turn. */
function sharesTurn(item: Item, opener: Ask): boolean {
  if (item.kind !== opener.kind || !opensTurn(item)) return false;
  const [one, other] = [item.entry.sender, opener.entry.sender];
  return one !== undefined && other !== undefined && mayShareTurn(one, other);
}

/** "summarised": the exchange, or its start, lies before the kept messages. */
export function lastExchange({ items, summary }: View): Exchange | "summarised" | undefined {
  const opener = items.findLast(opensTurn);
  if (!opener) return summary && "summarised";
  const upToOpener = items.slice(0, items.indexOf(opener) + 1);
  const isBoundary = (item: Item): boolean =>
    item !== opener && (item.kind !== "aside" || isAsk(item) || closesRequest(item)) && !sharesTurn(item, opener);
  const boundary = upToOpener.findLastIndex(isBoundary);
  if (boundary < 0 && summary?.entry.request) return "summarised";
  const first = upToOpener.findIndex((item, index) => index > boundary && isAsk(item));
  const before = items[first - 1];
  const own = items.slice(before?.kind === "aside" && before.entry.topic === "recall" ? first - 1 : first);
  return { from: own[0]?.seq ?? opener.seq, opener, asks: own.filter(isAsk), items: own };
}

/**
 * A summary that is written on the cached prefix sees the kept messages too. It is taken to repeat the exchange if the
 * two share a word that no earlier entry holds.
 */
export function repeatsExchange(summary: string, { items }: Exchange, earlier: readonly Entry[]): boolean {
  const searchable = (value: unknown): string => JSON.stringify(value).toLowerCase();
  const said = searchable(items.map((item) => (item.kind === "assistant" ? item.content : item.parts)));
  const before = searchable(earlier);
  const text = sectionsOf(summary.toLowerCase()).map(({ body }) => body);
  const segments = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text.join("\n"))];
  const words = new Set(segments.flatMap(({ segment, isWordLike }) => (isWordLike ? segment : [])));
  return [...words].some((word) => said.includes(word) && !before.includes(word));
}
