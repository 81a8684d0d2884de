// What the model sees: a pure function of the transcript's active part.

import { memoized, sum } from "../../common/compute.js";
import type { CallRecord, Entry, EntryBody, Projection, PromptPrefix, Replacement } from "./entries.js";
import { isLost, withCallsPaired } from "./lost.js";
import { type AssistantBlock, callsOf, type Part, type ToolCall } from "./messages.js";
import { type RetractedRange, retractedBy } from "./retracted.js";
import { blockTokens, textTokens } from "./tokens.js";

export const RESULT_OVERHEAD = 20;

type EntryOf<Kind> = Extract<Entry, { kind: Kind }>;
type Sized<Of extends Entry> = { kind: Of["kind"]; seq: number; entry: Of; tokens: number };
type AssistantItem = Sized<EntryOf<"assistant">> & { content: AssistantBlock[] };
type Shown<Of extends Entry> = Sized<Of> & { parts: Part[]; altered: Replacement["how"] | undefined };
export type ResultItem = Shown<EntryOf<"result">>;
export type SummaryItem = Shown<EntryOf<"compaction">>;
export type Item = Shown<EntryOf<"user">> | Shown<EntryOf<"aside">> | ResultItem | AssistantItem;

export type View = {
  prefix: PromptPrefix;
  summary: SummaryItem | undefined;
  items: Item[];
  /** Uncalibrated estimates: of the prefix, and of the whole prompt. */
  prefixTokens: number;
  estimate: number;
  /** The newest call that the provider measured, and whether the history has been cut or restored since. */
  measured: { seq: number; call: CallRecord; promptTokens: number; recut: boolean } | undefined;
  /** The first entry that has been edited since the last request. 0 stands for the prefix or the summary. */
  editedFrom: number | undefined;
};

export const EMPTY_PREFIX: PromptPrefix = {
  kind: "prefix",
  system: "",
  tools: [],
  webSearch: false,
  notes: "",
  pins: "",
  midTurn: false,
};

export const prefixTokens = memoized((prefix: PromptPrefix) => ({
  prompt: textTokens(prefix.system),
  tools: textTokens(JSON.stringify(prefix.tools)),
  notes: textTokens(prefix.notes + prefix.pins),
}));

const ownParts = memoized((entry: EntryOf<"aside" | "compaction">): Part[] => [
  { type: "text", text: entry.text },
  ...(entry.kind === "compaction" ? entry.media : []),
]);

const withoutSource = memoized((entry: EntryOf<"result">) => ({ ...entry, source: entry.tool }));

/** `stored` runs from the session's first kept entry to its newest. */
export function buildView(stored: readonly Entry[]): View {
  const entries = withCallsPaired(stored);
  const replacements = new Map<number, Replacement>();
  const hiddenSources = new Set<number>();
  const undone = new Set<number>();
  const items: Item[] = [];
  /** The retractions that reach back as far as the entry at hand. */
  let retracted: RetractedRange[] = [];
  let prefix: PromptPrefix | undefined;
  let summary: SummaryItem | undefined;
  let measured: View["measured"];
  let recut = false;
  let isForgettingSuperseded = false;
  let answered = false;
  let editedFrom: number | undefined;
  // Later edits have invalidated the thinking blocks from these entries on.
  let droppedFrom = Number.POSITIVE_INFINITY;
  let staleFrom = Number.POSITIVE_INFINITY;

  function edit(from: number, midTurn: boolean): void {
    if (midTurn) staleFrom = Math.min(staleFrom, from);
    else droppedFrom = Math.min(droppedFrom, from);
    if (!answered) editedFrom = Math.min(editedFrom ?? from, from);
  }

  /** After an edit inside a tool loop, the newest message keeps its thinking, marked stale, since the loop needs it. */
  function withValidThinking(seq: number, content: AssistantBlock[]): AssistantBlock[] {
    const dropped = seq >= droppedFrom;
    const stale = seq >= staleFrom;
    droppedFrom = Math.min(droppedFrom, staleFrom);
    if (dropped) return content.filter(({ type }) => type !== "thinking");
    return stale ? content.map((block) => (block.type === "thinking" ? { ...block, stale } : block)) : content;
  }

  function show<Of extends Entry>(entry: Of, original: Part[], overhead = 0): Shown<Of> {
    const replacement = replacements.get(entry.seq);
    const parts = replacement?.parts ?? original;
    const tokens = overhead + sum(parts, blockTokens);
    return { kind: entry.kind, seq: entry.seq, entry, parts, tokens, altered: replacement?.how };
  }

  for (const entry of entries.toReversed()) {
    if (retracted.length) retracted = retracted.filter(([from]) => from <= entry.seq);
    if (retractedBy(retracted, entry)) {
      // It uses up the exception for a tool loop's newest message.
      if (entry.kind === "assistant") droppedFrom = Math.min(droppedFrom, staleFrom);
      continue;
    }
    switch (entry.kind) {
      case "retraction":
        retracted.push([entry.from, entry.seq, entry.reason]);
        edit(entry.from, false);
        break;
      case "prefix":
        prefix ??= entry;
        edit(0, entry.midTurn);
        break;
      case "undo":
        undone.add(entry.compaction);
        recut = true;
        edit(0, false);
        break;
      case "compaction":
        if (!undone.has(entry.seq)) summary ??= show(entry, ownParts(entry));
        recut = true;
        edit(0, entry.midTurn);
        break;
      case "projection":
        if (entry.reason !== "forget" || !isForgettingSuperseded)
          for (const each of entry.replacements) {
            // A retry shows its attachments again, even those that were taken out or that the provider refused.
            if (each.how === "media" && retracted.some(([from]) => from <= each.seq)) continue;
            if (!replacements.has(each.seq)) replacements.set(each.seq, each);
            if (each.hidesSource) hiddenSources.add(each.seq);
          }
        if (entry.supersedes) isForgettingSuperseded = true;
        edit(entry.spoilsFrom, entry.midTurn);
        break;
      case "assistant": {
        const { call, seq } = entry;
        if (call?.promptTokens) measured ??= { seq, call, promptTokens: call.promptTokens, recut };
        answered = true;
        const content = withValidThinking(seq, replacements.get(seq)?.content ?? entry.content);
        items.push({ kind: "assistant", seq, entry, content, tokens: sum(content, blockTokens) });
        break;
      }
      case "aside":
        // A later prefix already lists every pin that still holds.
        if (!(entry.topic === "pin" && prefix)) items.push(show(entry, ownParts(entry)));
        break;
      case "user":
        items.push(show(entry, entry.parts));
        break;
      case "result":
        items.push(show(hiddenSources.has(entry.seq) ? withoutSource(entry) : entry, entry.parts, RESULT_OVERHEAD));
        break;
      default:
        entry satisfies never;
    }
  }

  prefix ??= EMPTY_PREFIX;
  const fixed = sum(Object.values(prefixTokens(prefix)), (tokens) => tokens);
  const estimate = fixed + (summary?.tokens ?? 0) + tokensOf(items);
  return { prefix, summary, items: items.reverse(), prefixTokens: fixed, estimate, measured, editedFrom };
}

const MESSAGE_KINDS: Entry["kind"][] = ["user", "aside", "assistant", "result"];

/** The same as `buildView(entries)`, given the view of all but the last. A message only adds an item, which is quick. */
export function extendView(view: View, entries: readonly Entry[]): View {
  const last = entries.at(-1);
  if (!last || !MESSAGE_KINDS.includes(last.kind) || entries.some(isLost)) return buildView(entries);
  const { items, measured = view.measured } = buildView([last]);
  const editedFrom = last.kind === "assistant" ? undefined : view.editedFrom;
  return { ...view, items: view.items.concat(items), estimate: view.estimate + tokensOf(items), measured, editedFrom };
}

/** The view as it would be if these were appended. */
export function viewWith(entries: readonly Entry[], ...bodies: EntryBody[]): View {
  const { seq = 0, at = 0 } = entries.at(-1) ?? {};
  return buildView([...entries, ...bodies.map((body, index) => ({ ...body, seq: seq + 1 + index, at }))]);
}

export function viewBefore(view: View, seq: number): View {
  const items = view.items.filter((item) => item.seq < seq);
  return { ...view, items, estimate: view.estimate - tokensOf(view.items) + tokensOf(items) };
}

/** What the provider left out of the last request on its side, unless the history has been cut since. */
export const clearedByServer = ({ measured }: View): NonNullable<CallRecord["cleared"]> =>
  (measured?.recut ? undefined : measured?.call.cleared) ?? { toolUses: 0, tokens: 0 };

export const tokensOf = (items: readonly Item[]): number => sum(items, ({ tokens }) => tokens);

/** Every item that holds parts, the summary first. */
export const partItems = ({ summary, items }: View): (SummaryItem | Exclude<Item, AssistantItem>)[] => [
  ...(summary ? [summary] : []),
  ...items.filter((item) => item.kind !== "assistant"),
];

const FROM_USER: Record<Item["kind"], boolean> = { user: true, aside: true, assistant: false, result: false };
const isFromUser = (item: Item | undefined): boolean => item !== undefined && FROM_USER[item.kind];

/** A message, or the report of a job's end: what a turn answers. */
export const isRequest = (entry: Entry | undefined): entry is EntryOf<"user" | "aside"> =>
  entry?.kind === "user" || (entry?.kind === "aside" && entry.topic === "job");
const hasJoined = (entry: Entry | undefined): boolean => isRequest(entry) && entry.joined === true;

/** A turn starts with the first of the messages that it answers, or with the asides before that. */
export function startsTurn(items: readonly Item[], index: number): boolean {
  const before = items[index - 1];
  if (!isFromUser(items[index]) || (isFromUser(before) && !hasJoined(before?.entry))) return false;
  let next = index;
  while (isFromUser(items[next]) && !isRequest(items[next]?.entry)) next++;
  const entry = items[next]?.entry;
  return isRequest(entry) ? !entry.joined : !hasJoined(before?.entry);
}

/** The newest step: its calls that still lack a result, and the results so far. */
export function newestStep(items: readonly Item[]): { open: ToolCall[]; results: ResultItem[] } {
  const start = items.findLastIndex(({ kind }) => kind !== "result");
  const step = items[start];
  const results = items.slice(start + 1).filter((item) => item.kind === "result");
  const answered = new Set(results.map(({ entry }) => entry.callId));
  const open = step?.kind === "assistant" ? callsOf(step.content).filter(({ id }) => !answered.has(id)) : [];
  return { open, results };
}

/** An entry that changes how earlier entries are shown. With no replacements, it drops all earlier thinking blocks. */
export function projection(
  view: View,
  reason: Projection["reason"],
  replacements: Replacement[],
  midTurn: boolean,
): Projection {
  // The summary comes first in the prompt though it was stored later, so changing it invalidates everything.
  const places = replacements.map(({ seq }) => (seq === view.summary?.seq ? 0 : seq));
  const spoilsFrom = places.length ? places.reduce((a, b) => Math.min(a, b)) : 0;
  return { kind: "projection", reason, replacements, spoilsFrom, midTurn };
}
