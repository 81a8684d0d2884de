// Shortens tool results: old ones by pruning, and new ones that are over their budget. Never conversation text.

import { sum } from "../../common/compute.js";
import { MINUTE_MS } from "../../common/dates.js";
import { isRecord } from "../../common/json.js";
import { head, matchesAny, tail } from "../../common/text.js";
import type { PruningSettings } from "../config/agent.js";
import type { Replacement } from "./entries.js";
import { type Part, textOf, textPart } from "./messages.js";
import type { ModelTraits } from "./request.js";
import { calibration, contextTokens } from "./size.js";
import { abridge, blockTokens, headTokens, textTokens } from "./tokens.js";
import { newestStep, type ResultItem, type View } from "./view.js";

export const PROTECTED_STEPS = 3;
const TRIM_FROM_SHARE = 0.3;
const CLEAR_FROM_SHARE = 0.5;
const TRIM_OVER_CHARS = 4000;
const TRIM_KEEPS_CHARS = 1500;
const CLEAR_NEEDS_CHARS = 50_000;

export type PruningRoute = { side: "off" } | { side: "server" } | { side: "client"; ttlMs: number };

/** Defaults by provider fill only what the user left unset. */
export function pruningRoute({ mode, ttl }: PruningSettings, traits: ModelTraits): PruningRoute {
  if ((mode ?? (traits.anthropicCredential ? "cache-ttl" : "off")) === "off") return { side: "off" };
  if (traits.serverClearing) return { side: "server" };
  return { side: "client", ttlMs: ttl ?? (mode ? 5 : 60) * MINUTE_MS };
}

export const isPrunable = ({ tools: { allow, deny } }: PruningSettings, tool: string): boolean =>
  !matchesAny(deny, tool) && (!allow.length || matchesAny(allow, tool));

/** Collects one round's replacements, and keeps count of the context's size with them. */
function pruneRound(view: View) {
  const made = new Map<number, Replacement>();
  const ratio = calibration(view);
  let tokens = contextTokens(view);
  const partsOf = (item: ResultItem): Part[] => made.get(item.seq)?.parts ?? item.parts;

  function replace(item: ResultItem, how: Replacement["how"], parts: Part[]): void {
    const freed = sum(partsOf(item), blockTokens) - sum(parts, blockTokens);
    if (freed <= 0) return;
    tokens -= freed * ratio;
    made.set(item.seq, { seq: item.seq, how, parts });
  }

  function trim(item: ResultItem): void {
    const text = textOf(item.parts);
    if (text.length <= TRIM_OVER_CHARS) return;
    const trimmed = `${head(text, TRIM_KEEPS_CHARS)}\n... [trimmed: recall finds the rest] ...\n${tail(text, TRIM_KEEPS_CHARS)}`;
    replace(item, "trimmed", [textPart(trimmed), ...item.parts.filter(({ type }) => type !== "text")]);
  }

  const clear = (item: ResultItem, placeholder: string) => replace(item, "cleared", [textPart(placeholder)]);
  return { partsOf, trim, clear, tokens: () => tokens, replacements: () => [...made.values()] };
}

const unclearedResults = ({ items }: View): ResultItem[] =>
  items.filter((item): item is ResultItem => item.kind === "result" && item.altered !== "cleared");

/** Trims old results, and then clears them if need be. Call it only once the cache has expired. */
export function planPrune(view: View, window: number, settings: PruningSettings): Replacement[] {
  const round = pruneRound(view);
  if (round.tokens() < window * TRIM_FROM_SHARE) return [];
  const protectedFrom = view.items.filter(({ kind }) => kind === "assistant").at(-PROTECTED_STEPS)?.seq ?? 0;
  const firstUser = view.summary ? 0 : (view.items.find(({ kind }) => kind === "user")?.seq ?? protectedFrom);
  const results = unclearedResults(view).filter(
    ({ seq, entry }) => seq > firstUser && seq < protectedFrom && isPrunable(settings, entry.tool),
  );
  for (const item of results) round.trim(item);

  const prunableChars = sum(results, (item) => textOf(round.partsOf(item)).length);
  if (settings.hardClear.enabled && prunableChars >= CLEAR_NEEDS_CHARS) {
    for (const item of results) {
      if (round.tokens() >= window * CLEAR_FROM_SHARE) round.clear(item, settings.hardClear.placeholder);
    }
  }
  return round.replacements();
}

/** The last resort for a request that does not fit and has nothing left to summarise. Older results are cut first. */
export function planSqueeze(view: View, targetTokens: number, placeholder: string): Replacement[] {
  const round = pruneRound(view);
  const unseenFrom = newestStep(view.items).results[0]?.seq ?? Number.POSITIVE_INFINITY;
  const all = unclearedResults(view);
  for (const results of [all.filter(({ seq }) => seq < unseenFrom), all.filter(({ seq }) => seq >= unseenFrom)]) {
    for (const item of results) if (round.tokens() > targetTokens) round.trim(item);
    for (const item of results) if (round.tokens() > targetTokens) round.clear(item, placeholder);
  }
  return round.replacements();
}

export function prunedCounts({ items }: View): { trimmed: number; cleared: number } {
  const count = (how: Replacement["how"]) =>
    items.filter((item) => item.kind === "result" && item.altered === how).length;
  return { trimmed: count("trimmed"), cleared: count("cleared") };
}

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
